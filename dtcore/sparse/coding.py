"""The elastic net, solved exactly for many signals at once."""

import math

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import sparse_core
from dtcore.support.checks import Array, check_float, check_real_array
from dtcore.support.resources import require_memory, thread_count


def elastic_net(
    Y: ArrayLike, D: ArrayLike, l1: float, l2: float = 0.0, *, n_jobs: int | None = None
) -> Array:
    """Compute the exact elastic-net codes of many signals in one dictionary.

    For each row y of `Y`, the code x minimises `|y - x D|^2 / 2 + l1 |x|_1 + l2 |x|^2 / 2`.

    Parameters
    ----------
    Y : array-like of shape (N, m) or (m,)
        The signals, in rows, or one signal.
    D : array-like of shape (k, m)
        The atoms, in rows. They may have any norm, be repeated or be zero.
    l1 : float
        The weight of the L1 penalty, at least 0. A larger one gives sparser codes.
    l2 : float, default=0.0
        The weight of the squared L2 penalty, at least 0. With 0 this is the lasso.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.

    Returns
    -------
    ndarray of shape (N, k) or (k,)
        The codes, as a dense float64 array.

    Examples
    --------
    >>> from dtcore import elastic_net
    >>> elastic_net([3.0, 0.5], [[1, 0], [0, 1]], l1=1.0).round(6).tolist()
    [2.0, 0.0]
    """
    signals, atoms = check_real_array(Y, "Y"), check_real_array(D, "D")
    l1, l2, threads = check_float(l1, "l1"), check_float(l2, "l2"), thread_count(n_jobs)
    if atoms.ndim != 2 or atoms.size == 0:
        raise ValueError(f"D must have shape (k, m), with an atom in each row, not {atoms.shape}")
    k, m = atoms.shape
    if signals.ndim not in (1, 2) or signals.shape[-1] != m:
        raise ValueError(
            f"Y must have shape (N, {m}) to match D's {atoms.shape}, not {signals.shape}"
        )
    rows = np.atleast_2d(signals)
    require_memory(
        12 * k * k + 8 * k * (m + len(rows)),
        f"Coding {len(rows):,} signals with {k:,} atoms",
        "use fewer atoms, or code the signals in batches",
    )
    size = max(float(atoms.max()), -float(atoms.min()), math.sqrt(l2))
    if size and not 1e-30 < size < 1e30:  # D D' could leave the range of a double
        return elastic_net(signals, atoms / size, l1 / size, l2 / size / size, n_jobs=n_jobs) / size
    codes = sparse_core.Dictionary(atoms, l2, threads).encode(rows, l1, None, threads)
    return codes if signals.ndim == 2 else codes[0]
