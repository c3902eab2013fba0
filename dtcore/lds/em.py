"""Learning textures and mixtures from sequences."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from dtcore.lds.em_settings import EM_SETTINGS
from dtcore.lds.em_solver import EMSolver, Fit, checked_floor, component_counts, initial_model
from dtcore.lds.least_squares import least_squares
from dtcore.lds.mixture import Mixture, as_mixture
from dtcore.lds.sequences import SequencesLike, as_sequences
from dtcore.lds.texture import DynamicTexture
from dtcore.lds.training_set import MixtureParams, TrainingSet
from dtcore.support.checks import Array, Seed, as_generator, check_choice, check_int
from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas, thread_count


def fit_mixture(
    Y: SequencesLike,
    n_components: int | Iterable[int],
    n_states: int = 10,
    init: Mixture | None = None,
    max_iter: int = 100,
    tol: float = 3e-4,
    floor: float | None = None,
    *,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool | None = None,
) -> Fit:
    """Fits a mixture of dynamic textures to sequences by EM.

    Args:
        Y: (N, T, m), one (T, m) sequence, or a list of (T_i, m).
        n_components: A number, or a range from which BIC picks.
        n_states: States in each component. With `init`, its own number is kept.
        init: A mixture to continue from. It is split if it has too few components.
        max_iter: The most iterations once all the components exist.
        tol: Stop when a full pass gains fewer nats per value than this.
        floor: The least variance of r, Q and S, in the data's units. By default, a millionth of
            the variance of the change from one frame to the next.
    """
    Y, rng = as_sequences(Y), as_generator(random_state)
    counts = component_counts(n_components, len(Y), "sequences")
    n_states = check_int(n_states, "n_states") if init is None else as_mixture(init).stack.n
    floor = checked_floor(floor)
    with serial_blas, progress_bar("EM", None, progress) as advance:
        if init is None or floor is None:
            count = max(int(EM_SETTINGS.start_frames / Y.lengths.mean()), 32)
            few = Y if count >= len(Y) else Y.take(_golden_ratio_indices(len(Y), count))
            stack, floor = least_squares(few, n_states, floor, rng)
        data = replace(TrainingSet.of_sequences(Y, thread_count(n_jobs)), floor=floor)
        start = (
            MixtureParams(stack, np.ones(1))
            if init is None
            else initial_model(init, counts[0], data)
        )
        return EMSolver(data, max_iter, tol, rng, advance).best_fit(counts, start)


def fit_texture(
    Y: SequencesLike,
    n_states: int = 10,
    method: str = "em",
    *,
    max_iter: int = 100,
    tol: float = 1e-5,
    floor: float | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool | None = None,
) -> DynamicTexture:
    """Fits one dynamic texture to all the sequences. The options are those of `fit_mixture`.

    `method="svd"` stops at EM's starting point: principal components, then regression.
    """
    check_choice(method, "method", ("em", "svd"))
    if method == "em":
        options: Any = {"n_jobs": n_jobs, "random_state": random_state, "progress": progress}
        fit = fit_mixture(Y, 1, n_states, None, max_iter, tol, floor, **options)
        return fit.mixture.components[0]
    floor = checked_floor(floor)
    n_states, rng = check_int(n_states, "n_states"), as_generator(random_state)
    with serial_blas:
        return DynamicTexture.from_stack(least_squares(as_sequences(Y), n_states, floor, rng)[0])


def _golden_ratio_indices(total: int, count: int) -> Array:
    """About `count` well-spread indices. A fixed stride could alias with a period in the data."""
    return np.unique((np.arange(count) * 0.6180339887 % 1 * total).astype(int))
