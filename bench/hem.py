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
    peer = partial(
        baseline.hem_step, baseline.Sources(theirs(base), 20), base.weights, theirs(start)
    )
    np.testing.assert_allclose(ours().mixture.stack.r, [d.r for d in peer()], rtol=1e-6)
    work = "One HEM iteration and a last E-step, 624 to 64 models"
    yield Row(work, "NumPy baseline", *race(ours, peer, 3), 6)
