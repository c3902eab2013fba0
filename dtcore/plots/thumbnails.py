"""Small excerpts of videos, as bytes to show."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.clip import Video
from dtcore.video.reader import VideoReader
from dtcore.video.scale import display_range, to_bytes
from dtcore.video.source import VideoLike, open_video
from dtcore.video.stream import FrameStream


def excerpt(stream: FrameStream, n_frames: int) -> Video:
    """The first frames alone, so that a long video costs no more than a short one."""
    return Video(np.stack(list(islice(stream, n_frames))), stream.fps, stream.white)


def thumbnail(video: VideoLike, reader: VideoReader | None, n_frames: int, side: int) -> Video:
    """The start of `video` in 8-bit colour, at most `side` pixels across."""
    with open_video(video, reader, n_jobs=1).open(color=True, max_side=side) as stream:
        clip = excerpt(stream, n_frames)
    return Video(to_bytes(clip.frames, *display_range(clip.frames, clip.white)), clip.fps)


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
