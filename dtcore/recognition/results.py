"""The result of an evaluation: its scores, and how far they can be trusted."""

from collections import Counter
from dataclasses import dataclass, field
from math import fsum

import numpy as np

from dtcore.recognition.intervals import interval_over_groups
from dtcore.support.checks import Array


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """How each clip was predicted by a model that was not trained on it.

    Parameters
    ----------
    scores : dict of float
        "precision", "recall" and "f", averaged over classes or tags; for classes, also "accuracy".
        They are taken over the clips of all folds together.
    per_class : dict of arrays of shape (n_classes,)
        Precision, recall and F for each of `classes`.
    classes : array of shape (n_classes,)
        The classes, or the tags.
    confusion : array of shape (n_classes, n_classes)
        How often the class of a row was given that of a column.
    truth, predictions : array of shape (n_videos,), or list of lists of str
        For each video, its class or its tags. The prediction for an untested one is None.
    folds : array of shape (n_videos,)
        The fold in which each video was tested, or -1 if a splitter never tests it.
    skipped : list of int
        The videos that were left out under `on_error="skip"`. They count in no score.
    groups : array of int, of shape (n_videos,), optional
        The group in which each video counts for `intervals`. Copies of a clip share one.
    grouped : bool, default=False
        Whether groups were given. If not, the videos were taken to be independent.
    """

    scores: dict[str, float]
    per_class: dict[str, Array]
    classes: Array
    confusion: Array
    truth: Array | list[list[str]]
    predictions: Array | list[list[str]]
    folds: Array
    skipped: list[int] = field(default_factory=list)
    groups: Array | None = None
    grouped: bool = False

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {said}" for name, said in self.summary().items())
        return f"<Evaluation: {scores}. {self.basis}>"

    def summary(self) -> dict[str, str]:
        """Give each score as text, with its interval if it has one."""
        named = {"accuracy": self.scores.get("accuracy"), "mean_recall": self.mean_recall}
        named |= {name: value for name, value in self.scores.items() if name != "recall"}
        intervals = {k: f" ({a:.1%} to {b:.1%})" for k, (a, b) in self.intervals.items()}
        return {
            name.replace("_", " "): f"{value:.1%}{intervals.get(name, '')}"
            for name, value in named.items()
            if value is not None
        }

    @property
    def basis(self) -> str:
        """What the intervals rest on, in a sentence or two."""
        if self.grouped:
            return f"Intervals are 95%, over {self.n_groups:,} groups."
        return (
            "Intervals are 95%. No groups were given, so the clips were taken to be independent; "
            "if some share a recording or a camera, the scores are too high for new ones."
        )

    @property
    def mean_recall(self) -> float:
        """The mean over classes or tags of the share of their videos that was found."""
        weights, right = self._recall_weights()
        return float(right.sum() / weights.sum())

    @property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals over groups for "mean_recall" and, with classes, "accuracy"."""
        groups, (weights, right) = self._tested_groups(), self._recall_weights()
        found = {"mean_recall": interval_over_groups(right, weights, groups)}
        if "accuracy" not in self.scores:
            return found
        return {"accuracy": interval_over_groups(right > 0, np.ones(len(right)), groups)} | found

    @property
    def n_groups(self) -> int:
        """The number of groups that were tested. Without groups, that of distinct videos."""
        return len(np.unique(self._tested_groups()))

    @property
    def n_folds(self) -> int:
        """The number of folds in which a video was tested."""
        return len(np.unique(self.folds[self._tested]))

    @property
    def n_tested(self) -> int:
        """The number of videos that were tested."""
        return len(self._tested)

    @property
    def accuracy(self) -> float:
        """The share of the tested videos that were entirely right."""
        return 1 - len(self.mistakes) / self.n_tested

    @property
    def mistakes(self) -> list[int]:
        """The tested videos whose class, or set of tags, was not predicted exactly."""
        pairs = enumerate(zip(self.truth, self.predictions, strict=True))
        tested = ((i, a, b) for i, (a, b) in pairs if b is not None)
        return [i for i, a, b in tested if (set(a) != set(b) if isinstance(a, list) else a != b)]

    @property
    def _tested(self) -> list[int]:
        return [i for i, answer in enumerate(self.predictions) if answer is not None]

    def _tested_groups(self) -> Array:
        groups = np.arange(len(self.folds)) if self.groups is None else self.groups
        return groups[self._tested]

    def _recall_weights(self) -> tuple[Array, Array]:
        """Each tested video's weight in the mean recall, and the part of it that was earned."""
        pairs = [
            (set(truth), set(answer)) if isinstance(truth, list) else ({truth}, {answer})
            for truth, answer in zip(self.truth, self.predictions, strict=True)
            if answer is not None
        ]
        sizes = Counter(name for truth, _ in pairs for name in truth)
        weights = [fsum(1 / sizes[name] for name in truth) for truth, _ in pairs]
        right = [fsum(1 / sizes[name] for name in truth & answer) for truth, answer in pairs]
        return np.array(weights), np.array(right)
