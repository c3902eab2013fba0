"""Models as plain arrays and JSON, in a versioned file that is written atomically."""

from dtcore.storage.encoding import storable
from dtcore.storage.model_file import FORMAT_VERSION, is_model, load, save

__all__ = ["FORMAT_VERSION", "is_model", "load", "save", "storable"]
