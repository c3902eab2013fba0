"""The row that each part of the picture would have as a clip of its own.

Counts add up over patches. So they are kept for each cell of a grid, and those of any region and
any stretch of time are a sum.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csc_array

from dtcore.features.encoder import PatchEncoder
from dtcore.features.scoring import PatchScorer, ScoredPatches
from dtcore.support.checks import Array
from dtcore.video.patch_block import PatchBlock


class CellCounter:
    """Sums the patches of an encoder in each cell of a grid of `side` by `side`."""

    def __init__(self, encoder: PatchEncoder, side: int) -> None:
        self._encoder, self._side = encoder, side

    @property
    def scorers(self) -> list[PatchScorer]:
        """The encoder's, with a budget that does not fall, so that all hours are seen alike."""
        return [
            replace(each, budget=each.budget and replace(each.budget, least=each.budget.first))
            for each in self._encoder.scorers
        ]

    def count(self, blocks: list[ScoredPatches]) -> Array:
        """(side, side, sums). The first sum is the cell's motion, and `rows` takes them all."""
        encoder, finest = self._encoder, blocks[0].patches
        cells = [self._cells(block.patches) for block in blocks]
        # A patch was drawn, and is weighted, by a power of its motion. This is the rest of it.
        power = 1 - getattr(encoder.scorers[0].budget, "motion_power", 0)
        motion = finest.weights * (finest.motion / finest.level**2) ** power
        sums = [np.bincount(cells[0], motion, self._side**2).astype(np.float32)[:, None]]
        for own, tables in zip(cells, encoder.shares(blocks), strict=True):
            sums += [self._outer_products(own, rows, columns) for rows, columns in tables]
        return np.hstack(sums).reshape(self._side, self._side, -1)

    def rows(self, sums: Array) -> Array:
        """The encoder's row for each of (N, sums). Each must have some motion."""
        return self._encoder.row(sums[:, 1:])

    def _cells(self, patches: PatchBlock) -> Array:
        """The number of the cell in which each patch's middle lies."""
        middles = (patches.corners[:, 1:] + np.divide(patches.cut.size[1:], 2)) * patches.cut.factor
        rows, columns = (middles * self._side / patches.windows.frames.shape[1:3]).astype(int).T
        return rows * self._side + columns

    def _outer_products(self, cells: Array, rows: Array, columns: Array) -> Array:
        """Each cell's sum of its patches' outer products, flattened."""
        (n_patches, width), n_cells = columns.shape, self._side**2
        places = (cells[:, None] * width + np.arange(width)).ravel()
        starts = width * np.arange(n_patches + 1)
        spread = csc_array((columns.ravel(), places, starts), (n_cells * width, n_patches))
        return (spread @ rows).reshape(n_cells, width, -1).mT.reshape(n_cells, -1)
