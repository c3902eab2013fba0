"""What a fitted estimator needs of its features, whatever kind they are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dtcore.features.batch import ClipBatch
from dtcore.features.maps import PatchMaps
from dtcore.features.reading import ReadSpec
from dtcore.features.scoring import PatchScorer, ScoredPatches, scored_blocks
from dtcore.support.checks import Array
from dtcore.video.source import VideoSource
from dtcore.video.stream import FrameStream

#: Given a clip's row, a head's scores (outputs,) and each column's term in them (columns, outputs).
Explainer: TypeAlias = Callable[[Array], tuple[Array, Array]]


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
    """An encoder that reduces the stream of scored patches."""

    @property
    @abstractmethod
    def scorers(self) -> list[PatchScorer]:
        """One for each scale, finest first."""

    @abstractmethod
    def encode(self, source: VideoSource) -> Array:
        """The row of one clip."""

    def encode_batch(self, batch: ClipBatch) -> Array:
        rows = batch.map(self.encode, "Scoring clips")
        batch.check()
        return np.array(list(rows.values()))

    def blocks(self, stream: FrameStream) -> Iterator[list[ScoredPatches]]:
        level = 0.0
        for blocks in scored_blocks(self.scorers, stream):
            level = max(level, blocks[0].patches.peak)
            yield blocks
        self.spec.check_scale(stream.name, level)

    def describe(self) -> dict[str, Any]:
        textures, patches = self.scorers[0].textures.stack, self.scorers[0].patches
        return {"states": textures.n, "channels": textures.m, "patches": vars(patches)}
