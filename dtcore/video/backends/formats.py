"""Which backend opens which file."""

from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path

from dtcore.video.backends.recording import Recording

TIFF_SUFFIXES = (".tif", ".tiff")

#: The suffixes that mark a file as a video, by the module of this package that opens it. Modules
#: are imported on first use, since their libraries are slow to load.
SUFFIXES = {
    "ffmpeg": (
        *(".3gp", ".apng", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".hevc", ".ivf"),
        *(".m2ts", ".m2v", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"),
        *(".mxf", ".nut", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
    ),
    "tiff": TIFF_SUFFIXES,
    "npy": (".npy",),
    "matlab": (".mat",),
}
BACKENDS = {suffix: backend for backend, suffixes in SUFFIXES.items() for suffix in suffixes}


def open_recording(path: Path, threads: int) -> AbstractContextManager[Recording]:
    """Opens a file, or a folder of frames. FFmpeg is tried on any unknown suffix."""
    if path.is_dir():
        backend = "images"
    elif not path.is_file():
        raise ValueError("it is not a regular file")
    elif path.stat().st_size == 0:
        raise ValueError("it is empty")
    else:
        backend = BACKENDS.get(path.suffix.lower(), "ffmpeg")
    return import_module(f"dtcore.video.backends.{backend}").open_recording(path, threads)
