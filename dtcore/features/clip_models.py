"""A small mixture for each clip, learned alone: the first stage of all training."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from dtcore._native import patches_core
from dtcore.features.batch import ClipBatch
from dtcore.features.cache import Cache, ClipModel
from dtcore.features.reading import ReadSpec, read_headers
from dtcore.lds.em import fit_mixture
from dtcore.lds.mixture import Mixture
from dtcore.lds.training_set import MixtureParams
from dtcore.support.checks import Array, Seed, as_generator
from dtcore.video.patch_block import PatchBlock
from dtcore.video.patches import PatchBudget, PatchExtractor, Scale, patch_blocks
from dtcore.video.reader import VideoReader
from dtcore.video.source import VideoSource


@dataclass(frozen=True)
class ClipModelConfig:
    """Everything besides the frames that a clip's mixture at one scale depends on.

    Attributes
    ----------
    n_patches
        The size of the sample that a clip is learned from.
    budget
        Which patches that sample is drawn from. By default all that move.
    floor
        The least variance, as a share of the patches' temporal variance.
    tolerance, max_iter
        Looser than EM's own, since HEM goes on from here.
    """

    patches: PatchExtractor
    n_components: int
    n_states: int
    seed: int
    n_patches: int
    budget: PatchBudget | None = None
    floor: float = 1e-3
    tolerance: float = 3e-3
    max_iter: int = 100

    @classmethod
    def of(cls, patches: PatchExtractor, n_components: int, n_states: int, seed: Seed) -> Self:
        """With a sample of about 1,000 frames for each component."""
        if isinstance(seed, np.random.Generator | np.random.RandomState):
            seed = int(as_generator(seed).integers(2**31))
        n_patches = max(n_components * max(1000 // patches.size[0], 50), 300)
        # Without a seed, reruns can still share the cache.
        return cls(patches, n_components, n_states, int(seed or 0), n_patches)

    @property
    def scale(self) -> Scale:
        return Scale(self.patches, self.budget)

    def fit(self, Y: Array, rng: np.random.Generator, threads: int) -> MixtureParams:
        """The mixture of a sample of patches, (N, T, m)."""
        floor = self.floor * float(Y.var(axis=1).mean())
        found = fit_mixture(
            Y,
            min(self.n_components, len(Y)),
            self.n_states,
            max_iter=self.max_iter,
            noise="shared",
            tol=self.tolerance,
            floor=floor or None,
            n_jobs=threads,
            random_state=rng,
            progress=False,
        ).mixture
        return MixtureParams(found.stack, found.weights)


class PatchSample:
    """Up to `n_patches` patches, drawn evenly from blocks that are given one after another."""

    def __init__(self, config: ClipModelConfig) -> None:
        self._config, self._rng = config, np.random.default_rng(config.seed)
        self._kept = patches_core.PatchSample(config.n_patches)

    def add(self, block: PatchBlock) -> None:
        self._kept.add(block.pixels, block.gains, block.cut.center, self._rng.random(len(block)))

    @property
    def patches(self) -> Array:
        """Their normalised values, (N, T, m)."""
        return self._kept.patches()

    def fit(self, threads: int) -> MixtureParams | None:
        return self._config.fit(Y, self._rng, threads) if len(Y := self.patches) else None


def learn_clip(
    configs: Sequence[ClipModelConfig], patches: Iterable[list[PatchBlock]], threads: int
) -> ClipModel:
    """A mixture for each scale, in one pass and in constant memory."""
    samples, peak = list(map(PatchSample, configs)), 0.0
    for blocks in patches:
        peak = max(peak, blocks[0].peak)
        for sample, block in zip(samples, blocks, strict=True):
            sample.add(block)
    return ClipModel([sample.fit(threads) for sample in samples], peak)


def learn_clips(
    batch: ClipBatch, configs: Sequence[ClipModelConfig], spec: ReadSpec | None = None
) -> tuple[ReadSpec, list[dict[int, Mixture]]]:
    """How clips are read, and for each scale the mixtures of the good clips that move at it.

    They are read by `spec`, or else as suits them.
    """
    patches, is_training = configs[0].patches, spec is None
    reader = batch.options.reader or (spec.reader if spec else None)
    # Grey patches cost no more from colour frames, so files are then read in whatever they hold.
    opener = reader or VideoReader()
    opener = replace(opener, gray=None) if patches.gray and opener.gray == "auto" else opener
    headers = read_headers(batch, opener) if is_training or batch.options.cache else {}
    spec = spec or replace(
        ReadSpec.suiting(headers, reader, patches.max_side).at_a_round_rate(headers),
        trim_bars=True,
        quick_color=patches.gray,
    )
    if batch.will_raise:  # skip the long work, but name the short and the still clips too
        batch.map(partial(_find_a_patch, spec, configs[0].scale), "Checking clips")
    batch.check()

    cache = Cache(batch, spec, configs, headers)
    models = cache.read()
    missing = [i for i in batch.good if i not in models]
    learn = partial(_learn, spec, configs)
    models |= batch.map(learn, "Learning clips", among=missing, on_result=cache.write)
    depends_on_scale = patches.normalize != "contrast" or bool(patches.min_motion)
    if models and (spec.peak or (is_training and depends_on_scale)):
        spec = spec.on_scale_of(batch, {i: model.peak for i, model in models.items()})
    batch.check()
    return spec, [
        {i: Mixture.from_stack(*own) for i in batch.good if (own := models[i].mixtures[scale])}
        for scale in range(len(configs))
    ]


def _learn(spec: ReadSpec, configs: Sequence[ClipModelConfig], source: VideoSource) -> ClipModel:
    with closing(spec.patches(source, [config.scale for config in configs])) as patches:
        return learn_clip(configs, patches, source.threads)


def _find_a_patch(spec: ReadSpec, scale: Scale, source: VideoSource) -> None:
    with spec.open(source) as stream:
        any(len(block) for (block,) in patch_blocks([scale], stream))
