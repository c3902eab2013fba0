"""The tables that a clip's patches are counted in.

Each patch has a share of a table's rows and a share of its columns, and adds their outer product.
Counts thus add up over patches, so those of any stretch or place cost nothing more. A table's
`weight` is its share of a clip's histogram, relative to the other tables. Its `sides` are
the descriptors whose bins make its rows and its columns.
"""

from dataclasses import dataclass
from itertools import product
from math import prod
from typing import NamedTuple, TypeAlias

import numpy as np

from dtcore.features.descriptors import Descriptor, Hue, HueOfChange
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy


class Side(NamedTuple):
    """The rows or the columns of a table."""

    descriptors: tuple[Descriptor, ...]
    joint: bool  # one for each combination of their bins, or else those side by side


@dataclass(frozen=True, eq=False)
class CodewordTable:
    """A row for each codeword, weighted by `idf`, and the descriptors' bins side by side."""

    descriptors: tuple[Descriptor, ...]
    idf: Array
    weight: float = 1.0

    @lazy
    def shape(self) -> tuple[int, int]:
        return len(self.idf), sum(each.n_bins for each in self.descriptors)

    @property
    def sides(self) -> tuple[None, Side]:
        return None, Side(self.descriptors, joint=False)

    @property
    def cell_weights(self) -> Array:
        return np.outer(self.idf, [d.weight for d in self.descriptors for _ in range(d.n_bins)])

    def cells_if_grey(self) -> Array:
        """For each cell, the one that its count would be in if the clip had no colour."""
        starts = np.cumsum([0, *(each.n_bins for each in self.descriptors)])
        columns = np.concatenate(
            [s + _bins_if_grey(d) for s, d in zip(starts, self.descriptors, strict=False)]
        )
        return (self.shape[1] * np.arange(self.shape[0])[:, None] + columns).ravel()

    def names(self) -> list[str]:
        bins = [name for each in self.descriptors for name in _bin_names(each)]
        return [f"codeword{k}_{name}".rstrip("_") for k in range(len(self.idf)) for name in bins]


@dataclass(frozen=True)
class JointTable:
    """A cell for each combination of the descriptors' bins. It needs no codebook."""

    rows: tuple[Descriptor, ...]
    columns: tuple[Descriptor, ...]
    weight: float = 1.0

    @property
    def descriptors(self) -> tuple[Descriptor, ...]:
        return (*self.rows, *self.columns)

    @lazy
    def shape(self) -> tuple[int, int]:
        return prod(each.n_bins for each in self.rows), prod(each.n_bins for each in self.columns)

    @property
    def sides(self) -> tuple[Side, Side]:
        return Side(self.rows, joint=True), Side(self.columns, joint=True)

    @property
    def cell_weights(self) -> Array:
        return np.ones(self.shape)

    def cells_if_grey(self) -> Array:
        cells = np.arange(prod(self.shape)).reshape([each.n_bins for each in self.descriptors])
        return cells[np.ix_(*map(_bins_if_grey, self.descriptors))].ravel()

    def names(self) -> list[str]:
        return ["_".join(names) for names in product(*map(_bin_names, self.descriptors))]


Table: TypeAlias = CodewordTable | JointTable


def _bins_if_grey(descriptor: Descriptor) -> Array:
    """Grey lies in the middle bin of a hue."""
    bins = np.arange(descriptor.n_bins)
    return np.full_like(bins, len(bins) // 2) if isinstance(descriptor, Hue | HueOfChange) else bins


def _bin_names(descriptor: Descriptor) -> list[str]:
    return [f"{descriptor.name}{i}" if descriptor.name else "" for i in range(descriptor.n_bins)]
