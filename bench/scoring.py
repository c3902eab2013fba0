"""Scoring patches under 16 models, beside the NumPy baseline.

The baseline always works in float64. We score 8-bit patches in float32 where that stays within
1e-3 nats per value, so each such row is followed by a like-for-like one, with both in float64.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench import numpy_baseline as baseline
from bench.timing import Row, race
from bench.workloads import clips, fit, patches, theirs, time_major
from dtcore import Mixture


def scoring_row(name: str, mixture: Mixture, Y: np.ndarray, target: float) -> Row:
    def ours() -> np.ndarray:  # a new mixture each time, so that both sides plan their filters
        return Mixture.from_stack(mixture.stack).component_log_likelihood(Y, n_jobs=1)

    peer = partial(baseline.scores, theirs(mixture), time_major(Y))
    per_value = 1e-3 if Y.dtype == np.uint8 else 1e-8
    np.testing.assert_allclose(ours(), peer(), rtol=1e-8, atol=per_value * Y[0].size)
    (N, T, m), n = Y.shape, mixture.stack.n
    work = f"Score {N:,} {Y.dtype} patches of {name}, m={m}, T={T}, n={n}"
    precision = "in float64" if Y.dtype == np.uint8 else "both in float64"
    return Row(work, f"NumPy baseline, {precision}", *race(ours, peer, 3), target)


def rows(data: Path | None) -> Iterator[Row]:
    for name, clip in clips(data).items():
        Y = patches(clip)
        mixture = fit(Y, 16).mixture
        yield scoring_row(name, mixture, Y, 12)
        yield scoring_row(name, mixture, Y.astype(np.float64), 8)
    name, clip = next(iter(clips(data).items()))
    clip = np.concatenate([clip, clip[-2::-1]])  # forth and back, to hold 75 frames
    for n, side, T in ((4, 5, 10), (4, 9, 75), (7, 9, 10), (13, 5, 75), (20, 5, 10), (20, 9, 75)):
        Y = patches(clip[: 5 * T], side, T, (T, 4, 4))
        yield scoring_row(name, fit(Y[::3], 16, n).mixture, Y, 10)
