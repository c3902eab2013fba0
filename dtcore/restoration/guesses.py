"""First guesses of a hole and of the pixels around it. All are (h, w, C) floats of one small box.

The error of a guess is known around the hole, and is spread from there over the inside.
"""

import numpy as np

from dtcore._native import restoration_core as core
from dtcore.restoration.settings import FillSettings
from dtcore.support.checks import Array


def replayed(
    now: Array, last: Array, then: Array, before_then: Array, ring: Array, settings: FillSettings
) -> Array:
    """What the place showed `then`, led there from the `last` frame without a jump.

    The difference between two runs of one texture fades at the rate at which the texture forgets.
    That rate is measured on the `ring`, and carrying that share over keeps the texture's contrast.
    """
    difference = last - before_then
    old, new = difference[ring], (now - then)[ring]
    memory = np.vdot(old, new) / (np.vdot(old, old) or 1)
    # Waves forget sooner than their first step suggests, since they swing past their mean.
    return then + np.clip(memory, 0, settings.most_memory) ** 3 * difference


def predicted(
    now: Array, last: Array, later: Array, mean: Array, visible: Array, settings: FillSettings
) -> Array:
    """The best linear prediction from the 3x3 pixels around each place, before and after.

    The weights are learned on the `visible` pixels, so they follow the motion there.
    """
    between = (last + later) / 2
    if not visible.any():
        return between
    sides = np.pad(
        np.stack([last, later], -1) - mean[..., None], ((1, 1), (1, 1), (0, 0), (0, 0)), "edge"
    )
    windows = np.lib.stride_tricks.sliding_window_view(sides, (3, 3), (0, 1))
    rows, columns = (each[:: 1 + len(each) // settings.samples] for each in np.nonzero(visible))
    X = windows[rows, columns].reshape(-1, 18).astype(float)
    # A ridge keeps the weights near those of the plain mean of the two frames.
    scatter = X.T @ X
    ridge = (np.trace(scatter) or 1) * settings.ridge / len(X)
    errors = (now - between)[rows, columns].ravel()
    weights = np.linalg.solve(scatter + ridge * np.eye(18), X.T @ errors)
    return between + np.einsum(
        "yxcsij,sij->yxc", windows, weights.reshape(2, 3, 3).astype(now.dtype)
    )


def spread(errors: Array, ring: Array) -> Array:
    """The `errors` on the `ring`, interpolated smoothly over the rest."""
    size = np.abs(errors[ring]).max(initial=0) or 1  # the membrane works in float32
    return size * core.membrane(np.where(ring[..., None], errors, 0) / size, ring)


def coherence(errors: Array, visible: Array) -> float:
    """From 0 to 1: the correlation of adjacent errors, and so how far to trust their spread."""
    down, across = visible[1:] & visible[:-1], visible[:, 1:] & visible[:, :-1]
    here = np.concatenate([errors[1:][down], errors[:, 1:][across]])
    there = np.concatenate([errors[:-1][down], errors[:, :-1][across]])
    energy = (np.vdot(here, here) + np.vdot(there, there)) / 2
    return max(float(np.vdot(here, there) / (energy or 1)), 0)
