"""Descriptors: what else is known of a patch, besides the codewords that it matches.

Contrast normalisation removes how much a patch moves, its static detail and its colour. A
descriptor puts one such thing back, as a value from 0 to 1 that is shared among a few bins.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from dtcore._native import patches_core
from dtcore.support.checks import Array
from dtcore.video.patch_block import PatchBlock

# Differences of colour, as weights of red, green and blue.
REDNESS, BLUENESS = (1.0, -1.0, 0.0), (-0.5, -0.5, 1.0)


class Descriptor(Protocol):
    @property
    def name(self) -> str:
        """Starts the names of its columns."""

    @property
    def n_bins(self) -> int: ...

    @property
    def weight(self) -> float:
        """Its share of a histogram in which it stands beside other descriptors."""

    def values(self, patches: PatchBlock, level: Array | float) -> Array:
        """One for each patch, from 0 to 1. `level` counts as full brightness."""


def soft_bins(values: Array, descriptors: Sequence[Descriptor], joint: bool) -> Array:
    """Each patch's share of the descriptors' bins: side by side, or of their every combination."""
    return patches_core.soft_bins(values, [each.n_bins for each in descriptors], joint)


@dataclass(frozen=True)
class Count:
    """The paper's plain count."""

    name: ClassVar[str] = ""
    n_bins: ClassVar[int] = 1
    weight: ClassVar[float] = 1.0

    def values(self, patches: PatchBlock, level: Array | float) -> Array:
        return np.zeros(len(patches))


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

    def values(self, patches: PatchBlock, level: Array | float) -> Array:
        variance = patches.motion if self.name == "motion" else patches.appearance.detail
        return np.log2(variance / (self.lowest * level) ** 2 + 0.1) / (2 * self.octaves)


@dataclass(frozen=True)
class Brightness:
    """The patch's mean."""

    name: ClassVar[str] = "brightness"
    n_bins: int = 4
    weight: float = 1.0

    def values(self, patches: PatchBlock, level: Array | float) -> Array:
        return _channel_mean(patches.appearance.color) / level


@dataclass(frozen=True)
class Flow:
    """How far the patch's change is that of a rigid thing that moves."""

    name: ClassVar[str] = "flow"
    n_bins: int = 4
    weight: float = 1.0

    def values(self, patches: PatchBlock, level: Array | float) -> Array:
        return patches.appearance.flow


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

    def values(self, patches: PatchBlock, level: Array | float) -> Array:
        color = patches.rgb
        brightness = np.maximum(np.abs(_channel_mean(color)), self.darkest * level)
        return 0.5 + color @ self.mix / (2 * self.spread * brightness)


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

    def values(self, patches: PatchBlock, level: Array | float) -> Array:
        return 0.5 + patches.color_slopes(self.noise) @ self.mix / (2 * self.spread)


def _channel_mean(color: Array) -> Array:
    """`mean(axis=1)`, which is slow along so short an axis."""
    return sum(color.T[1:], color.T[0]) / color.shape[1]
