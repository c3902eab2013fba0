"""The public detector of what is unusual in one scene."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from dtcore.features.estimator import VideoEstimator
from dtcore.features.reading import ReadSpec
from dtcore.monitoring.anomaly_footage import Footage
from dtcore.monitoring.anomaly_training import learn_scene
from dtcore.support.checks import Array
from dtcore.support.progress import progress_bar
from dtcore.support.resources import require_memory, serial_blas
from dtcore.video.source import VideoLike, Videos
from dtcore.video.stream import FrameStream


class ScoredWindow(NamedTuple):
    """How strange one moment of a stream is."""

    time: float  # in seconds; NaN if neither the stream nor the model has a rate
    frame: float  # the same moment, in frames of the stream
    score: float  # the peak of the map
    map: Array  # (h, w), on an even grid over the whole picture


@dataclass(eq=False, repr=False)
class AnomalyDetector(VideoEstimator):
    """Learns how each place in a fixed camera's picture normally moves, and finds what does not.

    It finds motion that is foreign to the scene or to its place, that runs the wrong way, or that
    starts or stops. It sees in grey, and ignores the gain and the bit depth.

    Parameters
    ----------
    reader, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    threshold_ : float
        A score that normal footage rarely passes. It comes from parts of the training footage,
        scored by a model that had not seen them.
    skipped_

    Examples
    --------
    >>> water = dtcore.datasets.simulate("water", 200, (48, 48), random_state=0)
    >>> detector = dtcore.AnomalyDetector(random_state=0).fit([water[:140]])
    >>> later = water[140:].copy()
    >>> later[30:, :24, :24] = later[30, :24, :24]  # one corner freezes
    >>> (detector.score_frames(later)[[10, 50]] > detector.threshold_).tolist()
    [False, True]
    """

    def fit(self, videos: Videos, y: object = None) -> Self:
        """Learn a scene from normal footage: one long clip, or many.

        Parameters
        ----------
        videos
        y : ignored
            All the footage is taken to be normal.

        Returns
        -------
        self
        """
        footage = Footage.of(self._training_batch(videos))
        with serial_blas:
            self.describer_, self.places_, self.scales_, self.threshold_ = learn_scene(footage)
        self.spec_ = footage.spec
        self._note_skipped(footage.batch)
        return self

    def score_frames(self, video: VideoLike) -> Array:
        """Say how strange each frame is.

        Parameters
        ----------
        video : path, Video, array or iterator of frames
            Of the same scene, at any size of the same aspect, and at the same rate or higher.

        Returns
        -------
        array of shape (T,)
            One score for each frame given. Higher is stranger, and 1 is about the most that normal
            footage reaches. Compare it with `threshold_`.
        """
        return self._for_each_frame(video, lambda window: window.score)

    def locate(self, video: VideoLike) -> Array:
        """Say how strange each place in each frame is.

        Parameters
        ----------
        video : path, Video, array or iterator of frames
            Of the same scene, at any size of the same aspect, and at the same rate or higher.

        Returns
        -------
        array of shape (T, h, w)
            Scores on an even grid over the picture. A frame's highest is its `score_frames`.
        """
        return self._for_each_frame(video, lambda window: window.map)

    def _windows(self, stream: FrameStream) -> Iterator[ScoredWindow]:
        """Scores a stream as its frames arrive, at the model's rate and size, in constant memory.

        Each score rests on the last few windows alone, and its time lies among them.
        """
        check_is_fitted(self)
        for time, frame, values in self.describer_.describe(stream):
            scores = self.scales_.scores(self.places_.cues(values)).astype(np.float32)
            yield ScoredWindow(time, frame, float(scores.max()), scores)

    def _for_each_frame(
        self, video: VideoLike, part: Callable[[ScoredWindow], Array | float]
    ) -> Array:
        """Gives each frame that `part` of the window that is nearest to it."""
        frames, parts = [], []
        # The stream keeps its own rate, so that it counts the frames as they were given.
        with (
            replace(self.read_spec, fps=None).open(self._source(video)) as stream,
            progress_bar("Scoring", None, self.progress) as advance,
            serial_blas,
        ):
            for window in self._windows(stream):
                frames.append(window.frame)
                parts.append(part(window))
                n_bytes = 8 * stream.n_read * np.size(parts[0])
                require_memory(n_bytes, f"Scoring {stream.name}", "give it in parts")
                advance()
        borders = (np.array(frames[:-1]) + frames[1:]) / 2
        return np.array(parts)[np.searchsorted(borders, np.arange(stream.n_read))]

    def _fitted_spec(self) -> ReadSpec:
        return self.spec_

    def _facts(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold_,
            "textures": len(self.describer_.textures),
            "size": list(self.describer_.view.size),
            "grid": list(self.describer_.grid),
        }
