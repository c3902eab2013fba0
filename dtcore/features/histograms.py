"""Histograms of a clip's patches, at one or more scales (after section 5.4 of the HEM paper)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from math import prod
from typing import Any, Self

import numpy as np

from dtcore.features.descriptors import Descriptor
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


@dataclass(frozen=True, eq=False)
class ScaleTables:
    """The codebook of one scale, and the tables that its patches are counted in."""

    scorer: PatchScorer
    tables: tuple[Table, ...]

    def shares(self, block: ScoredPatches, peak: float | None) -> list[tuple[Array, Array]]:
        """Each patch's share of the rows and of the columns of each table."""
        level = peak or block.patches.level
        descriptors, places = self._descriptors
        values = np.array([each.values(block.patches, level) for each in descriptors])
        return [t.shares(block, values[own]) for t, own in zip(self.tables, places, strict=True)]

    @lazy
    def _descriptors(self) -> tuple[list[Descriptor], list[list[int]]]:
        """Each descriptor once, and the places of each table's own among them."""
        every = list(dict.fromkeys(each for table in self.tables for each in table.descriptors))
        return every, [list(map(every.index, table.descriptors)) for table in self.tables]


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
        starts = np.cumsum([0, *self.block_widths])
        return np.concatenate(
            [s + t.cells_if_grey() for s, t in zip(starts, self.tables, strict=False)]
        )

    def row(self, counts: Array) -> Array:
        """The row of one clip's counts, or a row for each of several."""
        parts = []
        for table, cells in self._by_table(counts):
            cells = table.weighted(cells).reshape(*counts.shape[:-1], -1)
            total = cells.sum(axis=-1, keepdims=True)
            parts.append(cells * (table.weight / np.where(total > 0, total, 1)))
        histogram = np.concatenate(parts, axis=-1)
        histogram /= histogram.sum(axis=-1, keepdims=True)
        return np.sqrt(histogram) if self.square_root else histogram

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
            pairs = zip(
                self.scales[scale].shares(block, self.spec.peak), worths[first:], strict=False
            )
            return np.sum(
                [np.einsum("nc,nct->nt", c, np.tensordot(r, w, 1)) for (r, c), w in pairs], 0
            )

        with self.spec.open(source) as stream:
            local, coverage = average_over_time(self.scorers, stream, patch_terms)
        return PatchMaps(local + (scores - terms.sum(axis=0))[:, None, None], coverage)

    def _by_table(self, cells: Array) -> Iterator[tuple[Table, Array]]:
        """Each table, with its part of the last axis of `cells` in its own shape."""
        for table, width, end in zip(
            self.tables, self.block_widths, accumulate(self.block_widths), strict=True
        ):
            yield table, cells[..., end - width : end].reshape(*cells.shape[:-1], *table.shape)

    def shares(self, blocks: list[ScoredPatches]) -> Shares:
        shares = []
        for scale, block in zip(self.scales, blocks, strict=True):
            weights = block.patches.weights.astype(np.float32)[:, None]
            shares.append([(r, weights * c) for r, c in scale.shares(block, self.spec.peak)])
        return shares
