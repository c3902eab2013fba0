"""Small excerpts of videos, as bytes to show."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.clip import Video
from dtcore.video.reader import VideoReader
from dtcore.video.source import AS_STORED, Source, VideoLike, open_video


def excerpt(source: Source, n_frames: int) -> Video:
    """The first frames alone, so that a long video costs no more than a short one."""
    return Video(np.stack(list(islice(source, n_frames))), source.fps, source.white)


def shown_range(video: Video) -> tuple[float, float]:
    """The values to show as black and white. Above 8 bits, dim footage is stretched."""
    low, high = float(video.frames.min()), float(video.frames.max())
    fills_range = low >= 0 and video.white / 4 <= high <= video.white
    if fills_range or low == high or video.dtype == np.uint8:
        return 0.0, video.white
    return low, high


def to_bytes(frames: Array, black: float, white: float) -> Array:
    if frames.dtype == np.uint8 and (black, white) == (0, 255):
        return frames
    scaled = (frames - np.float64(black)) * (255 / (white - black))
    return np.rint(scaled).clip(0, 255).astype(np.uint8)


def thumbnail(video: VideoLike, reader: VideoReader | None, n_frames: int, side: int) -> Video:
    """The start of `video` in 8-bit colour, at most `side` pixels across."""
    reader = replace(reader or AS_STORED, gray=None)
    clip = excerpt(open_video(video, reader, gray=False, max_side=side, n_jobs=1), n_frames)
    return Video(to_bytes(clip.frames, *shown_range(clip)), clip.fps)


def spread(items: Any, most: int) -> list[Any]:
    """Up to `most` of `items`, evenly spaced."""
    return [items[i] for i in np.linspace(0, len(items) - 1, min(most, len(items)), dtype=int)]


def square(frames: Array) -> Array:
    """The central square of each frame."""
    side = min(frames.shape[1:3])
    top, left = ((length - side) // 2 for length in frames.shape[1:3])
    return frames[:, top : top + side, left : left + side]


def check_count(videos: Sequence[Any], expected: int, name: str = "videos") -> None:
    if len(videos) != expected:
        raise ValueError(
            f"{name} must have one entry for each of {expected} clips, not {len(videos)}"
        )
