"""Removing what passes in front of a dynamic texture."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from dtcore.restoration.chunks import collect
from dtcore.restoration.filling import Filler
from dtcore.restoration.masks import given_masks
from dtcore.restoration.occlusion_detection import found_masks
from dtcore.support.checks import Array, check_int
from dtcore.support.resources import serial_blas
from dtcore.video.reader import VideoReader
from dtcore.video.source import AS_STORED, VideoLike, VideoSource, open_video, rereadable


def remove_occlusions(
    video: VideoLike,
    mask: ArrayLike | str | os.PathLike[str] | None = None,
    *,
    min_size: int | None = None,
    reader: VideoReader | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> tuple[Array, Array]:
    """Find what passes in front of a dynamic texture, and fill its place with the texture.

    Parameters
    ----------
    video : path, Video or ndarray of shape (T, H, W) or (T, H, W, 3)
        The clip, from a fixed camera.
    mask : array-like of shape (T, H, W) or (H, W), path, or None, default=None
        Non-zero where the texture is hidden; (H, W) applies to every frame. A path is a picture or
        a video that is white there. By default, occluders are detected: things that cross the
        scene, or that appear at once with a hard outline. That takes at least 8 frames.
    min_size : int or None, default=None
        The width in pixels of the thinnest occluder to look for. By default about a fiftieth of
        the frame's longer side, and at least 4.
    reader : VideoReader or None, default=None
        How to read a path. By default as stored, colour included.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.
    progress : bool or None, default=None
        Whether to show a progress bar. By default it is shown on a terminal only.

    Returns
    -------
    frames : ndarray of shape (T, H, W) or (T, H, W, 3)
        The clip with its hidden pixels filled in. Other pixels are exactly as they came.
    mask : ndarray of shape (T, H, W)
        True at the pixels that were filled in.

    Examples
    --------
    >>> from dtcore import remove_occlusions
    >>> from dtcore.datasets import simulate
    >>> clip = simulate("water", random_state=0)
    >>> clip[20, 10:20, 10:20] = 255
    >>> frames, mask = remove_occlusions(clip)
    >>> bool(mask[20, 15, 15]), bool(frames[20, 15, 15] < 200)
    (True, True)
    """
    source = open_video(rereadable(video), reader or AS_STORED, n_jobs=n_jobs)
    min_size = None if min_size is None else check_int(min_size, "min_size")
    masks = []

    def cleaned(pairs: Iterator[tuple[Array, Array]]) -> Iterator[Array]:
        for frame, hidden in pairs:
            masks.append(hidden)
            yield frame

    with source.open() as stream:
        source.check_length(stream, stream.check_fits)
        with serial_blas, filler_for(source, mask, min_size, progress) as filler:
            frames = collect(stream, cleaned(filler.apply(stream)), "Filling in", progress)
    return frames, np.array(masks)


@contextmanager
def filler_for(
    source: VideoSource, mask: object, min_size: int | None, progress: bool | None
) -> Iterator[Filler]:
    """A filler of what `mask` marks in `source`, or with None, of the occluders that are found."""
    if mask is not None:
        yield Filler(source, given_masks(mask, source))
        return
    with found_masks(source, min_size, progress) as masks:
        yield Filler(source, masks)
