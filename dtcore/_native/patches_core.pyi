"""The native half of dtcore.video.patches. The headers in csrc/patches/ describe each function.

Frames are (T, H, W, 1 or 3), and corners (N, 3).
"""

from collections.abc import Sequence

from dtcore.support.checks import Array

class PictureScaler:
    """Each of the two `axes` has the five numbers of an `Axis`."""

    def __init__(
        self, axes: Sequence[Sequence[int]], matrix: Sequence[Sequence[float]], /
    ) -> None: ...
    def convert(self, planes: tuple[object, ...], out: Array) -> None:
        """Each plane is a buffer of whole rows. `out` is C-ordered uint8, (H, W) or (H, W, 3)."""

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

def copy_patches(frames: Array, corners: Array, size: Sequence[int], /) -> Array:
    """Frames of a patch's own size, which show the patches one after another."""

def measure_patches(
    frames: Array, corners: Array, size: Sequence[int], /
) -> tuple[Array, Array, Array]:
    """Mean colour, static detail, and the share of the change that a translation explains."""

def color_slopes(frames: Array, corners: Array, length: int, floors: Array, /) -> Array: ...
def soft_bins(values: Array, n_bins: Sequence[int], joint: bool, /) -> Array: ...
def group_patches(
    patches: Array, n_groups: int, n_rounds: int, least_members: int, floor: float, /
) -> tuple[Array, Array]:
    """From (N, T, m), each group's size and the moments of its pairs of frames."""

def score_by_lags(
    frames: Array,
    corners: Array,
    gains: Array,
    size: Sequence[int],
    terms: Array,
    weights: Array,
    constants: Array,
    /,
) -> Array: ...
