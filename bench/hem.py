"""One HEM iteration beside the NumPy baseline's."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from bench import numpy_baseline as baseline
from bench.timing import Row, race
from bench.workloads import fit, small_sets, theirs
from dtcore import Mixture, reduce_mixture


def rows(data: Path | None) -> Iterator[Row]:
    base = Mixture.pool(fit(Y, 4).mixture for Y in small_sets(data, 156))
    # So many virtual sequences make the assignments hard, as the baseline's are.
    reduce = partial(reduce_mixture, base, 64, n_virtual=1e12, floor=baseline.FLOOR, n_jobs=1)
    start = reduce(random_state=0).mixture
    ours = partial(reduce, init=start, max_iter=1)
    sources = baseline.Sources(theirs(base), 20)
    peer = partial(baseline.hem_step, sources, base.weights, theirs(start))
    found, expected = ours().mixture, peer()
    for name, values in found.stack._asdict().items():
        for value, texture in zip(values, expected, strict=True):
            wanted = getattr(texture, name)
            np.testing.assert_allclose(value, wanted, 0, 1e-6 * np.abs(wanted).max(), err_msg=name)
    labels = baseline.expected_scores(sources, theirs(start)).argmax(axis=1)
    np.testing.assert_allclose(found.weights, np.bincount(labels, base.weights), err_msg="weights")
    work = "One HEM iteration and a last E-step, 624 to 64 models"
    yield Row(work, "NumPy baseline", *race(ours, peer, 3), 6)
