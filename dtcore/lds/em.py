"""Learning textures and mixtures from sequences."""

import warnings
from collections.abc import Iterable

from dtcore.lds.em_solver import Fit, component_counts
from dtcore.lds.fitter import Fitter
from dtcore.lds.mixture import Mixture, as_mixture
from dtcore.lds.sequences import SequencesLike, as_sequences
from dtcore.lds.texture import DynamicTexture
from dtcore.support.checks import Seed, as_generator, check_choice
from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas, thread_count


def fit_mixture(
    Y: SequencesLike,
    n_components: int | Iterable[int],
    n_states: int | None = None,
    init: Mixture | None = None,
    max_iter: int | None = None,
    tol: float = 3e-4,
    floor: float | None = None,
    *,
    noise: str | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool | None = None,
) -> Fit:
    """Fit a mixture of dynamic textures to sequences by EM.

    Parameters
    ----------
    Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
        N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        A pandas table is one sequence. NaN or a masked value is missing.
    n_components : int or iterable of int
        The number of components, or several numbers from which BIC picks.
    n_states : int or None, default=None
        The states in each component. By default, the number that best predicts held-out frames.
        With `init`, its own number is kept, and by default its kind of noise.
    init : Mixture or None, default=None
        A mixture to continue from, which is split if it has too few components. By default the fit
        grows from one texture, found by subspace identification, or for video by principal
        components.
    max_iter : int or None, default=None
        The most iterations once all the components exist. By default 1,000, or 100 for video.
    tol : float, default=3e-4
        Stop when iterations gain fewer nats per value than this. 0 runs every iteration.
    floor : float or None, default=None
        The least variance of r, Q and S, in squared data units. By default, a millionth of the
        variance of the change from one frame to the next, for each channel if it has its own r.
    noise : {"channel", "shared"} or None, default=None
        "channel" gives each channel its own noise variance, so that units do not matter. "shared"
        is the papers' R = r I. By default it is shared for video and for one channel.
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
    init = None if init is None else as_mixture(init)
    Y = as_sequences(Y, names=init.channel_names if init else None)
    counts = component_counts(n_components, len(Y), "sequences")
    threads = thread_count(n_jobs)
    with serial_blas, progress_bar("EM", None, progress) as advance:
        fitter = Fitter(Y, noise, init, floor, threads, as_generator(random_state), advance)
        return fitter.by_em(counts, n_states, max_iter, tol)


def fit_texture(
    Y: SequencesLike,
    n_states: int | None = None,
    method: str = "em",
    *,
    max_iter: int | None = None,
    tol: float = 1e-5,
    floor: float | None = None,
    noise: str | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool | None = None,
) -> DynamicTexture:
    """Fit one dynamic texture to one or more sequences.

    Parameters
    ----------
    Y : array-like of shape (N, T, m) or (T, m), or list of (T_i, m) arrays
        N sequences of T frames and m channels, one sequence, or sequences of any lengths.
        A pandas table is one sequence. NaN or a masked value is missing.
    n_states : int or None, default=None
        The dimension of the hidden state. By default, the one that best predicts held-out frames.
    method : {"em", "svd"}, default="em"
        "svd" is principal components, then regression; with noise for each channel, of channels
        scaled to unit variance. It suits very many channels. "em" maximises the likelihood.
    max_iter : int or None, default=None
        The most iterations of EM. By default 1,000, or 100 for video.
    tol : float, default=1e-5
        Stop when iterations gain fewer nats per value than this. 0 runs every iteration.
    floor : float or None, default=None
        The least variance of r, Q and S, in squared data units. By default, a millionth of the
        variance of the change from one frame to the next, for each channel if it has its own r.
    noise : {"channel", "shared"} or None, default=None
        "channel" gives each channel its own noise variance, so that units do not matter. "shared"
        is the papers' R = r I. By default it is shared for video and for one channel.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.
    random_state : int, Generator, RandomState or None, default=None
        The seed. Pass an int for the same result on every call.
    progress : bool or None, default=None
        Whether to show a progress bar. By default it is shown on a terminal only.

    Returns
    -------
    DynamicTexture
        The fitted model, in the data's units. Its `tried` shows how its size was chosen.

    Warns
    -----
    RuntimeWarning
        If EM was still gaining when its iterations ran out. Raise `max_iter` or `tol`.

    Examples
    --------
    >>> import numpy as np
    >>> from dtcore import fit_texture
    >>> Y = np.random.default_rng(0).normal(size=(200, 5)).cumsum(axis=0)
    >>> fit_texture(Y, n_states=3, random_state=0)
    DynamicTexture(n_states=3, n_channels=5)
    """
    check_choice(method, "method", ("em", "svd"))
    Y, rng = as_sequences(Y), as_generator(random_state)
    # An SVD fit of a given size uses one thread, and counting the cores can outlast a small one.
    is_serial = method == "svd" and n_states is not None and n_jobs is None
    threads = 1 if is_serial else thread_count(n_jobs)
    with serial_blas, progress_bar("EM", None, method == "em" and progress) as advance:
        fitter = Fitter(Y, noise, None, floor, threads, rng, advance)
        if method == "svd":
            stack, tried = fitter.without_em(n_states)
            return DynamicTexture.from_stack(stack, Y.names, tried)
        fit = fitter.by_em([1], n_states, max_iter, tol)
    if not fit.converged and tol > 0 and len(fit.history) > 1:
        # Callers that set no limit, such as `VideoTexture`, may offer their users none to raise.
        advice = "" if max_iter is None else "; raise max_iter or tol"
        warnings.warn(
            f"EM ran out of iterations after {len(fit.history) - 1}, and the last still gained "
            f"{fit.history[-1] - fit.history[-2]:.2g} nats per value{advice}",
            RuntimeWarning,
            stacklevel=2,
        )
    return DynamicTexture.from_stack(fit.mixture.stack, Y.names, fit.tried)
