"""Writing frames to a file, one at a time."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np

from dtcore.support.atomic import atomic_write
from dtcore.support.checks import Array, check_float
from dtcore.video.backends.formats import TIFF_SUFFIXES
from dtcore.video.clip import Video
from dtcore.video.look import Look
from dtcore.video.scale import has_unknown_scale, visible_white
from dtcore.video.source import AS_STORED, VideoLike, VideoSource, open_video
from dtcore.video.timeline import Timeline

MOVIE_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".avi", ".gif")
SUFFIXES = (*MOVIE_SUFFIXES, *sorted(TIFF_SUFFIXES), ".npy")
_DEFAULT_FPS = 25.0
_SPOOL_BYTES = 2**26  # of frames that wait in memory; more go to a temporary file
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
    A video file keeps its sound, pixel aspect, colour tags, time stamps and depth, as far as the
    new format can hold them.

    Parameters
    ----------
    path : str or path-like
        `.mp4`, `.mov`, `.mkv`, `.webm`, `.avi` and `.gif` are lossy. `.tif` and `.npy` keep
        the dtype and the values.
    frames : path, Video, array or iterable of frames
        Each frame is (H, W) or (H, W, 3).
    fps : float, optional
        Frames per second. By default the video's own rate, or else 25. Another rate changes the
        speed, and leaves out the sound.
    white : float, optional
        The value shown as white. By default the video's own, or the top of uint8 or uint16, or
        else 1; for lossy formats, that default is lowered to the bits that the frames use, such as
        12 of 16. Lossy formats clip what lies outside 0 to `white`.
    lossless : bool, default=False
        Keep uint8 or uint16 values exactly in `.mkv` or `.avi`, with the FFV1 codec.

    Examples
    --------
    >>> dtcore.write_video("flame.mp4", dtcore.datasets.simulate("flame"), fps=25)
    """
    video = frames if isinstance(frames, str | os.PathLike | Video | np.ndarray) else iter(frames)
    source = open_video(video, AS_STORED)
    like: VideoSource | Look = source
    if fps is not None and source.is_file:
        own, fps = Timeline(source).fps, check_float(fps, "fps", positive=True)
        if not (own and math.isclose(fps, own, rel_tol=1e-5)):
            like = source.look()  # at another speed, neither the stamps nor the sound would fit
    n_frames = len(frames) if isinstance(frames, _IN_MEMORY) else None
    write_source(path, source, fps, white, lossless=lossless, like=like, n_frames=n_frames)


def write_source(
    path: str | os.PathLike[str],
    source: VideoSource,
    fps: float | None = None,
    white: float | None = None,
    *,
    like: VideoSource | Look | None = None,
    lossless: bool = False,
    n_frames: int | None = None,
) -> list[str]:
    """As `write_video`, on no more threads than `source` and `like` have.

    Parameters
    ----------
    like
        The source that the frames were made from, one for one. If it is a file, they take its
        sound, its look, its time stamps in place of `fps`, and by default its white level.
        Or a look alone, for frames that have a time of their own.
    n_frames
        Their number, if it is known, which spares a short stack the BigTIFF format.

    Returns
    -------
    list of str
        What the file had to go without, to tell the user: "the sound", "the pixel aspect".
    """
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"cannot write {path}: its suffix must be one of {', '.join(SUFFIXES)}")
    original = like if isinstance(like, VideoSource) and like.is_file else None
    timeline, has_all_sound = Timeline(original) if original else None, False
    look = like.look() if isinstance(like, VideoSource) else like or Look()
    with source.open() as stream, atomic_write(path) as draft, ExitStack() as others:
        fps = stream.fps if fps is None else check_float(fps, "fps", positive=True)
        fps = (timeline and timeline.fps) or fps
        rest = iter(stream)
        pictures: Iterator[Array] = chain([first := next(rest)], rest)
        is_for_display = suffix in MOVIE_SUFFIXES and not lossless
        if white is None and original:
            white = _white_of(original, first.dtype, is_for_display)
        if white is None and suffix in MOVIE_SUFFIXES and stream.dtype.kind == "f":
            pictures = (_on_known_scale(frame, stream.white) for frame in pictures)
        if white is None and is_for_display and isinstance(source.content, Iterator):
            spool = others.enter_context(SpooledTemporaryFile(_SPOOL_BYTES, dir=str(draft.parent)))
            white, pictures = _look_ahead(pictures, first, stream.white, spool)
        elif white is None and is_for_display:
            white = _white_of(source, first.dtype, is_for_display)
        white = stream.white if white is None else check_float(white, "white", positive=True)

        if suffix == ".npy":
            _write_npy(draft, pictures, first)
        elif suffix in TIFF_SUFFIXES:
            size = (n_frames or np.inf) * (first.nbytes + 512)
            _write_tiff(draft, pictures, {"fps": fps, "white": white}, big=size > 2**32 - 2**25)
            if timeline and (mean := timeline.mean_fps(stream.n_read)) != timeline.fps:
                _set_tiff_rate(draft, mean)
        else:
            from dtcore.video.encoder import Movie

            threads = min(each.threads for each in (source, like) if isinstance(each, VideoSource))
            movie = Movie(fps or _DEFAULT_FPS, white, lossless, look, threads, timeline)
            try:
                has_all_sound = movie.write(draft, pictures, first)
            except ValueError as error:
                raise ValueError(f"cannot write {path}: {error}") from error
    left_out = {
        "the sound": timeline and timeline.sound_file and not has_all_sound,
        "the pixel aspect": look.pixel_aspect != 1
        and (suffix not in MOVIE_SUFFIXES or (lossless and suffix == ".avi")),
    }
    return [part for part, is_lost in left_out.items() if is_lost]


def _white_of(source: VideoSource, dtype: np.dtype[Any], is_for_display: bool) -> float | None:
    """The white level for frames of `dtype` on the scale of `source`, or None if they are not.

    Only footage that may use few of its dtype's bits is read for this.
    """
    with source.open() as stream:
        if stream.dtype != dtype:
            return None
        if not is_for_display or (source.is_file and source.reader and source.reader.white):
            return stream.white
        is_float = dtype.kind == "f"
        frames = (_on_known_scale(frame, stream.white) if is_float else frame for frame in stream)
        return visible_white(frames, dtype, stream.white)


def _look_ahead(
    frames: Iterator[Array], first: Array, white: float, spool: IO[bytes]
) -> tuple[float, Iterator[Array]]:
    """The white level to show frames at that come only once, and those frames again.

    A dim start may be followed by daylight, so frames wait in `spool` until the level is certain.
    """

    def spooled() -> Iterator[Array]:
        for frame in frames:
            spool.write(frame.data)
            yield frame

    white = visible_white(spooled(), first.dtype, white)
    spool.seek(0)
    chunks = iter(partial(spool.read, first.nbytes), b"")
    waited = (np.frombuffer(chunk, first.dtype).reshape(first.shape) for chunk in chunks)
    return white, chain(waited, frames)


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


def _set_tiff_rate(path: Path, fps: float | None) -> None:
    import tifffile

    notes = json.loads(tifffile.tiffcomment(path) or "{}")
    tifffile.tiffcomment(path, json.dumps(notes | {"fps": fps}))
