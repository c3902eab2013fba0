"""A small mixture for each clip, learned alone: the first stage of all training."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from dtcore.features.batch import ClipBatch
from dtcore.features.cache import Cache, ClipModel
from dtcore.features.reading import ReadSpec, read_headers
from dtcore.lds.em import fit_mixture
from dtcore.lds.mixture import Mixture
from dtcore.support.checks import Array, Seed, as_generator
from dtcore.video.patches import PatchExtractor, patch_blocks
from dtcore.video.source import VideoSource
from dtcore.video.stream import FrameStream


@dataclass(frozen=True)
class ClipModelConfig:
    """Everything besides the frames that a clip's mixture depends on.

    Attributes
    ----------
    n_patches
        The size of the sample that a clip is learned from.
    floor
        The least variance, as a share of the patches' temporal variance.
    tolerance
        Looser than EM's own, since HEM goes on from here.
    """

    patches: PatchExtractor
    n_components: int
    n_states: int
    seed: int
    n_patches: int
    floor: float = 1e-3
    tolerance: float = 3e-3

    @classmethod
    def of(cls, patches: PatchExtractor, n_components: int, n_states: int, seed: Seed) -> Self:
        """With a sample of about 1,000 frames for each component."""
        if isinstance(seed, np.random.Generator | np.random.RandomState):
            seed = int(as_generator(seed).integers(2**31))
        n_patches = max(n_components * max(1000 // patches.size[0], 50), 300)
        # Without a seed, reruns can still share the cache.
        return cls(patches, n_components, n_states, int(seed or 0), n_patches)

    def learn(self, stream: FrameStream) -> ClipModel:
        rng = np.random.default_rng(self.seed)
        Y, peak = sample_patches(self.patches, stream, self.n_patches, rng)
        fit = fit_mixture(
            Y,
            min(self.n_components, len(Y)),
            self.n_states,
            tol=self.tolerance,
            floor=self.floor * float(Y.var(axis=1).mean()) or None,
            noise="shared",
            n_jobs=stream.threads,
            random_state=rng,
            progress=False,
        )
        return ClipModel(fit.mixture, peak)


def sample_patches(
    patches: PatchExtractor, stream: FrameStream, count: int, rng: np.random.Generator
) -> tuple[Array, float]:
    """Up to `count` patches drawn evenly from the whole video in one pass, and the video's peak."""
    keys, kept, peak = np.empty(0), None, 0.0
    for block in patch_blocks(patches, stream):
        n_old, Y = len(keys), block.sequences
        keys = np.concatenate([keys, rng.random(len(Y))])
        best = np.sort(np.argsort(keys)[:count])
        new = Y.take(best[best >= n_old] - n_old).frames(single=True)
        new = new.reshape(-1, patches.size[0], Y.m)
        kept = new if kept is None else np.concatenate([kept[best[best < n_old]], new])
        keys, peak = keys[best], max(peak, block.peak)
    assert kept is not None
    return kept, peak


def learn_clips(
    batch: ClipBatch, config: ClipModelConfig, spec: ReadSpec | None = None
) -> tuple[ReadSpec, dict[int, Mixture]]:
    """Each good clip's mixture, and how clips are read: by `spec`, or else as suits these."""
    reader = batch.options.reader or (spec.reader if spec else None)
    headers = read_headers(batch, reader) if spec is None or batch.options.cache else {}
    spec = spec or ReadSpec.suiting(headers, reader, config.patches.max_side)
    if batch.will_raise:  # skip the long work, but name the short and the still clips too
        batch.map(partial(_find_a_patch, spec, config.patches), "Checking clips")
    batch.check()

    cache = Cache(batch, spec, config, headers)
    models = cache.read()
    missing = [i for i in batch.good if i not in models]
    learn = partial(_learn, spec, config)
    models |= batch.map(learn, "Learning clips", among=missing, on_result=cache.write)
    if models:
        spec = spec.on_scale_of(batch, {i: model.peak for i, model in models.items()})
    batch.check()
    return spec, {i: models[i].mixture for i in batch.good}


def _learn(spec: ReadSpec, config: ClipModelConfig, source: VideoSource) -> ClipModel:
    with spec.open(source) as stream:
        return config.learn(stream)


def _find_a_patch(spec: ReadSpec, patches: PatchExtractor, source: VideoSource) -> None:
    with spec.open(source) as stream:
        any(len(block.positions) for block in patch_blocks(patches, stream))
