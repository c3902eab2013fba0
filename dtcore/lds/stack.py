"""The parameters of many textures, stacked as the core reads them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dtcore.support.checks import Array, check_real_array

_AXES = {"A": "nn", "C": "mn", "Q": "nn", "r": "", "mu": "n", "S": "nn", "mean": "m"}


class Stack(NamedTuple):
    """K textures. Those with fewer than n states are padded with states that are always zero.

    `r` is (K,) for noise that the channels share, or (K, m) for a variance for each.
    """

    A: Array
    C: Array
    Q: Array
    r: Array
    mu: Array
    S: Array
    mean: Array

    @property
    def K(self) -> int:
        return self.C.shape[0]

    @property
    def m(self) -> int:
        return self.C.shape[1]

    @property
    def n(self) -> int:
        return self.C.shape[2]

    @property
    def has_channel_noise(self) -> bool:
        return self.r.ndim == 2

    def with_noise(self, by_channel: bool) -> "Stack":
        """These textures with a variance for each channel, or with the mean of those for all."""
        if by_channel == self.has_channel_noise:
            return self
        return self._replace(r=self.r[:, None].repeat(self.m, 1) if by_channel else self.r.mean(1))

    def scaled(self, gains: Array, offsets: Array | float = 0.0) -> "Stack":
        """The textures of frames that are multiplied by `gains`, (m,), and then moved."""
        r = self.with_noise(by_channel=True).r * gains**2
        return self._replace(C=self.C * gains[:, None], r=r, mean=self.mean * gains + offsets)

    def with_channels(self, index: list[int]) -> "Stack":
        r = self.r[:, index] if self.has_channel_noise else self.r
        return self._replace(C=self.C[:, index], r=r, mean=self.mean[:, index])

    def _axes(self) -> dict[str, str]:
        return _AXES | {"r": "m"} if self.has_channel_noise else _AXES

    def take(self, index: Array | slice | list[int]) -> "Stack":
        return Stack(*(part[index] for part in self))

    def resized(self, n: int) -> "Stack":
        """The same textures with n states: padded, or with their padding cut."""
        if n == self.n:
            return self
        parts = []
        for part, axes in zip(self, self._axes().values(), strict=True):
            shape = [n if axis == "n" else self.m for axis in axes]
            common = (..., *(slice(min(n, self.n) if axis == "n" else None) for axis in axes))
            parts.append(np.zeros((self.K, *shape)))
            parts[-1][common] = part[common]
        return Stack(*parts)

    @staticmethod
    def join(stacks: Sequence["Stack"]) -> "Stack":
        for i, stack in enumerate(stacks):
            if stack.m != stacks[0].m:
                raise ValueError(
                    f"textures must have the same number of channels, but item {i} has {stack.m} "
                    f"and item 0 has {stacks[0].m}"
                )
        n = max(stack.n for stack in stacks)
        if any(stack.has_channel_noise for stack in stacks):
            stacks = [stack.with_noise(by_channel=True) for stack in stacks]
        return Stack(*map(np.concatenate, zip(*(s.resized(n) for s in stacks), strict=True)))

    def checked(self) -> "Stack":
        """A float64 copy, if these are valid parameters."""
        parts = {
            name: np.array(check_real_array(part, name), dtype=np.float64, order="C")
            for name, part in self._asdict().items()
        }
        if parts["C"].ndim != 3 or parts["C"].size == 0:
            raise ValueError(f"C must have shape (m, n), not {parts['C'].shape[1:]}")
        K, m, n = parts["C"].shape
        for name, axes in Stack(**parts)._axes().items():
            wanted = tuple(n if axis == "n" else m for axis in axes)
            if parts[name].shape != (K, *wanted):
                raise ValueError(
                    f"{name} must have shape {wanted} to match C of shape {(m, n)}, "
                    f"not {parts[name].shape[1:]}"
                )
        if parts["r"].min() <= 0:
            raise ValueError(f"r must be positive, not {parts['r'].min()}")
        for name in "QS":
            P = parts[name]
            rounding = 1e-6 * np.abs(P).max(axis=(1, 2))
            if np.any(np.abs(P - P.mT).max(axis=(1, 2)) > rounding):
                raise ValueError(f"{name} must be symmetric")
            parts[name] = (P + P.mT) / 2
            least = np.linalg.eigvalsh(parts[name])[:, 0]
            if np.any(least < -rounding):
                raise ValueError(
                    f"{name} must be positive semidefinite, but has the eigenvalue {least.min():g}"
                )
        return Stack(**parts)

    def frozen(self) -> "Stack":
        for part in self:
            part.flags.writeable = False
        return self

    def mean_videos(self, n_frames: int) -> Array:
        """The mean of each texture's frames, (K, n_frames, m)."""
        states = np.empty((self.K, n_frames, self.n))
        states[:, 0] = self.mu
        with np.errstate(over="ignore", invalid="ignore"):
            for t in range(1, n_frames):
                states[:, t] = (self.A @ states[:, t - 1, :, None])[..., 0]
            videos = states @ self.C.mT
        videos += self.mean[:, None]
        return videos

    def regularized(self, floor: float, units: Array | None = None) -> "Stack":
        """These textures with states in about the data's units, and no variance below `floor`.

        With `units`, (m,), each channel's variance is measured in its own.
        """
        norms = np.linalg.norm(
            self.C if units is None else self.C / np.sqrt(units)[:, None], axis=1
        )
        unit = np.where((norms > 0) & ((norms < 0.1) | (norms > 10)), norms, 1)
        rows, columns = unit[:, :, None], unit[:, None, :]
        Q, S = floor_eigenvalues(np.array([self.Q, self.S]) * rows * columns, floor)
        return Stack(
            A=self.A * rows / columns,
            C=self.C / columns,
            Q=Q,
            r=np.maximum(self.r, floor if units is None else floor * units),
            mu=self.mu * unit,
            S=S,
            mean=self.mean,
        )


def floor_eigenvalues(P: Array, floor: float) -> Array:
    """Symmetric matrices, with every eigenvalue below `floor` raised to it."""
    values, vectors = np.linalg.eigh(P)
    raised = P + (vectors * np.maximum(floor - values, 0)[..., None, :]) @ vectors.mT
    return (raised + raised.mT) / 2


def square_root(P: Array) -> Array:
    """G with G G' = P, which may be singular."""
    values, vectors = np.linalg.eigh(P)
    return vectors * np.sqrt(np.maximum(values, 0))
