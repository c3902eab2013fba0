"""Descriptors: ways to split each codeword's count by what else is known of its patches.

Contrast normalisation removes how much a patch moves, its static detail and its colour. A
descriptor puts one of them back, by sharing each patch among a few bins.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.patches import PatchBlock


class Descriptor(Protocol):
    @property
    def name(self) -> str:
        """Starts the names of its columns."""

    @property
    def n_bins(self) -> int: ...

    @property
    def weight(self) -> float:
        """Its share of the whole histogram, relative to the other descriptors."""

    def bins(self, patches: PatchBlock, peak: float) -> Array:
        """Each patch's share of each bin, (N, n_bins). `peak` counts as full brightness."""


@dataclass(frozen=True)
class Count:
    """The paper's plain count."""

    name: ClassVar[str] = ""
    n_bins: ClassVar[int] = 1
    weight: ClassVar[float] = 1.0

    def bins(self, patches: PatchBlock, peak: float) -> Array:
        return np.ones((len(patches.positions), 1), np.float32)


@dataclass(frozen=True)
class Contrast:
    """The size of the patch's "motion" or static "detail", on a logarithmic scale.

    The bins span `octaves` of standard deviation, upward from `lowest` times the peak.
    """

    name: str
    n_bins: int = 4
    weight: float = 1.0
    lowest: float = 1 / 256
    octaves: float = 6

    def bins(self, patches: PatchBlock, peak: float) -> Array:
        variance = patches.motion if self.name == "motion" else patches.detail
        octave = np.log2(variance / (self.lowest * peak) ** 2 + 0.1) / 2
        return soft_bins(octave / self.octaves, self.n_bins)


@dataclass(frozen=True)
class Brightness:
    """The patch's mean. It changes with the light, so it counts for less."""

    name: ClassVar[str] = "brightness"
    n_bins: int = 5
    weight: float = 0.35

    def bins(self, patches: PatchBlock, peak: float) -> Array:
        return soft_bins(patches.color.mean(axis=1) / peak, self.n_bins)


@dataclass(frozen=True)
class Hue:
    """A mix of red, green and blue, relative to the brightness, or to `darkest` if that is more."""

    name: str
    mix: tuple[float, float, float]
    n_bins: int = 5
    weight: float = 1.0
    darkest: float = 0.05

    def bins(self, patches: PatchBlock, peak: float) -> Array:
        brightness = np.maximum(np.abs(patches.color.mean(axis=1)), self.darkest * peak)
        return soft_bins(0.5 + patches.color @ self.mix / brightness, self.n_bins)


def default_descriptors(color: bool) -> tuple[Descriptor, ...]:
    grey = Contrast("motion"), Contrast("detail"), Brightness()
    hues = Hue("redness", (0.5, -0.5, 0.0)), Hue("blueness", (-0.25, -0.25, 0.5))
    return (*grey, *hues) if color else grey


def soft_bins(values: Array, count: int) -> Array:
    """Each value of [0, 1], shared between the two nearest of `count` evenly spaced levels."""
    at = np.clip(values, 0, 1).astype(np.float32) * (count - 1)
    return np.maximum(1 - np.abs(at - np.arange(count, dtype=np.float32)[:, None]), 0).T
