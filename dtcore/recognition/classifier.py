"""Recognising videos from their bag-of-systems histograms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from dtcore.recognition import paper_rules
from dtcore.recognition.bag_of_systems import UsesFeatures
from dtcore.recognition.calibration import fit_sharpness
from dtcore.recognition.counting import Counter
from dtcore.recognition.folds import encode_classes, encode_groups
from dtcore.recognition.ridge import Ridge, fit_ridge
from dtcore.storage import storable
from dtcore.support.checks import Array, as_generator, check_choice, check_float
from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas, thread_count
from dtcore.video.source import Source, VideoLike, video_list

METHODS = ("ridge", *paper_rules.METHODS)
_LOCALITY = 0.5
_UNTESTED_SHARPNESS = 5.0  # when no clip can be held out, as with one to a class


@storable
@dataclass(eq=False, repr=False)
class VideoClassifier(ClassifierMixin, UsesFeatures):
    """Gives each video one class.

    Attributes:
        features: A `BagOfSystems`, by default with 7 states. To reuse a fitted one, wrap it in
            scikit-learn's `FrozenEstimator`.
        method: "ridge" is kernel ridge regression on counts that are split by each patch's motion,
            detail and colour. The others are those of the paper, on plain histograms: nearest
            neighbours ("sr1", "sr3", "cs1", "cs3"), SVMs ("csk", "ecs", "int", "bck") and "nb".

    The other options are those of `VideoEstimator`.
    """

    features: Any = None
    method: str = "ridge"

    def fit(self, videos: Any, y: Any, groups: Any = None) -> Self:
        """Clips of one of `groups` are never used to validate each other."""
        method, videos = str(self.method).lower(), video_list(videos)
        check_choice(method, "method", METHODS)
        (classes, y), groups = encode_classes(y, len(videos)), encode_groups(groups, len(videos))
        features, X = self._fit_features(videos, by_context=method == "ridge")
        rule: Ridge | paper_rules.Rule
        one_hot = np.eye(len(classes))
        with serial_blas:
            if method == "ridge":
                balance = 1 / np.bincount(y)[y]
                rule, scores, targets = fit_ridge(X, one_hot[y], groups, _LOCALITY, balance)
            else:
                rng = as_generator(self.random_state)
                rule, scores, labels = paper_rules.fit_rule(method, X, y, groups, rng)
                targets = one_hot[labels]
        self.features_, self.classes_, self.rule_ = features, classes, rule
        self.sharpness_ = fit_sharpness(scores, targets, _UNTESTED_SHARPNESS)
        return self

    def predict(self, videos: Any) -> Array:
        best = self.predict_proba(videos).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, videos: Any) -> Array:
        """(n_videos, n_classes), calibrated on training clips that were held out."""
        return self._probabilities(self._histograms(videos, by_context=self._by_context))

    def predict_timeline(self, video: VideoLike, every: float) -> tuple[Array, Array]:
        """The start in seconds of each stretch of `every` seconds, and its probabilities.

        A stretch in which nothing moves has no evidence for any class, and its row is NaN.
        """
        counter = self._fitted_features().counter(by_context=self._by_context)
        threads, every = thread_count(self.n_jobs), check_float(every, "every", positive=True)
        source = counter.intake.open(video, threads=threads)
        if not (fps := source.fps or counter.intake.fps):
            raise ValueError(f"{source.name} has no frame rate; give Video(frames, fps) or --fps")
        if every * fps < (step := counter.intake.patches.step[0]):
            raise ValueError(
                f"every must be at least a patch's step, {step / fps:.3g} s, not {every}"
            )
        rows, still = [], np.full(len(self.classes_), np.nan)
        with serial_blas, progress_bar("Stretches", None, self.progress) as advance:
            for counts in _stretches(counter, source, every * fps, threads):
                X = None if counts is None else self.features_.histograms(counts[None])
                rows.append(still if X is None else self._probabilities(X)[0])
                advance()
        return every * np.arange(len(rows)), np.array(rows)

    @property
    def _by_context(self) -> bool:
        check_is_fitted(self)
        return isinstance(self.rule_, Ridge)

    def _probabilities(self, X: Array) -> Array:
        with serial_blas:
            return softmax(self.sharpness_ * self.rule_.scores(X), axis=1)


def _stretches(
    counter: Counter, source: Source, length: float, threads: int
) -> Iterator[Array | None]:
    """The counts of each run of `length` frames. A patch belongs where its middle lies."""
    (frames, _, _), (step, _, _) = counter.intake.patches.size, counter.intake.patches.step
    current, counts = 0, None
    for block, shares, context in counter.blocks(source, threads):
        where = (block.positions[:, 0] + (frames - 1) / 2) // length
        last = ((block.end - frames) // step * step + (frames - 1) / 2) // length
        while True:
            if (inside := where == current).any():
                counts = shares[inside].T @ context[inside] + (0.0 if counts is None else counts)
            if current >= last:
                break
            yield None if counts is None else counts.astype(float)
            current, counts = current + 1, None
    yield None if counts is None else counts.astype(float)
