"""Giving each video one class."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from dtcore.recognition.base import FeatureEstimator, Features, desaturation_of
from dtcore.recognition.copies import join_copies
from dtcore.recognition.folds import encode_classes, encode_groups
from dtcore.recognition.heads.calibration import Softmax
from dtcore.recognition.heads.color import train_by_color
from dtcore.recognition.heads.head import Examples
from dtcore.recognition.heads.methods import METHODS
from dtcore.recognition.heads.thresholds import learn_thresholds
from dtcore.support.checks import Array, as_generator, check_choice, check_float
from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas
from dtcore.video.source import VideoLike, Videos, rereadable


@dataclass(eq=False, repr=False)
class VideoClassifier(ClassifierMixin, FeatureEstimator):
    """Gives each video one class.

    Parameters
    ----------
    features
    method : str, default="ridge"
        "ridge" is kernel ridge regression. The others are those of the HEM paper, for histograms:
        nearest neighbours ("sr1", "sr3", "cs1", "cs3"), support vector machines ("csk", "ecs",
        "int", "bck") and naive Bayes ("nb").
    reader, cache, n_jobs, random_state, progress, on_error

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The classes, sorted.
    thresholds_ : array of shape (n_classes,) or None
        The probability at which `watch` reports each class. A model of format 1 has None.
    features_, skipped_

    Examples
    --------
    >>> clips, labels = dtcore.datasets.make_clips(3, random_state=0)
    >>> model = dtcore.VideoClassifier().fit(clips, labels)
    >>> model.predict([dtcore.datasets.simulate("rain", random_state=1)]).tolist()
    ['rain']
    """

    features: Features = None
    method: str = "ridge"
    methods: ClassVar[tuple[str, ...]] = tuple(METHODS)

    def fit(self, videos: Videos, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from labelled clips. Classes count equally, and one clip of each is enough.

        Parameters
        ----------
        videos
        y : array of shape (n_videos,)
            Each clip's class.
        groups

        Returns
        -------
        self
        """
        check_choice(name := str(self.method).lower(), "method", METHODS)
        batch, method = self._training_batch(videos), METHODS[name]
        encode_classes(y, batch.n_clips), encode_groups(groups, batch.n_clips)  # before the work
        features, metric, points = self._fit_features(batch, np.asarray(y), method.needs_histograms)

        classes, labels = encode_classes(y, batch.n_clips, batch.good)
        groups = join_copies(encode_groups(groups, batch.n_clips, batch.good), batch, points)
        examples = Examples(points, metric.blocks, labels, groups, as_generator(self.random_state))
        with serial_blas:
            head, *held_out = train_by_color(
                lambda X: method.train(examples._replace(points=X)),
                points,
                np.eye(len(classes))[labels],
                desaturation_of(features, metric),
            )
        self.classes_, self.calibration_ = classes, Softmax.fit(*held_out)
        self.thresholds_: Array | None = learn_thresholds(self.calibration_, *held_out)
        self._keep(batch, features, metric, head)
        return self

    def predict(self, videos: Videos) -> Array:
        """Give the likeliest class of each video.

        Parameters
        ----------
        videos

        Returns
        -------
        array of shape (n_videos,)
        """
        check_is_fitted(self)
        batch, scores = self._scores(videos, len(self.classes_))
        best = self.calibration_.probabilities(scores).argmax(axis=1)
        return batch.aligned(self.classes_[best], None)

    def predict_proba(self, videos: Videos) -> Array:
        """Give the probability of each class, calibrated on training clips that were held out.

        Parameters
        ----------
        videos

        Returns
        -------
        array of shape (n_videos, n_classes)
        """
        check_is_fitted(self)
        batch, scores = self._scores(videos, len(self.classes_))
        return batch.aligned(self.calibration_.probabilities(scores), np.nan)

    def predict_timeline(self, video: VideoLike, every: float) -> tuple[Array, Array]:
        """Classify a long recording stretch by stretch, in constant memory.

        Parameters
        ----------
        video : path, Video, array or iterator of frames
            One without a frame rate is taken to have that of the training clips.
        every : float
            The length of a stretch, in seconds.

        Returns
        -------
        starts : array of shape (n_stretches,)
            In seconds from the first frame that is read.
        probabilities : array of shape (n_stretches, n_classes)
            A stretch in which nothing moves has no evidence for any class, and its row is NaN.
        """
        encoder, every = self.encoder_, check_float(every, "every", positive=True)
        video = rereadable(video) if isinstance(self.features_, list) else video
        scores, still = [], np.full((1, len(self.classes_)), np.nan)
        with serial_blas, progress_bar("Stretches", None, self._options().progress) as advance:
            for row in encoder.stretches(self._source(video), every):
                scores += [
                    still if row is None else self.head_.scores(self.metric_.points(row[None]))
                ]
                advance()
        return every * np.arange(len(scores)), self.calibration_.probabilities(np.vstack(scores))

    def _facts(self) -> dict[str, Any]:
        return {"method": self.method, "classes": self.classes_.tolist()} | self.encoder_.describe()
