"""The modes of a texture: the oscillations and decays that its transition is made of."""

from dataclasses import dataclass

import numpy as np

from dtcore.lds.stack import Stack
from dtcore.support.checks import Array

_POWER_FRAMES = 1000  # power is a mean over these, since a mode that never decays has no limit


@dataclass(frozen=True, eq=False)
class Modes:
    """The modes of a texture, the strongest first, from `DynamicTexture.modes`.

    A pair of complex eigenvalues of A is one mode, and so is a real eigenvalue.

    Parameters
    ----------
    frequencies : ndarray of shape (n_modes,)
        The frequency at which each mode rings, from 0 to fps / 2.
    damping : ndarray of shape (n_modes,)
        The damping ratio: 0 for a mode that rings for ever, 1 for one that decays without ringing,
        and negative for one that grows.
    decay : ndarray of shape (n_modes,)
        The rate at which the amplitude falls, as `exp(-decay * time)`, in the units of fps.
    power : ndarray of shape (n_modes,)
        The mode's mean square over the first 1,000 frames of a sequence, summed over the channels,
        in squared data units. A mode that grows counts as one that holds its size.
    shapes : ndarray of shape (n_modes, m)
        The complex amplitude of each channel, relative to the largest.

    Attributes
    ----------
    frequencies, damping, decay, power, shapes : ndarray
        As above.

    Examples
    --------
    >>> import numpy as np
    >>> from dtcore import DynamicTexture
    >>> turn = [[0, -0.9], [0.9, 0]]  # a quarter of a cycle in each frame
    >>> texture = DynamicTexture(turn, [[1, 0]], np.eye(2), 0.1, [0, 0], np.eye(2), [0])
    >>> texture.modes(fps=100).frequencies.round(1).tolist()
    [25.0]
    """

    frequencies: Array
    damping: Array
    decay: Array
    power: Array
    shapes: Array


def modes_of(stack: Stack, fps: float) -> Modes:
    """The modes of a stack's first texture."""
    A, C, Q, _, mu, S, _ = (part[0] for part in stack)
    poles, vectors = np.linalg.eig(A)
    kept = poles.imag >= 0
    poles, shapes = poles[kept].astype(complex), (C @ vectors).T[kept].astype(complex)
    rows = np.linalg.pinv(vectors)[kept]  # these give each mode's coordinate
    first, drive = (np.sum(rows @ P * rows.conj(), axis=1).real for P in (S + np.outer(mu, mu), Q))
    left = np.minimum(np.abs(poles), 1)[:, None] ** (2 * np.arange(_POWER_FRAMES))
    variance = first * left.mean(axis=1) + drive * (left.cumsum(axis=1) - left).mean(axis=1)
    power = variance * np.sum(np.abs(shapes) ** 2, axis=1) * np.where(poles.imag > 0, 2, 1)

    angles, decay = np.abs(np.angle(poles)), -np.log(np.maximum(np.abs(poles), 1e-300))
    damping = decay / np.maximum(np.hypot(decay, angles), 1e-300)
    largest = np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1, keepdims=True), axis=1)
    shapes /= np.where(largest == 0, 1, largest)
    order = np.argsort(-power, kind="stable")
    parts = (angles * fps / (2 * np.pi), damping, decay * fps, power, shapes)
    return Modes(*(part[order] for part in parts))


def overflow_error(A: Array, n_frames: int) -> ValueError:
    """The error for frames that have grown beyond float64, which names the mode that did it."""
    pole = max(np.linalg.eigvals(A), key=abs)
    return ValueError(
        f"the model overflows within {n_frames:,} frames: its unstable mode at "
        f"{abs(np.angle(pole)) / (2 * np.pi):.3g} cycles a frame grows by a factor of "
        f"{abs(pole):.6g} in each frame; use fewer frames"
    )
