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
    """Find what passes in front of a dynamic texture, and fill in the pixels that it hides.

    Parameters
    ----------
    video : path, Video or ndarray of shape (T, H, W) or (T, H, W, 3)
        The clip, which is read into memory whole.
    mask : array-like of shape (T, H, W) or (H, W), or None, default=None
        Non-zero where the texture is hidden; (H, W) applies to every frame. By default, occluders
        are detected: things that have an outline, and that come or go abruptly. That takes at
        least 8 frames.
    min_size : int or None, default=None
        The width in pixels of the thinnest occluder to look for. By default a twelfth of the
        frame's shorter side, and at least 3.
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
