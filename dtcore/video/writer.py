"""Writing frames to a file, one at a time."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.support.atomic import atomic_write
from dtcore.support.checks import Array, check_float
from dtcore.video.backends.formats import TIFF_SUFFIXES
from dtcore.video.clip import Video
from dtcore.video.scale import has_unknown_scale
from dtcore.video.source import AS_STORED, VideoLike, open_video

_MOVIE_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".avi", ".gif")
SUFFIXES = (*_MOVIE_SUFFIXES, *sorted(TIFF_SUFFIXES), ".npy")
_DEFAULT_FPS = 25.0
_IN_MEMORY = Video | np.ndarray | list | tuple


def write_video(
    path: str | os.PathLike[str],
    frames: VideoLike | Iterable[Array],
    fps: float | None = None,
    *,
    white: float | None = None,
    lossless: bool = False,
) -> None:
    """Write a video, or any iterable of frames, in the format that the suffix of `path` names.

    Frames are written one at a time. If writing fails, an older file at `path` stays whole.

    Parameters
    ----------
    path : str or path-like
        `.mp4`, `.mov`, `.mkv`, `.webm`, `.avi` and `.gif` are 8-bit and lossy. `.tif` and `.npy`
        keep the dtype and the values.
    frames : path, Video, array or iterable of frames
        Each frame is (H, W) or (H, W, 3).
    fps : float, optional
        Frames per second. By default the video's own rate, or else 25.
    white : float, optional
        The value shown as white. By default the video's own, or the top of uint8 or uint16, or
        else 1. Lossy formats clip what lies outside 0 to `white`.
    lossless : bool, default=False
        Keep uint8 or uint16 values exactly in `.mkv` or `.avi`, with the FFV1 codec.

    Examples
    --------
    >>> dtcore.write_video("flame.mp4", dtcore.datasets.simulate("flame"), fps=25)
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"cannot write {path}: its suffix must be one of {', '.join(SUFFIXES)}")
    video = frames if isinstance(frames, str | os.PathLike | Video | np.ndarray) else iter(frames)
    with open_video(video, AS_STORED).open() as stream, atomic_write(path) as draft:
        fps = stream.fps if fps is None else check_float(fps, "fps", positive=True)
        rest = iter(stream)
        pictures: Iterator[Array] = chain([first := next(rest)], rest)
        if white is None and suffix in _MOVIE_SUFFIXES:
            pictures = (_on_known_scale(frame, stream.white) for frame in pictures)
        white = stream.white if white is None else check_float(white, "white", positive=True)

        if suffix == ".npy":
            _write_npy(draft, pictures, first)
        elif suffix in TIFF_SUFFIXES:
            size = len(frames) * (first.nbytes + 512) if isinstance(frames, _IN_MEMORY) else np.inf
            _write_tiff(draft, pictures, {"fps": fps, "white": white}, big=size > 2**32 - 2**25)
        else:
            from dtcore.video.encoder import write_movie

            try:
                write_movie(draft, pictures, first, fps or _DEFAULT_FPS, white, lossless)
            except ValueError as error:
                raise ValueError(f"cannot write {path}: {error}") from error


def _on_known_scale(frame: Array, white: float) -> Array:
    if has_unknown_scale(frame, white):
        raise ValueError(
            f"its {frame.dtype} values reach {frame.max():g}, but white is taken to be 1; "
            "give its white level, such as white=255"
        )
    return frame


def _write_npy(path: Path, frames: Iterator[Array], first: Array) -> None:
    """NumPy pads its header so that the first axis can grow, so the count can be written last."""
    header = np.lib.format.header_data_from_array_1_0(first)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header | {"shape": (0, *first.shape)})
        count = sum(file.write(frame.data) > 0 for frame in frames)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header | {"shape": (count, *first.shape)})


def _write_tiff(path: Path, frames: Iterator[Array], notes: dict[str, Any], big: bool) -> None:
    import tifffile

    with tifffile.TiffWriter(path, bigtiff=big) as tiff:
        for frame in frames:
            photometric = "rgb" if frame.ndim == 3 else "minisblack"
            pixels = frame.view(np.uint8) if frame.dtype == bool else frame
            tiff.write(pixels, contiguous=True, photometric=photometric, metadata=notes)
