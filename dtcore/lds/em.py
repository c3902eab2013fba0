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
    """Fit a mixture of dynamic textures to sequences by EM.

    Parameters
    ----------
    Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
        N sequences of T frames and m channels, one sequence, or sequences of any lengths.
    n_components : int or iterable of int
        The number of components, or several numbers from which BIC picks.
    n_states : int, default=10
        The states in each component. With `init`, its own number is kept.
    init : Mixture or None, default=None
        A mixture to continue from, which is split if it has too few components. By default the fit
        grows from one texture, found by principal components and regression.
    max_iter : int, default=100
        The most iterations once all the components exist.
    tol : float, default=3e-4
        Stop when a full pass gains fewer nats per value than this. 0 runs every iteration.
    floor : float or None, default=None
        The least variance of r, Q and S, in squared data units. By default, a millionth of the
        variance of the change from one frame to the next.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.
    random_state : int, Generator, RandomState or None, default=None
        The seed. Pass an int for the same result on every call.
    progress : bool or None, default=None
        Whether to show a progress bar. By default it is shown on a terminal only.

    Returns
    -------
    Fit
        The mixture, each sequence's component, and how the fit went.

    Examples
    --------
    >>> import numpy as np
    >>> from dtcore import fit_mixture
    >>> Y = np.random.default_rng(0).normal(size=(40, 30, 3))
    >>> Y[20:] = Y[20:].cumsum(axis=1)  # half are white noise, and half random walks
    >>> fit = fit_mixture(Y, 2, n_states=3, random_state=0)
    >>> np.bincount(fit.labels).tolist()
    [20, 20]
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
    """Fit one dynamic texture to one or more sequences.

    Parameters
    ----------
    Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
        N sequences of T frames and m channels, one sequence, or sequences of any lengths.
    n_states : int, default=10
        The dimension of the hidden state.
    method : {"em", "svd"}, default="em"
        "svd" is principal components, then regression. "em" continues from there by EM.
    max_iter : int, default=100
        The most iterations of EM.
    tol : float, default=1e-5
        Stop when an iteration gains fewer nats per value than this. 0 runs every iteration.
    floor : float or None, default=None
        The least variance of r, Q and S, in squared data units. By default, a millionth of the
        variance of the change from one frame to the next.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.
    random_state : int, Generator, RandomState or None, default=None
        The seed. Pass an int for the same result on every call.
    progress : bool or None, default=None
        Whether to show a progress bar. By default it is shown on a terminal only.

    Returns
    -------
    DynamicTexture
        The fitted model, in the data's units.

    Examples
    --------
    >>> import numpy as np
    >>> from dtcore import fit_texture
    >>> Y = np.random.default_rng(0).normal(size=(200, 5)).cumsum(axis=0)
    >>> fit_texture(Y, n_states=3, random_state=0)
    DynamicTexture(n_states=3, n_channels=5)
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
