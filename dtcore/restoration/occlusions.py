"""Removing what passes in front of a dynamic texture."""

from math import prod

import numpy as np
from numpy.typing import ArrayLike

from dtcore.restoration.channels import Channels
from dtcore.restoration.inpainting import inpaint
from dtcore.restoration.occlusion_detection import find_occlusions
from dtcore.restoration.settings import OCCLUSION_SETTINGS
from dtcore.support.checks import Array, check_int, check_real_array
from dtcore.support.progress import progress_bar
from dtcore.support.resources import require_memory, serial_blas, thread_count
from dtcore.video.reader import VideoReader
from dtcore.video.source import AS_STORED, VideoLike, open_video


def remove_occlusions(
    video: VideoLike,
    mask: ArrayLike | None = None,
    *,
    min_size: int | None = None,
    reader: VideoReader | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> tuple[Array, Array]:
    """The frames with hidden pixels filled in, and the boolean mask of those pixels, (T, H, W).

    Other pixels are returned exactly as they came.

    Args:
        mask: Non-zero where the texture is hidden: (T, H, W), or (H, W) for every frame. If None,
            things that have an outline and that come or go abruptly are looked for.
        min_size: The width in pixels of the thinnest thing to look for. By default a twelfth of
            the frame's shorter side, and at least 3.
        reader: How to read a path. By default as stored, colour included.
    """
    threads = thread_count(n_jobs)
    source = open_video(video, reader or AS_STORED, n_jobs=n_jobs)
    frames = source.read().frames
    shape = frames.shape[:3]
    width = min(shape[1:]) / 12 if min_size is None else check_int(min_size, "min_size")
    cell = max(1, int(width / 3))
    require_memory(
        2 * frames.nbytes + (4 + 20 / cell**2) * frames.size + 16 * prod(shape),
        f"Removing occlusions from {source.name}",
        "read a part of it, or a smaller size",
    )
    if mask is None and len(frames) < OCCLUSION_SETTINGS.min_frames:
        raise ValueError(
            f"{source.name} has {len(frames)} frames, but finding occlusions takes at least "
            f"{OCCLUSION_SETTINGS.min_frames}; use a longer clip, or give a mask"
        )
    given = None if mask is None else _checked(mask, shape)
    channels = Channels.of(frames)
    steps = 1 + len(channels.volumes)
    with serial_blas, progress_bar("Removing occlusions", steps, progress) as advance:
        hidden = find_occlusions(channels.volumes, cell) if given is None else given
        advance()
        if hidden.any():
            inpaint(channels.volumes, hidden, threads, advance)
    found = np.ascontiguousarray(np.moveaxis(hidden, 2, 0))
    cleaned = frames.copy()
    cleaned[found] = channels.pixels(channels.volumes.transpose(3, 1, 2, 0)[found], frames.dtype)
    return cleaned, found


def _checked(mask: ArrayLike, shape: tuple[int, ...]) -> Array:
    """The user's mask as booleans, (H, W, T)."""
    hidden = check_real_array(mask, "mask") != 0
    if hidden.shape not in (shape, shape[1:]):
        raise ValueError(f"mask must have shape {shape} or {shape[1:]}, not {hidden.shape}")
    if hidden.all():
        raise ValueError("mask hides the whole video; it should be non-zero only where occluded")
    return np.ascontiguousarray(np.moveaxis(np.broadcast_to(hidden, shape), 0, 2))
