"""A small mixture for each video, learned alone: the first stage of all training."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

import dtcore
from dtcore.lds.em import fit_mixture
from dtcore.lds.mixture import Mixture
from dtcore.recognition.intake import Intake
from dtcore.storage import load, save, storable
from dtcore.support.checks import Array
from dtcore.video.patches import PatchExtractor
from dtcore.video.source import Source

_FRAMES_PER_COMPONENT = 1000  # in the sample of patches that a video is learned from
_FLOOR = 1e-3  # of the patches' temporal variance
_TOLERANCE = 3e-3  # looser than EM's own, since HEM goes on from here


@storable
@dataclass(frozen=True)
class VideoMixture:
    mixture: Mixture
    peak: float  # the video's brightest value, with white at 1


@storable
@dataclass(frozen=True)
class Recipe:
    """Everything besides the frames that a video's mixture depends on."""

    patches: PatchExtractor
    n_components: int
    n_states: int
    seed: int

    def learn(self, source: Source, threads: int) -> VideoMixture:
        rng = np.random.default_rng(self.seed)
        count = self.n_components * max(_FRAMES_PER_COMPONENT // self.patches.size[0], 50)
        Y, peak = sample_patches(self.patches, source, max(count, 300), rng)
        fit = fit_mixture(
            Y,
            min(self.n_components, len(Y)),
            self.n_states,
            tol=_TOLERANCE,
            floor=_FLOOR * float(Y.var(axis=1).mean()) or None,
            n_jobs=threads,
            random_state=rng,
            progress=False,
        )
        return VideoMixture(fit.mixture, peak)


def sample_patches(
    patches: PatchExtractor, source: Source, count: int, rng: np.random.Generator
) -> tuple[Array, float]:
    """Up to `count` patches drawn evenly from the whole video in one pass, and the video's peak."""
    keys, kept, peak = np.empty(0), None, 0.0
    for block in patches.blocks(source):
        n_old, Y = len(keys), block.sequences
        keys = np.concatenate([keys, rng.random(len(Y))])
        best = np.sort(np.argsort(keys)[:count])
        new = Y.take(best[best >= n_old] - n_old).frames(single=True)
        new = new.reshape(-1, patches.size[0], Y.m)
        kept = new if kept is None else np.concatenate([kept[best[best < n_old]], new])
        keys, peak = keys[best], max(peak, block.peak)
    assert kept is not None
    return kept, peak


class Entry(NamedTuple):
    """Where one video's mixture is kept."""

    path: Path
    source: Source
    digest: str

    def read(self) -> VideoMixture:
        if not isinstance(found := load(self.path), VideoMixture):
            raise ValueError(f"{self.path} is not a video's mixture")
        return found

    def write(self, result: VideoMixture) -> None:
        if self.source.digest() == self.digest:  # or else it changed while it was being read
            save(result, self.path)


class Cache:
    """A folder of mixtures, each named by a hash of its video's content and of every setting."""

    def __init__(self, folder: str | os.PathLike[str], intake: Intake, recipe: Recipe) -> None:
        self._folder = Path(folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._settings = (dtcore.__version__, intake.reader, intake.color, recipe)

    def entry(self, source: Source) -> Entry:
        # The rate is the video's own unless it is retimed, so most keys ignore the other clips.
        digest = source.digest()
        key = hashlib.sha256(repr((self._settings, source.fps, digest)).encode()).hexdigest()
        return Entry(self._folder / f"{key[:40]}.dtm", source, digest)
