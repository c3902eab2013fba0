"""Telling what passes a fixed camera from a background that moves."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import background_core as core
from dtcore.monitoring.background_model import BackgroundModel, as_planes, peak
from dtcore.monitoring.background_regions import trimmed
from dtcore.monitoring.background_settings import BackgroundSettings
from dtcore.support.checks import Array, check_float, check_int, check_real_array
from dtcore.support.resources import thread_count

_LEAST_FACTOR = 2  # averaging calms the noise, and video holds its colour no finer than this


class BackgroundSubtractor:
    """Marks the objects in each frame of a fixed camera, over water, foliage or fountains.

    It learns as it goes, from the past alone, and needs no clean footage. Each pixel has a mixture
    of Gaussians over its brightness, colour and detail, and each neighbourhood remembers what its
    moving background has looked like. It can be saved or pickled between any two frames.

    Parameters
    ----------
    history : int, default=1000
        About how many frames it remembers. What stands still for half of this, or for half as long
        as there were frames before it came, becomes background.
    threshold : float, default=4.0
        How surprising some part of an object must be, below 12. Lower it to find fainter and
        smaller objects, and raise it against false alarms.
    max_side : int, default=320
        Frames are shrunk by a whole factor, of 2 or more, until they fit this. The mask is enlarged
        again. An object must be about 4 pixels across in the shrunken frame.
    n_jobs : int, optional
        Threads; every core by default. Their number does not change the result.

    Examples
    --------
    >>> frames = np.array(dtcore.datasets.simulate("water", 60, (48, 64), random_state=0))
    >>> frames[-1, 10:30, 20:40] = 255
    >>> subtractor = dtcore.BackgroundSubtractor()
    >>> masks = [subtractor.apply(frame) for frame in frames]
    >>> bool(masks[-2].any()), bool(masks[-1][20, 30])
    (False, True)
    """

    def __init__(
        self,
        history: int = 1000,
        threshold: float = 4.0,
        *,
        max_side: int = 320,
        n_jobs: int | None = None,
    ) -> None:
        self._settings = BackgroundSettings()
        self.history = check_int(history, "history", least=2)
        self.threshold = check_float(threshold, "threshold", positive=True)
        if threshold >= self._settings.loudest:
            raise ValueError(f"threshold must be below {self._settings.loudest:g}, not {threshold}")
        self.max_side = check_int(max_side, "max_side")
        thread_count(n_jobs)
        self.n_jobs = n_jobs
        self._frame_shape: tuple[int, ...] | None = None
        self._model: BackgroundModel | None = None

    def apply(self, frame: ArrayLike, *, learn: bool = True) -> Array:
        """The mask of the next frame's foreground.

        Parameters
        ----------
        frame : array, (H, W) or (H, W, 3)
            Real numbers at any scale, and RGB or BGR, as long as all frames are alike.
        learn : bool, default=True
            False judges the frame and leaves the background as it is.

        Returns
        -------
        array of bool, (H, W)
            True on objects. The first five frames are only learned, so their masks are empty.
        """
        pixels, threads = self._checked(frame), thread_count(self.n_jobs)
        height, width = pixels.shape[:2]
        factor = max(math.ceil(max(height, width) / self.max_side), _LEAST_FACTOR)
        model = self._model
        if not learn and model is None:
            raise ValueError("learn=False needs a background, but no frame has been learned yet")
        if model is None or (learn and model.is_lost):
            size = math.ceil(height / factor), math.ceil(width / factor)
            model = self._model = BackgroundModel.empty(*size, self._settings)
            self._frame_shape = pixels.shape

        scale = model.scale or peak(pixels)
        if learn:
            model.scale = scale
        planes, history = as_planes(pixels, factor, scale, threads), self.history if learn else None
        objects, seen = model.step(planes, self.threshold, history, threads)
        if not objects.any():
            return np.zeros((height, width), bool)
        plane = trimmed(objects, seen.looks, seen.usual, model.settings)
        return core.enlarge(plane, height, width, factor)

    def _checked(self, frame: ArrayLike) -> Array:
        if frame is None:  # what OpenCV reads after the end of a video
            raise ValueError("frame must be an array, not None")
        pixels = check_real_array(frame, "frame")
        if pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,)) or not pixels.size:
            raise ValueError(
                f"frame must be one picture, of shape (H, W) or (H, W, 3), not {pixels.shape}"
            )
        pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
        if self._frame_shape not in (None, pixels.shape):
            raise ValueError(
                f"frame has shape {pixels.shape}, but those before it had {self._frame_shape}; "
                "use a new BackgroundSubtractor for each video"
            )
        return pixels

    def __repr__(self) -> str:
        options = f"history={self.history}, threshold={self.threshold}, max_side={self.max_side}"
        return f"BackgroundSubtractor({options})"

    def describe(self) -> dict[str, object]:
        """Its options, and what it has learned from."""
        facts = {name: value for name, value in self.__stored__().items() if name != "model"}
        return facts | {"frames": self._model.age if self._model else 0}

    def __stored__(self) -> dict[str, Any]:
        options = {name: getattr(self, name) for name in ("history", "threshold", "max_side")}
        return options | {"frame_shape": self._frame_shape, "model": self._model}

    @classmethod
    def __restore__(cls, state: dict[str, Any]) -> Self:
        restored = cls(state["history"], state["threshold"], max_side=state["max_side"])
        if model := state["model"]:
            restored._frame_shape, restored._settings = tuple(state["frame_shape"]), model.settings
            restored._model = model
        return restored
