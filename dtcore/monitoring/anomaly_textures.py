"""The textures of one scene: a mixture for each region, reduced to one by HEM."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dtcore.features.batch import RunOptions
from dtcore.lds.em import fit_mixture
from dtcore.lds.hem import reduce_mixture
from dtcore.lds.mixture import Mixture
from dtcore.monitoring.anomaly_cells import strength
from dtcore.monitoring.anomaly_settings import SETTINGS
from dtcore.monitoring.anomaly_view import SceneView
from dtcore.support.checks import Array
from dtcore.video.stream import FrameStream


class Sample(NamedTuple):
    """Patches drawn by the strength of their motion. Those with the least keys are the draw."""

    keys: Array
    patches: Array  # (N, frames, pixels)
    motion: Array
    places: Array  # (N, 4): clip, window, top row and left column

    def take(self, index: Array) -> "Sample":
        return Sample(*(part[index] for part in self))


def merged(samples: Sequence[Sample]) -> Sample:
    """One draw from all that `samples` were drawn from, in order of key."""
    joined = Sample(*map(np.concatenate, zip(*samples, strict=True)))
    return joined.take(np.argsort(joined.keys, kind="stable")[: SETTINGS.n_patches])


def sample_clip(view: SceneView, seed: int, clip: int, stream: FrameStream) -> tuple[Sample, int]:
    """A sample of one clip, drawn in constant memory, and the number of its windows."""
    rng, level = np.random.default_rng([seed, clip]), SETTINGS.strong_motion[1] ** 2
    samples, n_held, limit, n_windows = [], 0, np.inf, 0
    for _, _, window, motion in view.windows(stream):
        keys = rng.standard_exponential(len(motion)) / (strength(motion, level) + 1e-12)
        if len(kept := np.flatnonzero(keys < limit)):
            values = window.sequences.take(kept).frames(single=True)
            places = np.c_[np.tile((clip, n_windows), (len(kept), 1)), window.positions[kept, 1:]]
            patches = values.reshape(len(kept), view.patches.size[0], -1)
            samples.append(Sample(keys[kept], patches, motion[kept], places))
            n_held += len(kept)
        if n_held > 2 * SETTINGS.n_patches:
            samples, n_held = [merged(samples)], SETTINGS.n_patches
            limit = samples[0].keys[-1]
        n_windows += 1
    return merged(samples), n_windows


def _regions(corners: Array) -> list[Array]:
    """Indices that cut a sample into equal parts, so regions are small where much moves."""
    tops, lefts = corners.T
    ranks = np.argsort(np.argsort(tops, kind="stable"))
    bands = ranks * round(SETTINGS.n_regions**0.5) // len(tops)
    return np.array_split(np.lexsort((lefts, bands)), SETTINGS.n_regions)


def learn_textures(sample: Sample, options: RunOptions, rng: np.random.Generator) -> Mixture:
    """A few textures that stand for those of every region."""
    floor, n_states, n_frames = SETTINGS.variance_floor, SETTINGS.n_states, sample.patches.shape[1]
    run: dict[str, Any] = {"n_jobs": options.n_jobs, "random_state": rng, "progress": False}
    em: dict[str, Any] = run | {"tol": SETTINGS.tolerance, "floor": floor, "noise": "shared"}
    # A little noise gives EM something to fit where nothing moves at all.
    patches = sample.patches + rng.normal(0, floor**0.5, sample.patches.shape).astype(np.float32)

    regions = [patches[index] for index in _regions(sample.places[:, 2:])]
    base = [fit_mixture(Y, SETTINGS.n_region_textures, n_states, **em).mixture for Y in regions]
    return reduce_mixture(
        Mixture.pool(base),
        SETTINGS.n_textures,
        n_frames=n_frames,
        max_iter=SETTINGS.hem_steps,
        **run,
    ).mixture
