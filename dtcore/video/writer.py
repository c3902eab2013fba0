"""Writing frames to a file, one at a time."""

import os
from collections.abc import Iterable, Iterator, Sized
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.support.atomic import atomic_write
from dtcore.support.checks import Array, check_float
from dtcore.video.clip import check_frames, default_white
from dtcore.video.files import TIFF_SUFFIXES
from dtcore.video.source import AS_STORED, VideoLike, open_video

_MOVIE_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".avi", ".gif")
SUFFIXES = (*_MOVIE_SUFFIXES, *sorted(TIFF_SUFFIXES), ".npy")
_DEFAULT_FPS = 25.0


def write_video(
    path: str | os.PathLike[str],
    frames: VideoLike | Iterable[Array],
    fps: float | None = None,
    *,
    white: float | None = None,
    lossless: bool = False,
) -> None:
    """Write a video, or any iterable of frames, in the format that the suffix of `path` names.

    `.mp4`, `.mov`, `.mkv`, `.webm`, `.avi` and `.gif` are 8-bit and lossy. `.tif` and `.npy` keep
    the dtype and the values. If writing fails, an older file at `path` stays whole.

    Args:
        frames: Each (H, W) or (H, W, 3).
        fps: By default the rate of a `Video`, else 25.
        white: The value shown as white. By default a `Video`'s, else the top of uint8 or uint16,
            else 1. Lossy formats clip what lies outside 0 to `white`.
        lossless: Keep uint8 or uint16 values exactly in `.mkv` or `.avi`, with the FFV1 codec.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"cannot write {path}: its suffix must be one of {', '.join(SUFFIXES)}")
    video: Any = open_video(frames, AS_STORED) if isinstance(frames, str | os.PathLike) else frames
    if isinstance(video, np.ndarray):
        check_frames(video, "the video")
    fps = getattr(video, "fps", None) if fps is None else check_float(fps, "fps", positive=True)

    checked = _checked(video)
    first = next(checked, None)
    if first is None:
        raise ValueError(f"cannot write {path}: there are no frames")
    checked = chain([first], checked)
    if white is None:
        white = getattr(video, "white", default_white(first.dtype))
        if white == 1 and suffix in _MOVIE_SUFFIXES:
            checked = map(_on_unit_scale, checked)
    white = check_float(white, "white", positive=True)

    with atomic_write(path) as draft:
        if suffix == ".npy":
            _write_npy(draft, checked, first)
        elif suffix in TIFF_SUFFIXES:
            is_small = (
                isinstance(video, Sized) and len(video) * (first.nbytes + 512) < 2**32 - 2**25
            )
            _write_tiff(draft, checked, {"fps": fps, "white": white}, big=not is_small)
        else:
            from dtcore.video.encoder import write_movie

            try:
                write_movie(draft, checked, first, fps or _DEFAULT_FPS, white, lossless)
            except ValueError as error:
                raise ValueError(f"cannot write {path}: {error}") from error


def _checked(frames: Iterable[Any]) -> Iterator[Array]:
    expected = None
    for i, item in enumerate(frames):
        frame = np.asanyarray(item)
        if frame.ndim < 2 or frame.shape[2:] not in ((), (3,)):
            raise ValueError(f"frame {i} must have shape (H, W) or (H, W, 3), not {frame.shape}")
        frame = check_frames(frame[None], f"frame {i}")[0]
        found = f"{frame.shape} {frame.dtype.name}"
        if found != (expected := expected or found):
            raise ValueError(f"frame {i} is {found}, but frame 0 is {expected}")
        yield np.ascontiguousarray(frame, frame.dtype.newbyteorder("="))


def _on_unit_scale(frame: Array) -> Array:
    if frame.mean() > 2:
        raise ValueError(
            f"its {frame.dtype} values reach {frame.max():g}, but white is taken to be 1; "
            "pass white=, such as white=255"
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
