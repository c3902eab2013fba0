"""What a fitted estimator needs of its features, whatever kind they are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from dtcore.features.batch import ClipBatch
from dtcore.features.maps import PatchMaps
from dtcore.features.reading import ReadSpec
from dtcore.features.scoring import PatchScorer, ScoredPatches
from dtcore.support.checks import Array
from dtcore.video.source import VideoSource
from dtcore.video.stream import FrameStream

#: Given a clip's row, a head's scores (outputs,) and each column's term in them (columns, outputs).
Explainer: TypeAlias = Callable[[Array], tuple[Array, Array]]


class Encoder(ABC):
    """Turns each clip into a row of numbers. It is plain data, and holds no run-time option."""

    spec: ReadSpec

    @abstractmethod
    def encode_batch(self, batch: ClipBatch) -> Array:
        """The rows of the clips that turn out to be good."""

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

    scorer: PatchScorer

    @abstractmethod
    def encode(self, source: VideoSource) -> Array:
        """The row of one clip."""

    def encode_batch(self, batch: ClipBatch) -> Array:
        rows = batch.map(self.encode, "Scoring clips")
        batch.check()
        return np.array(list(rows.values()))

    def blocks(self, stream: FrameStream) -> Iterator[ScoredPatches]:
        peak = 0.0
        for block in self.scorer.blocks(stream):
            peak = max(peak, block.patches.peak)
            yield block
        self.spec.check_scale(stream.name, peak)

    def describe(self) -> dict[str, Any]:
        textures = self.scorer.textures.stack
        return {"states": textures.n, "channels": textures.m, "patches": vars(self.scorer.patches)}
