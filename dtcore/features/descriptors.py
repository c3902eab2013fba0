"""Descriptors: what else is known of a patch, besides the codewords that it matches.

Contrast normalisation removes how much a patch moves, its static detail and its colour. A
descriptor puts one such thing back, as a value from 0 to 1 that is shared among a few bins. It
is a `Measure` of one of the quantities that csrc/patches/descriptors.hpp lists.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from dtcore._native import patches_core
from dtcore.support.checks import Array
from dtcore.video.patch_block import PatchBlock

# Differences of colour, as weights of red, green and blue.
REDNESS, BLUENESS = (1.0, -1.0, 0.0), (-0.5, -0.5, 1.0)


class Measure(NamedTuple):
    """`offset + gain * quantity`. The quantity may have a `floor` and a `mix` of colours."""

    quantity: str
    gain: float = 1.0
    offset: float = 0.0
    floor: float = 0.0
    mix: tuple[float, float, float] = (0.0, 0.0, 0.0)


class Descriptor(Protocol):
    @property
    def name(self) -> str:
        """Starts the names of its columns."""

    @property
    def n_bins(self) -> int: ...

    @property
    def weight(self) -> float:
        """Its share of a histogram in which it stands beside other descriptors."""

    @property
    def measure(self) -> Measure:
        """What gives each patch its value."""


def describe(patches: PatchBlock, measures: Sequence[Measure], peak: float | None = None) -> Array:
    """(measures, patches). `peak` counts as full brightness, or else each patch's own level."""
    return patches_core.describe(
        patches.pixels,
        patches.middles,
        patches.motion,
        patches.level,
        patches.windows.white,
        peak or 0,
        measures,
    )


@dataclass(frozen=True)
class Count:
    """The paper's plain count."""

    name: ClassVar[str] = ""
    n_bins: ClassVar[int] = 1
    weight: ClassVar[float] = 1.0

    @property
    def measure(self) -> Measure:
        return Measure("nothing")


@dataclass(frozen=True)
class Contrast:
    """The size of the patch's "motion" or static "detail", on a logarithmic scale.

    The bins span `octaves` of standard deviation, upward from `lowest` times the level.
    """

    name: str
    n_bins: int = 4
    weight: float = 1.0
    lowest: float = 1 / 256
    octaves: float = 6

    @property
    def measure(self) -> Measure:
        return Measure(self.name, 1 / (2 * self.octaves), floor=self.lowest)


@dataclass(frozen=True)
class Brightness:
    """The patch's mean."""

    name: ClassVar[str] = "brightness"
    n_bins: int = 4
    weight: float = 1.0

    @property
    def measure(self) -> Measure:
        return Measure("brightness")


@dataclass(frozen=True)
class Flow:
    """How far the patch's change is that of a rigid thing that moves."""

    name: ClassVar[str] = "flow"
    n_bins: int = 4
    weight: float = 1.0

    @property
    def measure(self) -> Measure:
        return Measure("flow")


@dataclass(frozen=True)
class Hue:
    """A `mix` of the patch's mean red, green and blue, relative to its brightness.

    The bins span `spread` either side of grey. A patch that is darker than `darkest` times the
    level counts as that bright.
    """

    name: str
    mix: tuple[float, float, float]
    n_bins: int = 5
    weight: float = 1.0
    spread: float = 1.0
    darkest: float = 0.05

    @property
    def measure(self) -> Measure:
        return Measure("hue", 1 / (2 * self.spread), 0.5, self.darkest, self.mix)


@dataclass(frozen=True)
class HueOfChange:
    """A `mix` of red, green and blue in what changes, such as a flame, and not in what lies behind.

    The bins span `spread` either side of grey. Changes below `noise` times the level count as grey.
    """

    name: str
    mix: tuple[float, float, float]
    n_bins: int = 3
    weight: float = 1.0
    spread: float = 0.25
    noise: float = 1 / 128

    @property
    def measure(self) -> Measure:
        return Measure("hue_of_change", 1 / (2 * self.spread), 0.5, self.noise, self.mix)
