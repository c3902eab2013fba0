"""A clip as the states of a linear model, and how long that model remembers."""

from typing import NamedTuple, Self

import numpy as np

from dtcore.lds.stack import square_root
from dtcore.lds.texture import DynamicTexture
from dtcore.support.checks import Array
from dtcore.synthesis.clips import centred_blocks


def usual_states(frames: Array) -> int:
    return min(50, len(frames) // 2, frames[0].size)


class Dynamics(NamedTuple):
    """A clip as `mean + states @ basis`, where `states[t + 1]` is about `A @ states[t]`.

    `basis` and `mean` may cover only a grid of the pixels.
    """

    states: Array
    A: Array
    basis: Array
    mean: Array

    @classmethod
    def of_texture(cls, texture: DynamicTexture, frames: Array) -> Self:
        C, mean = texture.C, texture.mean
        projections = np.vstack([block @ C for block in centred_blocks(frames, mean)])
        return cls(projections @ np.linalg.pinv(C.T @ C), texture.A, C.T, mean)

    def metric(self) -> Array:
        """Takes states to a basis where distances equal those between their frames."""
        return square_root(self.basis @ self.basis.T)

    def memory(self, share: float, most: int) -> int:
        """The frames, up to `most`, after which only `share` of the variance can be predicted."""
        gram, covariance = self.basis @ self.basis.T, np.atleast_2d(np.cov(self.states.T))
        total = np.vdot(gram, covariance)
        for lag in range(1, most):
            covariance = self.A @ covariance @ self.A.T
            predicted = np.vdot(gram, covariance)
            if predicted <= share * total:
                return lag
            if predicted > total / share:  # an unstable model forgets nothing
                break
        return most
