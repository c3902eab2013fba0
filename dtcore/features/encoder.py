"""What a fitted estimator needs of its features, whatever kind they are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dtcore.features.batch import ClipBatch
from dtcore.features.maps import PatchMaps
from dtcore.features.reading import ReadSpec
from dtcore.features.scoring import PatchScorer, ScoredPatches
from dtcore.support.checks import Array
from dtcore.video.patch_block import PatchBlock
from dtcore.video.source import VideoSource

#: Given a clip's row, a head's scores (outputs,) and each column's term in them (columns, outputs).
Explainer: TypeAlias = Callable[[Array], tuple[Array, Array]]
#: For each scale and each of its tables, every patch's share of the rows, and of the columns times
#: its weight.
Shares: TypeAlias = list[list[tuple[Array, Array]]]


class Blocks(NamedTuple):
    """How the columns of rows divide into blocks, and what each is worth before any training."""

    widths: tuple[int, ...]
    shares: tuple[float, ...]


class Encoder(ABC):
    """Turns each clip into a row of numbers. It is plain data, and holds no run-time option."""

    spec: ReadSpec

    @abstractmethod
    def encode_batch(self, batch: ClipBatch) -> Array:
        """The rows of the clips that turn out to be good."""

    @property
    def layout(self) -> Blocks | None:
        """How a row divides into blocks that a head may weigh, if it does."""
        return None

    def columns_if_grey(self) -> Array | None:
        """Where each column's count would be if the clip had no colour, if that can be known."""
        return None

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Facts for people to read."""

    def stretches(self, source: VideoSource, seconds: float) -> Iterator[Array | None]:
        """The row of each stretch of a recording, or None where nothing moves."""
        raise ValueError("a timeline needs features that count patches, such as TextureFeatures")

    def locate(self, source: VideoSource, explain: Explainer) -> PatchMaps:
        """The scores that a clip would get if all of it looked as each place does."""
        raise ValueError("locating needs features that count patches, such as TextureFeatures")


class PatchEncoder(Encoder):
    """An encoder whose rows come from sums over scored patches, which are kept in tables."""

    @property
    @abstractmethod
    def scorers(self) -> list[PatchScorer]:
        """One for each scale, finest first."""

    def encode_batch(self, batch: ClipBatch) -> Array:
        counts = batch.map(self.counts, "Scoring clips")
        batch.check()
        return np.array([self.row(counts.pop(i)) for i in list(counts)])

    @abstractmethod
    def shares(self, blocks: list[ScoredPatches]) -> Shares:
        """What the patches add to the clip's sums."""

    @abstractmethod
    def row(self, sums: Array) -> Array:
        """The row of one clip's sums, or a row for each of several."""

    def counts(self, source: VideoSource) -> Array:
        """The sums of one clip."""
        with closing(self.spec.patches(source, [each.scale for each in self.scorers])) as patches:
            return np.asarray(
                sum(summed(self.shares(each)) for each in self.scored(patches, source))
            )

    def scored(
        self, patches: Iterable[list[PatchBlock]], source: VideoSource
    ) -> Iterator[list[ScoredPatches]]:
        """Scores a pass over a clip. At its end, a clip on another pixel scale is refused."""
        level = 0.0
        for blocks in patches:
            level = max(level, blocks[0].peak)
            yield [s.score(b, source.threads) for s, b in zip(self.scorers, blocks, strict=True)]
        self.spec.check_scale(source.name, level)

    def describe(self) -> dict[str, Any]:
        textures, patches = self.scorers[0].textures.stack, self.scorers[0].patches
        return {"states": textures.n, "channels": textures.m, "patches": vars(patches)}


def summed(shares: Shares, among: list[Array] | None = None) -> Array:
    """The cells of all the tables in one vector. `among` picks some of each scale's patches."""
    chosen: Any = among or [slice(None)] * len(shares)
    pairs = zip(shares, chosen, strict=True)
    return np.concatenate(
        [(r[i].T @ c[i]).ravel() for scale, i in pairs for r, c in scale], dtype=float
    )
