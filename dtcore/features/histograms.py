"""Histograms of a clip's patches, at one or more scales (after section 5.4 of the HEM paper)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np

from dtcore._native import patches_core
from dtcore.features.descriptors import Measure, describe
from dtcore.features.encoder import Blocks, Explainer, PatchEncoder, Shares, summed
from dtcore.features.maps import PatchMaps, average_over_time
from dtcore.features.reading import ReadSpec
from dtcore.features.scoring import PatchScorer, ScoredPatches
from dtcore.features.tables import CodewordTable, Table
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy
from dtcore.video.patches import patch_blocks
from dtcore.video.source import VideoSource
from dtcore.video.timing import stretch_of


class _Binning(NamedTuple):
    """One side of a table, as csrc/patches/descriptors.hpp takes it."""

    measures: list[int]
    n_bins: list[int]
    joint: bool
    weighted: bool


@dataclass(frozen=True, eq=False)
class ScaleTables:
    """The codebook of one scale, and the tables that its patches are counted in."""

    scorer: PatchScorer
    tables: tuple[Table, ...]

    def shares(
        self, block: ScoredPatches, peak: float | None, weights: Array
    ) -> list[tuple[Array, Array]]:
        """Each patch's share of each table's rows, and of its columns times the patch's weight."""
        values = describe(block.patches, self._measures, peak)
        sides = iter(patches_core.soft_bins(values, weights, self._binnings))
        shares = []
        for table in self.tables:
            rows = block.responsibilities if isinstance(table, CodewordTable) else next(sides)
            shares.append((rows, next(sides)))
        return shares

    @lazy
    def _measures(self) -> list[Measure]:
        """Each once, however many tables use it."""
        return list(dict.fromkeys(d.measure for table in self.tables for d in table.descriptors))

    @lazy
    def _binnings(self) -> list[_Binning]:
        """The rows and then the columns of each table, but for rows that are codewords."""
        return [
            _Binning(
                [self._measures.index(each.measure) for each in side.descriptors],
                [each.n_bins for each in side.descriptors],
                side.joint,
                weighted=is_columns,
            )
            for table in self.tables
            for side, is_columns in zip(table.sides, (False, True), strict=True)
            if side
        ]


@dataclass(frozen=True, eq=False)
class HistogramEncoder(PatchEncoder):
    """The fitted part of `BagOfSystems` and `TextureFeatures`.

    A clip's *counts* are the cells of all the tables in one vector. Its row is their histogram, or
    with `square_root` the square root of that.
    """

    spec: ReadSpec
    scales: tuple[ScaleTables, ...]
    square_root: bool

    @property
    def scorers(self) -> list[PatchScorer]:
        return [scale.scorer for scale in self.scales]

    @property
    def tables(self) -> list[Table]:
        return [table for scale in self.scales for table in scale.tables]

    @lazy
    def block_widths(self) -> tuple[int, ...]:
        return tuple(prod(table.shape) for table in self.tables)

    @property
    def layout(self) -> Blocks:
        return Blocks(self.block_widths, tuple(table.weight for table in self.tables))

    def columns_if_grey(self) -> Array | None:
        if not (self.spec.color and self.scorers[0].patches.gray):
            return None
        pairs = zip(self._starts, self.tables, strict=True)
        return np.concatenate([start + table.cells_if_grey() for start, table in pairs])

    def row(self, counts: Array) -> Array:
        """The row of one clip's counts, or a row for each of several."""
        dtype = np.result_type(counts, np.float32)
        histogram = counts * self._cell_weights.astype(dtype, copy=False)
        totals = np.add.reduceat(histogram, self._starts, axis=-1)
        # Each table is scaled to its share of the whole, and one that is empty has none.
        shares = np.where(totals > 0, self.layout.shares, 0.0)
        gains = shares / shares.sum(axis=-1, keepdims=True) / np.where(totals > 0, totals, 1)
        histogram *= gains.astype(dtype, copy=False).repeat(self.block_widths, axis=-1)
        return np.sqrt(histogram, out=histogram) if self.square_root else histogram

    @lazy
    def _cell_weights(self) -> Array:
        return np.concatenate([table.cell_weights.ravel() for table in self.tables])

    @lazy
    def _starts(self) -> Array:
        """The first cell of each table."""
        return np.cumsum([0, *self.block_widths[:-1]])

    def with_idf_of(self, counts: Array) -> Self:
        """Weighs codewords by eq. 41, smoothed so that none gets 0 or infinity.

        `counts` are those of the training clips. A codeword occurs where its count is at least 1/2.
        """
        changed: dict[Table, Table] = {}
        for table, cells in self._by_table(counts):
            if isinstance(table, CodewordTable):
                n_clips = np.sum(cells.sum(axis=2) / len(table.descriptors) >= 0.5, axis=0)
                changed[table] = replace(table, idf=np.log((len(counts) + 2) / (n_clips + 1)))
        scales = (
            replace(s, tables=tuple(changed.get(t, t) for t in s.tables)) for s in self.scales
        )
        return replace(self, scales=tuple(scales))

    def codeword_usage(self, histograms: Array) -> Array:
        """How much each of some clips holds of each codeword of the finest scale."""
        return next(self._by_table(histograms))[1].sum(axis=2)

    def column_names(self) -> list[str]:
        prefixes = [f"scale{i}_" if len(self.scales) > 1 else "" for i in range(len(self.scales))]
        pairs = zip(prefixes, self.scales, strict=True)
        return [
            prefix + name for prefix, s in pairs for table in s.tables for name in table.names()
        ]

    def describe(self) -> dict[str, Any]:
        sides = [scorer.patches.max_side for scorer in self.scorers]
        return {"codewords": len(self.scorers[0].textures), "scales": sides} | super().describe()

    def stretches(self, source: VideoSource, seconds: float) -> Iterator[Array | None]:
        """A patch belongs to the stretch in which its middle lies."""
        with self.spec.open(source) as stream:
            patches = self.scorers[0].patches
            if seconds < (step := patches.step[0] * patches.time_factor / stream.known_fps()):
                raise ValueError(
                    f"every must be at least a patch's step, {step:.3g} s, not {seconds}"
                )
            current, counts = 0, np.zeros(sum(self.block_widths))
            for blocks in self.scored(
                patch_blocks([s.scale for s in self.scorers], stream), source
            ):
                shares, last = self.shares(blocks), blocks[0].patches.windows.times[-1]
                while True:
                    inside = [stretch_of(b.patches.times, seconds) == current for b in blocks]
                    counts += summed(shares, inside)
                    if current >= stretch_of(last, seconds):
                        break
                    yield self.row(counts) if counts.any() else None
                    current, counts = current + 1, np.zeros_like(counts)
            yield self.row(counts) if counts.any() else None

    def locate(self, source: VideoSource, explain: Explainer) -> PatchMaps:
        """To first order a score is a sum over cells, and a cell's patches share its term."""
        counts = self.counts(source)
        scores, terms = explain(self.row(counts))
        # For each table, (rows, columns, outputs): its terms, were all of the clip in one cell.
        worths = []
        for (table, cells), (_, own) in zip(*map(self._by_table, (counts, terms.T)), strict=True):
            mass = cells.sum() / (len(table.descriptors) if isinstance(table, CodewordTable) else 1)
            worths.append(np.moveaxis(own * mass / np.maximum(cells, 1e-30), 0, -1))

        def patch_terms(scale: int, block: ScoredPatches) -> Array:
            first = sum(len(each.tables) for each in self.scales[:scale])
            shares = self.scales[scale].shares(block, self.spec.peak, np.ones(len(block.patches)))
            pairs = zip(shares, worths[first:], strict=False)
            return np.sum(
                [np.einsum("nc,nct->nt", c, np.tensordot(r, w, 1)) for (r, c), w in pairs], 0
            )

        with self.spec.open(source) as stream:
            local, coverage = average_over_time(self.scorers, stream, patch_terms)
        local += (scores - terms.sum(axis=0))[:, None, None]
        return PatchMaps(local, coverage)

    def _by_table(self, cells: Array) -> Iterator[tuple[Table, Array]]:
        """Each table, with its part of the last axis of `cells` in its own shape."""
        for table, own in zip(self.tables, np.split(cells, self._starts[1:], -1), strict=True):
            yield table, own.reshape(*cells.shape[:-1], *table.shape)

    def shares(self, blocks: list[ScoredPatches]) -> Shares:
        pairs = zip(self.scales, blocks, strict=True)
        return [
            scale.shares(block, self.spec.peak, block.patches.weights) for scale, block in pairs
        ]
