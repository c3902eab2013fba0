"""Reading a video file, with the options that are saved in a model."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.storage import storable
from dtcore.support.checks import Array, check_choice, check_float, check_int
from dtcore.video.clip import Video
from dtcore.video.stream import Stream, open_file


@storable
@dataclass(frozen=True)
class VideoReader:
    """How to read a video file, a TIFF stack, a NumPy or MATLAB file, or a folder of frames.

    Args:
        gray: True gives (H, W) frames, False (H, W, 3), and None whichever the file stores.
        size: (height, width) to scale to, by averaging over areas.
        crop: (top, left, height, width) in the upright frame, taken before scaling.
        start: The first frame to read, counted in the file's own frames.
        stop: The frame to stop before.
        fps: Brings a timed file to this rate, or gives the rate of an untimed one.
        white: The value of a white pixel, in place of the file's. Pixels are not changed.
    """

    gray: bool | None = True
    size: tuple[int, int] | None = None
    crop: tuple[int, int, int, int] | None = None
    start: int = 0
    stop: int | None = None
    fps: float | None = None
    white: float | None = None

    def __post_init__(self) -> None:
        check_choice(self.gray, "gray", (True, False, None))
        checked = vars(self)
        checked["start"] = check_int(self.start, "start", least=0)
        if self.stop is not None:
            checked["stop"] = check_int(self.stop, "stop", least=self.start + 1)
        if self.size is not None:
            checked["size"] = _pixels(self.size, "size", height=1, width=1)
        if self.crop is not None:
            checked["crop"] = _pixels(self.crop, "crop", top=0, left=0, height=1, width=1)
        for name in ("fps", "white"):
            if checked[name] is not None:
                checked[name] = check_float(checked[name], name, positive=True)

    def read(self, path: str | os.PathLike[str]) -> Video:
        """The whole video, in memory."""
        with open_file(Path(path), os.fspath(path)) as footage:
            return Stream(footage, self).read(os.fspath(path))

    def iter_frames(self, path: str | os.PathLike[str]) -> Iterator[Array]:
        """The frames one at a time, in constant memory."""
        with open_file(Path(path), os.fspath(path)) as footage:
            yield from Stream(footage, self)


def read_video(path: str | os.PathLike[str], **options: Any) -> Video:
    """`VideoReader(**options).read(path)`."""
    return VideoReader(**options).read(path)


def _pixels(values: Any, name: str, **least: int) -> tuple[int, ...]:
    if np.shape(values) != (len(least),):
        raise ValueError(f"{name} must be ({', '.join(least)}), not {values!r}")
    parts = zip(values, least, strict=True)
    return tuple(check_int(value, f"{name}'s {part}", least[part]) for value, part in parts)
