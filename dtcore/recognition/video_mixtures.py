"""A small mixture for each video, learned alone: the first stage of all training."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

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


class Cache:
    """A folder of mixtures, each named by a hash of its video's content and of every setting."""

    def __init__(self, folder: str | os.PathLike[str], intake: Intake, recipe: Recipe) -> None:
        self._folder = Path(folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._settings = (dtcore.__version__, replace(intake, fps=None), recipe)

    def entry(self, source: Source) -> Path:
        # The rate is the video's own unless it is retimed, so most keys ignore the other clips.
        key = repr((self._settings, source.fps, source.digest()))
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:40]}.dtm"

    @staticmethod
    def read(entry: Path) -> VideoMixture | None:
        with suppress(OSError, ValueError):  # absent or damaged, so it is learned again
            return found if isinstance(found := load(entry), VideoMixture) else None
        return None

    def write(self, entry: Path, source: Source, result: VideoMixture) -> None:
        if self.entry(source) == entry:  # or else the file changed while it was being read
            save(result, entry)
