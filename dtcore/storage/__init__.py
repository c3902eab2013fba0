"""Models as plain arrays and JSON, in a versioned file that is written atomically."""

from dtcore.storage.model_file import FORMAT_VERSION, is_model, load, save
from dtcore.storage.user_classes import storable

__all__ = ["FORMAT_VERSION", "is_model", "load", "save", "storable"]
