"""Which backend opens which file."""

import stat
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path

from dtcore.video.backends.recording import Recording
from dtcore.video.backends.selection import Selection

TIFF_SUFFIXES = (".tif", ".tiff")

#: The suffixes that mark a file as a video, by the module of this package that opens it. Modules
#: are imported on first use, since their libraries are slow to load.
SUFFIXES = {
    "ffmpeg": (
        *(".3g2", ".3gp", ".3gpp", ".f4v", ".ismv", ".m4v", ".mj2", ".mov", ".mp4", ".mqv", ".qt"),
        *(".m1v", ".m2p", ".m2t", ".m2ts", ".m2v", ".mpe", ".mpeg", ".mpg", ".mpv", ".mts", ".tod"),
        *(".trp", ".ts", ".vob", ".vro"),
        *(".264", ".265", ".266", ".av1", ".avc", ".h261", ".h263", ".h264", ".h265", ".h266"),
        *(".hevc", ".ivf", ".mjpeg", ".mjpg", ".obu", ".vc1", ".vvc", ".y4m"),
        *(".apng", ".asf", ".avi", ".bik", ".cine", ".dav", ".dif", ".divx", ".dv", ".flc", ".fli"),
        *(".flv", ".gif", ".gxf", ".mkv", ".mxf", ".mxg", ".nsv", ".nut", ".nuv", ".ogm", ".ogv"),
        *(".rm", ".rmvb", ".ser", ".webm", ".wmv", ".wtv", ".xvid"),
    ),
    "tiff": (*TIFF_SUFFIXES, ".btf", ".lsm", ".stk", ".tf8"),
    "npy": (".npy",),
    "matlab": (".mat",),
}
BACKENDS = {suffix: backend for backend, suffixes in SUFFIXES.items() for suffix in suffixes}


def open_recording(
    path: Path, threads: int, selection: Selection
) -> AbstractContextManager[Recording]:
    """Opens a file, or a folder of frames. FFmpeg is tried on any unknown suffix."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        backend = "images"
    elif not stat.S_ISREG(status.st_mode):
        raise ValueError("it is not a regular file")
    elif status.st_size == 0:
        raise ValueError("it is empty")
    else:
        backend = BACKENDS.get(path.suffix.lower(), "ffmpeg")
    module = import_module(f"dtcore.video.backends.{backend}")
    return module.open_recording(path, threads, selection)
