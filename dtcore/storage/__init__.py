"""Models as plain arrays and JSON, in a versioned file that is written atomically."""

from .atomic import atomic_write
from .encoding import storable
from .model_file import FORMAT_VERSION, load, save

__all__ = ["FORMAT_VERSION", "atomic_write", "load", "save", "storable"]
