"""The Kalman filter for live data."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import lds_core
from dtcore.lds.sequences import with_gaps
from dtcore.lds.stack import Stack
from dtcore.lds.states import forecast_after, propagate
from dtcore.lds.tables import Names, is_table, places
from dtcore.support.checks import Array


class OnlineFilter:
    """A Kalman filter that takes one frame at a time, from `DynamicTexture.online`.

    It keeps only the present state, so it can run for ever.

    Parameters
    ----------
    stack : dtcore.lds.stack.Stack
        The parameters of one texture.
    channel_names : tuple of str or None, default=None
        The names by which the values of a pandas row or a dict are matched.

    Attributes
    ----------
    n_frames : int
        The number of frames so far.

    Examples
    --------
    >>> from dtcore import DynamicTexture
    >>> live = DynamicTexture([[0.9]], [[1]], [[1]], 1.0, [0], [[1]], [0]).online()
    >>> round(live.update([2.0]), 3), live.mean.tolist(), live.covariance.tolist()
    (-2.266, [1.0], [[0.5]])
    """

    def __init__(self, stack: Stack, channel_names: Names = None) -> None:
        self._stack, self._names, self._core = stack, channel_names, lds_core.LiveFilter(stack)
        self.n_frames = 0

    def update(self, y: ArrayLike | dict[str, float]) -> float:
        """Take the next frame.

        Parameters
        ----------
        y : array-like of shape (m,), pandas Series or dict
            The frame. NaN or a masked value is missing. If the model has channel names, a Series or
            a dict is matched by them. A frame that is refused leaves the state as it was.

        Returns
        -------
        float
            The log-density of its values given the frames before, in nats; 0 if all are missing.
        """
        score = self._core.update(y) if type(y) is np.ndarray else None
        if score is None:
            score = self._core.update(self._checked(y))
            assert score is not None
        self.n_frames += 1
        return score

    @property
    def mean(self) -> Array:
        """The mean of the state given the frames so far, (n,). Before the first, it is `mu`."""
        return self._core.state()[0]

    @property
    def covariance(self) -> Array:
        """The covariance of that state, (n, n). Before the first frame, it is `S`."""
        return self._core.state()[1]

    def forecast(self, n_steps: int) -> tuple[Array, Array]:
        """Predict the next frames, and leave the state as it is.

        Parameters
        ----------
        n_steps : int
            The number of frames to predict.

        Returns
        -------
        means, variances : ndarray of shape (n_steps, m)
            The predicted frames and their variances, observation noise included.
        """
        ahead = forecast_after if self.n_frames else propagate
        return ahead(self._stack, *self._core.state(), n_steps)

    def _checked(self, y: Any) -> Array:
        if isinstance(y, dict) and self._names is None:
            raise ValueError("y is a dict, but the model has no channel names")
        if isinstance(y, dict) or (is_table(y) and y.ndim == 1):
            values = (
                list(y.values()) if isinstance(y, dict) else y.to_numpy(object, na_value=np.nan)
            )
            at = places(self._names, y.keys(), "y") if self._names else range(len(values))
            y = [np.nan if values[i] is None else values[i] for i in at]
        elif is_table(y):
            raise ValueError("y must be one frame, such as a row of a table, not a whole table")
        frame, m = np.atleast_1d(with_gaps(y, "y")[0]), self._stack.m
        if frame.shape != (m,):
            raise ValueError(f"y must be one frame of shape {(m,)}, not {frame.shape}")
        return frame.astype(float)
