"""The native half of patches and their features. The headers in csrc/patches/ describe each part.

Frames are C-ordered, (T, H, W, 1 or 3). Arrays such as `gains` have a value for each patch.
"""

from collections.abc import Sequence
from typing import TypeAlias

from dtcore.support.checks import Array

#: Frames, the corners (N, 3) of boxes in them, and the size of a box.
_Pixels: TypeAlias = tuple[Array, Array, tuple[int, int, int]]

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
    factor: int,
    size: Sequence[int],
    step: Sequence[int],
    white: float,
    min_motion: float,
    relative_motion: float,
    by_stillest_pixel: bool,
    robust_level: bool,
    contrast_floor: float | None,
    budget: tuple[float, float, float, float],
    first_window: int,
    turn: int,
    /,
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """The corners, middles, motion, weights, levels and gains of the chosen patches.

    The middles are pixels of the frames as they were before they were shrunk by `factor`.
    """

def copy_patches(pixels: _Pixels, /) -> tuple[Array, Array]:
    """Frames of a patch's own size, which show the patches in turn, and the corners in those."""

def score_by_lags(
    pixels: _Pixels, gains: Array, terms: Array, weights: Array, constants: Array, /
) -> Array: ...
def describe(
    pixels: _Pixels,
    middles: _Pixels,
    motion: Array,
    level: Array,
    white: float,
    peak: float,
    measures: Sequence[tuple[str, float, float, float, tuple[float, float, float]]],
    /,
) -> Array: ...
def soft_bins(
    values: Array, weights: Array, binnings: Sequence[tuple[list[int], list[int], bool, bool]], /
) -> list[Array]:
    """For each `Binning`, every patch's share of its bins."""

class PatchSample:
    def __init__(self, capacity: int, /) -> None: ...
    def add(self, pixels: _Pixels, gains: Array, center: bool, keys: Array, /) -> None: ...
    def patches(self) -> Array: ...

def quick_mixture(
    patches: Array,
    n_groups: int,
    n_rounds: int,
    least_members: int,
    floor: float,
    n_states: int,
    n_steps: int,
    tolerance: float,
    max_momentum: float,
    /,
) -> tuple[tuple[Array, ...], Array]:
    """From (N, T, m), the fields of a `Stack`, and the weights."""
