"""Several kinds of features side by side."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dtcore.features.batch import ClipBatch
from dtcore.features.encoder import Encoder
from dtcore.features.reading import ReadSpec
from dtcore.support.checks import Array
from dtcore.video.source import VideoSource


@dataclass(frozen=True, eq=False)
class CombinedEncoder(Encoder):
    """Each part reads the clips for itself."""

    parts: list[Encoder]

    @property
    def spec(self) -> ReadSpec:  # type: ignore[override]
        return self.parts[0].spec

    def encode_batch(self, batch: ClipBatch) -> Array:
        rows = rows_in_common(batch, (part.encode_batch(batch) for part in self.parts))
        return np.hstack(rows) if batch.good else np.empty((0, 0))

    def stretches(self, source: VideoSource, seconds: float) -> Iterator[Array | None]:
        for rows in zip(*(part.stretches(source, seconds) for part in self.parts), strict=False):
            known = [row for row in rows if row is not None]
            yield np.concatenate(known) if len(known) == len(rows) else None

    def describe(self) -> dict[str, Any]:
        return {name: fact for part in self.parts[::-1] for name, fact in part.describe().items()}


def rows_in_common(batch: ClipBatch, parts: Iterable[Array]) -> list[Array]:
    """Each part's rows, for the clips that none of them found bad.

    `parts` is lazy: each has a row for the clips that were still good when it was made.
    """
    made = [(rows, batch.good) for rows in parts]
    return [rows[np.isin(good, batch.good)] for rows, good in made]
