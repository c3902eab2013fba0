"""Two threads beside one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench.sparse import L2, planted
from bench.timing import Row, race
from bench.workloads import clips, fit, patches
from dtcore import elastic_net


def rows(data: Path | None) -> Iterator[Row]:
    name, clip = next(iter(clips(data).items()))
    Y = patches(clip)
    jobs = {
        f"Score {name}": partial(fit(Y, 16).mixture.component_log_likelihood, Y),
        f"Fit K=16 to {name}": lambda n_jobs: fit(Y, 16, n_jobs=n_jobs).history,
        "Code 1,024 signals": partial(elastic_net, *planted(1024, 1024, 512, 35), 0.15, L2),
    }
    for work, job in jobs.items():
        two, one = partial(job, n_jobs=2), partial(job, n_jobs=1)
        np.testing.assert_array_equal(two(), one())
        yield Row(f"{work} on two threads", "one thread", *race(two, one), 1.8)
