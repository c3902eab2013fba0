"""Where a video is hidden, as its user gives it: an array, a picture, a video or a rectangle."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dtcore.support.checks import Array, check_real_array
from dtcore.video.backends.formats import TIFF_SUFFIXES
from dtcore.video.backends.images import PICTURE_SUFFIXES
from dtcore.video.framing import Framing
from dtcore.video.options import ReadOptions
from dtcore.video.source import VideoSource, open_video
from dtcore.video.stream import errors_naming

Box = tuple[slice, ...]  # the rows and the columns of a part of a picture

_EXACT_SUFFIXES = (".bmp", ".mat", ".npy", ".pgm", ".png", ".pnm", ".ppm", *TIFF_SUFFIXES)


class Rectangle(NamedTuple):
    top: int
    left: int
    height: int
    width: int


@dataclass(frozen=True)
class Masks:
    """A mask (H, W) for each frame, which can be gone through again."""

    start: Callable[[], Iterator[Array]]
    is_fixed: bool = False  # the same for all frames
    name: str | None = None  # of masks that end, and must do so with the video

    def beside(self, frames: Iterable[Array]) -> Iterator[tuple[Array, Array]]:
        masks, n_frames = self.start(), 0
        for n_frames, frame in enumerate(frames, 1):
            if (mask := next(masks, None)) is None:
                raise ValueError(f"{self.name} has {n_frames - 1} frames, but the video has more")
            yield frame, mask
        if self.name and next(masks, None) is not None:
            raise ValueError(f"{self.name} has more frames than the video, which has {n_frames}")


def given_masks(mask: Any, source: VideoSource) -> Masks:
    """An array fits the frames as they are read. A file or a rectangle fits the video as stored."""
    with source.open() as stream:
        size = stream.frame_shape[0], stream.frame_shape[1]
    if isinstance(mask, Rectangle | str | os.PathLike):
        with source.recording() as (recording, reader):
            stored = recording.shape[0], recording.shape[1]
        framing = Framing(reader.crop or (0, 0, *stored), size, False)
        if isinstance(mask, Rectangle):
            return _fixed(_framed(_drawn(mask, stored), framing), "the mask")
        return _from_file(Path(mask), stored, reader, framing)
    hidden = check_real_array(mask, "mask") != 0
    if hidden.shape == size:
        return _fixed(hidden, "mask")
    if hidden.shape[1:] != size:
        shapes = f"(frames, {size[0]}, {size[1]}) or {size}"
        raise ValueError(f"mask must have shape {shapes}, not {hidden.shape}")
    return Masks(lambda: iter(hidden), name="mask")


def _fixed(hidden: Array, name: str) -> Masks:
    if hidden.all():
        raise ValueError(f"{name} hides the whole video; it should mark only what is to be removed")
    return Masks(lambda: repeat(hidden), is_fixed=True)


def _drawn(rectangle: Rectangle, size: tuple[int, ...]) -> Array:
    top, left, height, width = rectangle
    if not (0 <= top < top + height <= size[0] and 0 <= left < left + width <= size[1]):
        raise ValueError(
            f"the mask {tuple(rectangle)}, as (top, left, height, width), is empty or reaches "
            f"outside the video's {size[0]}x{size[1]} frames"
        )
    hidden = np.zeros(size, bool)
    hidden[top : top + height, left : left + width] = True
    return hidden


def _framed(hidden: Array, framing: Framing) -> Array:
    """A mask cropped and scaled like the video. A pixel that has any of it is hidden."""
    if framing.crop == (0, 0, *framing.size) and hidden.shape == framing.size:
        return hidden
    return framing.apply(hidden.astype(np.float32)) > 0


def _from_file(path: Path, stored: tuple[int, ...], reader: ReadOptions, framing: Framing) -> Masks:
    name = f"the mask {path}"
    if not path.exists():
        raise FileNotFoundError(f"cannot read {name}: there is no such file or folder")

    def fitted(hidden: Array) -> Array:
        if hidden.shape != stored:
            raise ValueError(
                f"{name} is {hidden.shape[0]}x{hidden.shape[1]}, but the video's frames are stored "
                f"as {stored[0]}x{stored[1]}"
            )
        return _framed(hidden, framing)

    def frames() -> Iterator[Array]:
        span = ReadOptions(None, start=reader.start, stop=reader.stop, fps=reader.fps)
        source = open_video(path, span, n_jobs=1)
        with source.open() as stream:
            floor = _floor(source.files()[0], stream.white)
            for frame in stream:
                is_marked = frame > floor if floor else frame != 0
                yield fitted(np.any(np.atleast_3d(is_marked), axis=2))

    with errors_naming(name, Exception):
        picture = _read_picture(path)
    return Masks(frames, name=name) if picture is None else _fixed(fitted(picture), name)


def _read_picture(path: Path) -> Array | None:
    """The mask in a file of one picture, or None if it holds a video."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        array = np.load(path, mmap_mode="r")
        return array != 0 if array.ndim == 2 else None
    if path.is_dir() or suffix not in {*PICTURE_SUFFIXES, ".gif"}:
        return None
    from PIL import Image, ImageOps

    with Image.open(path) as image:
        if getattr(image, "n_frames", 1) > 1:
            return None
        pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))
    if pixels[..., 3].min() == 0:  # painted on a clear layer, in any colour
        return pixels[..., 3] > 0
    return pixels[..., :3].max(2) > _floor(path, 255)


def _floor(path: Path, white: float) -> float:
    """The value that a mark must exceed. Lossy compression leaves black a little above zero."""
    return 0 if path.suffix.lower() in _EXACT_SUFFIXES else white / 4
