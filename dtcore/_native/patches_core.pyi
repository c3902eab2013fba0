"""The native half of dtcore.video.patches. The headers in csrc/patches/ describe each function.

Frames are (T, H, W, 1 or 3), and corners (N, 3).
"""

from collections.abc import Sequence

from dtcore.support.checks import Array

def shrink_frames(frames: Array, factor: int, grey: bool, /) -> Array: ...
def select_patches(
    frames: Array,
    size: Sequence[int],
    step: Sequence[int],
    min_motion: float,
    relative_motion: float,
    by_stillest_pixel: bool,
    robust_level: bool,
    motion_power: float,
    budgets: Array,
    turn: int,
    /,
) -> tuple[Array, Array, Array, Array]:
    """The corners, motion and weights of the chosen patches, and the level of each window."""

def measure_patches(
    frames: Array, corners: Array, size: Sequence[int], /
) -> tuple[Array, Array, Array]:
    """Mean colour, static detail, and the share of the change that a translation explains."""

def color_slopes(frames: Array, corners: Array, length: int, floors: Array, /) -> Array: ...
def soft_bins(values: Array, n_bins: Sequence[int], joint: bool, /) -> Array: ...
