"""The clips that a model of whole frames learns from, and its frames as rows of values."""

import os
from collections.abc import Iterator
from typing import TypeGuard

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.clip import Video
from dtcore.video.scale import as_pixels, on_scale_of
from dtcore.video.source import VideoLike

_MIN_FRAMES = 4
_SKETCH_VALUES = 2**15
_STRIP_VALUES = 2**11  # of each frame, worked on at a time to stay in the cache


def is_one_video(video: object) -> TypeGuard[VideoLike]:
    if isinstance(video, np.ndarray):
        return video.dtype.kind not in "OU" and (video.ndim <= 3 or video.shape[3:] == (3,))
    return isinstance(video, str | os.PathLike | Video)


def check_can_learn(clip: Video, name: str) -> None:
    if len(clip) < _MIN_FRAMES:
        raise ValueError(
            f"{name} is too short: it has {len(clip)} of the {_MIN_FRAMES} frames needed"
        )
    if all(np.array_equal(frame, clip[0]) for frame in clip[1:]):
        raise ValueError(f"{name} is still: all its frames are the same")


def sketch_step(frame: Array) -> int:
    """The step between the pixels of a grid that is enough to tell how frames like this differ."""
    return int(np.ceil(np.sqrt(frame.size / _SKETCH_VALUES)))


def frames_like(model: Video, clip: Video, name: str) -> Array:
    """The frames of `clip`, which must have the size of `model`'s, at its white level."""
    if clip.shape[1:] != model.shape[1:]:
        raise ValueError(
            f"{name} has frames of shape {clip.shape[1:]}, not {model.shape[1:]}; "
            "read every video at one size, and either all in grey or all in colour"
        )
    return on_scale_of(clip.frames, clip.white, model.frames, model.white)


def centred_blocks(frames: Array, mean: Array) -> Iterator[Array]:
    """Flattened frames less their mean, a bounded number at a time."""
    count = max(8, 2**23 // len(mean))
    for start in range(0, len(frames), count):
        yield frames[start : start + count].reshape(-1, len(mean)) - mean


def decode_frames(states: Array, basis: Array, mean: Array, like: Array) -> Array:
    """States as frames with the shape and dtype of those in `like`."""
    frames = np.empty((len(states), len(mean)), like.dtype)
    for part in _strips(len(mean)):
        frames[:, part] = as_pixels(states @ basis[:, part] + mean[part], like.dtype)
    return frames.reshape(-1, *like.shape[1:])


def weighted_sums(weights: Array, frames: Array) -> Array:
    """A frame for each row of `weights`, with the shape and dtype of `frames`."""
    rows, exact = frames.reshape(len(frames), -1), np.result_type(frames, np.float32)
    weights, sums = weights.astype(exact), np.empty((len(weights), rows.shape[1]), frames.dtype)
    for part in _strips(rows.shape[1]):
        sums[:, part] = as_pixels(weights @ rows[:, part].astype(exact), frames.dtype)
    return sums.reshape(-1, *frames.shape[1:])


def _strips(n_values: int) -> Iterator[slice]:
    return (slice(start, start + _STRIP_VALUES) for start in range(0, n_values, _STRIP_VALUES))
