"""`fit_mixture` beside the NumPy baseline's, to the same likelihood.

The ratio of a whole fit includes a better algorithm: ours grows the mixture on samples and adds
momentum, while the baseline runs plain EM on all the patches after every split. The rows for one
iteration compare the same arithmetic.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np

from bench import numpy_baseline as baseline
from bench.timing import Row, race
from bench.workloads import (
    OTHER_CLIPS,
    baseline_iteration,
    clips,
    fit,
    patches,
    small_sets,
    time_major,
)
from dtcore import Mixture


def fitting_row(work: str, sets: list[np.ndarray], K: int, target: float) -> Row:
    """Means over the sets, and over three seeds of ours. The baseline takes no seed."""
    ours, peer, leads = [], [], []
    for Y in sets:
        Z, start = time_major(Y), perf_counter()
        reached = baseline.fit_mixture(Z, K, 10)[2][-1]
        peer.append(perf_counter() - start)
        for seed in range(3):
            start = perf_counter()
            history = fit(Y, K, random_state=seed).history
            ours.append(perf_counter() - start)
            leads.append(history[-1] - reached)
    if np.mean(leads) < -0.005:
        raise AssertionError(
            f"{work} ended {-np.mean(leads):.4f} nats per value below the baseline"
        )
    work += f" (nats per value: {np.mean(leads):+.4f}, worst {min(leads):+.4f})"
    return Row(work, "NumPy baseline's plain EM", np.mean(ours), np.mean(peer), target)


def iteration_rows(name: str, Y: np.ndarray) -> Iterator[Row]:
    """An E-step, an M-step and an E-step from the same mixture, on 8-bit and on float64 data."""
    grown, Z = fit(Y, 16, max_iter=0).mixture, time_major(Y)
    # We rescale the states of a start, which moves their floor, so both sides get it rescaled.
    start = Mixture.from_stack(grown.stack.regularized(baseline.FLOOR), grown.weights)
    peer = partial(baseline_iteration, Z, start)
    best = peer().max(axis=1)
    for data, precision in ((Y, "in float64"), (Y.astype(np.float64), "both in float64")):
        ours = partial(fit, data, 16, init=start, max_iter=1)
        scores = ours().mixture.component_log_likelihood(data)
        np.testing.assert_allclose(scores.max(axis=1), best, atol=1e-3 * Y[0].size)
        work = f"One EM iteration, K=16, on {data.dtype} patches of {name}"
        yield Row(work, f"NumPy baseline, {precision}", *race(ours, peer, 2), None)


def rows(data: Path | None) -> Iterator[Row]:
    sets = small_sets(data, 12)
    fit(sets[0], 1)  # loads the modules
    yield fitting_row("Fit K=4 to 300 patches", sets, 4, 15)
    videos = clips(data, OTHER_CLIPS)
    for name, clip in videos.items():
        yield fitting_row(f"Fit K=16 to {name}", [patches(clip)], 16, 30)
    name, clip = next(iter(videos.items()))
    yield from iteration_rows(name, patches(clip))
