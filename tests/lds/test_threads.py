import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from lds_oracles import random_texture

from dtcore import Mixture, fit_mixture, reduce_mixture
from dtcore._native import lds_core
from dtcore.lds.em_solver import EMSolver
from dtcore.lds.sequences import as_sequences
from dtcore.lds.training_set import MixtureParams, TrainingSet, UpdateRules

RNG = np.random.default_rng(0)
BASE = Mixture([random_texture(RNG, 6, 20) for _ in range(60)])
Y = BASE.sample(20, 1500, RNG)
RAGGED = [y[: 3 + i % 17].astype(np.float32) for i, y in enumerate(Y)]


def fields(fit):
    return [*fit.mixture.stack, fit.labels, fit.history]


JOBS = {
    "score": lambda **jobs: [BASE.component_log_likelihood(RAGGED, **jobs)],
    "smooth": lambda **jobs: [BASE.components[0].smooth(Y, **jobs).means],
    "EM": lambda **jobs: fields(fit_mixture(Y, 3, 4, max_iter=3, random_state=0, **jobs)),
    "ragged EM": lambda **jobs: fields(fit_mixture(RAGGED, 13, 3, None, 4, random_state=0, **jobs)),
    "HEM": lambda **jobs: fields(reduce_mixture(BASE, 12, max_iter=4, random_state=0, **jobs)),
}


@pytest.mark.parametrize("name", JOBS)
def test_results_do_not_depend_on_threads(name):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda n_jobs: JOBS[name](n_jobs=n_jobs), (1, 2, 5))
    for other in others:
        np.testing.assert_equal(other, first)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_threads_work_after_fork():
    before = BASE.log_likelihood(Y, n_jobs=3)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_equal(BASE.log_likelihood(Y, n_jobs=3), before),
        daemon=True,
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_the_gil_is_released_and_ctrl_c_stops_the_work(n_jobs):
    """The signal comes from a thread that can run only while the core does, for many minutes."""
    endless = as_sequences(np.broadcast_to(np.uint8(1), (100_000, 4000, 20)))
    plans = lds_core.Plans(BASE.stack, [4000], 1)
    go, interval = threading.Event(), sys.getswitchinterval()
    sender = threading.Thread(target=lambda: go.wait() and signal.raise_signal(signal.SIGINT))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setswitchinterval(1000)
    try:
        sender.start()
        with pytest.raises(KeyboardInterrupt):
            go.set()
            plans.score(endless, None, False, n_jobs)
    finally:
        sys.setswitchinterval(interval)
        signal.signal(signal.SIGINT, handler)
        sender.join()
    assert np.isfinite(BASE.log_likelihood(Y[:5], n_jobs=n_jobs)).all()


def test_ctrl_c_stops_a_fit_of_many_short_iterations():
    """Such a fit is one long call of the core, in which no single step is long enough to poll."""

    def interrupt():
        signal.raise_signal(signal.SIGINT)

    data = replace(TrainingSet.of_sequences(as_sequences(Y[:20]), 1), rules=UpdateRules(1e-6))
    solver = EMSolver(data, 10**9, 0, RNG, interrupt)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            solver.converge(MixtureParams(BASE.stack.take([0]), np.ones(1)), 1)
    finally:
        signal.signal(signal.SIGINT, handler)
