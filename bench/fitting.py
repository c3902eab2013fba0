"""`fit_mixture` beside the NumPy baseline's, to the same likelihood."""

from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import numpy as np

from bench import numpy_baseline as baseline
from bench.timing import Row
from bench.workloads import clips, fit, patches, small_sets, time_major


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
    return Row(work, "NumPy baseline", np.mean(ours), np.mean(peer), target)


def rows(data: Path | None) -> Iterator[Row]:
    sets = small_sets(data, 12)
    fit(sets[0], 1)  # loads the modules
    yield fitting_row("Fit K=4 to 300 patches", sets, 4, 15)
    for name, clip in clips(data).items():
        yield fitting_row(f"Fit K=16 to {name}", [patches(clip)], 16, 25)
