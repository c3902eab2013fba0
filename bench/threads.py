"""Two threads beside one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from bench.sparse import L2, planted
from bench.timing import Row, race
from bench.workloads import clips, fit, patches, small_sets
from dtcore import elastic_net


def fit_each(sets: list[np.ndarray], n_jobs: int) -> list[float]:
    """A small mixture for each set, on Python's threads, as a classifier learns its clips."""
    with ThreadPoolExecutor(n_jobs) as pool:
        return list(pool.map(lambda Y: fit(Y, 4).history[-1], sets))


def rows(data: Path | None) -> Iterator[Row]:
    name, clip = next(iter(clips(data).items()))
    Y = patches(clip)
    jobs = {
        f"Score {name}": partial(fit(Y, 16).mixture.component_log_likelihood, Y),
        f"Fit K=16 to {name}": lambda n_jobs: fit(Y, 16, n_jobs=n_jobs).history,
        "Fit K=4 to each of 48 sets of 300 patches": partial(fit_each, small_sets(data, 48)),
        "Code 1,024 signals": partial(elastic_net, *planted(1024, 1024, 512, 35), 0.15, L2),
    }
    for work, job in jobs.items():
        two, one = partial(job, n_jobs=2), partial(job, n_jobs=1)
        np.testing.assert_array_equal(two(), one())
        yield Row(f"{work} on two threads", "one thread", *race(two, one), 1.8)
