"""Cross-validating a classifier or an annotator."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.validation import has_fit_parameter

from dtcore.recognition.folds import (
    encode_classes,
    encode_groups,
    encode_tags,
    one_for_each,
    stratified_folds,
)
from dtcore.support.checks import Array, Seed, as_generator, check_int
from dtcore.support.faults import BadClipsError, FaultLog, OnError
from dtcore.video.damage import warning_once
from dtcore.video.source import VideoLike, Videos, rereadable, video_list


@dataclass(frozen=True, eq=False)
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
        For each video, its class or its tags. The prediction for a skipped one is None.
    folds : array of shape (n_videos,)
        The fold in which each video was tested.
    skipped : list of int
        The videos that were left out under `on_error="skip"`. They count in no score.
    """

    scores: dict[str, float]
    per_class: dict[str, Array] = field(repr=False)
    classes: Array = field(repr=False)
    confusion: Array = field(repr=False)
    truth: Array | list[list[str]] = field(repr=False)
    predictions: Array | list[list[str]] = field(repr=False)
    folds: Array = field(repr=False)
    skipped: list[int] = field(default_factory=list, repr=False)

    @property
    def n_tested(self) -> int:
        """The number of videos that were not skipped."""
        return len(self.folds) - len(self.skipped)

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


@warning_once()
def evaluate(
    estimator: BaseEstimator,
    videos: Videos,
    y: Iterable[Hashable] | Iterable[Iterable[str]],
    folds: int | ArrayLike | BaseCrossValidator | None = None,
    groups: ArrayLike | None = None,
    *,
    n_tags: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
    on_error: OnError = "raise",
) -> Evaluation:
    """Test on each fold a copy of an estimator that is trained, codebook and all, on the others.

    Parameters
    ----------
    estimator : estimator
        A classifier or an annotator of videos. It is not changed.
    videos : list of paths, Videos or arrays
        The clips.
    y : array of shape (n_videos,), or list of lists of str
        A class for each video, or a list of tags.
    folds : int, array of shape (n_videos,) or splitter, default=5
        A number of stratified folds, a fold for each video, or a scikit-learn splitter that tests
        each video once.
    groups : array of shape (n_videos,), optional
        Videos of one group, such as cuts of one recording, stay in one fold.
    n_tags : int, optional
        Tags to predict for each video. By default their mean number in `y`.
    random_state : int, Generator or RandomState, default=0
        For drawing the folds, and for an estimator that has no seed.
    n_jobs, progress : int and bool, optional
        If given, they replace the estimator's own threads and choice of progress bars.
    on_error : {"raise", "skip"}, default="raise"
        "raise" gives one error that names every clip that cannot be used. "skip", here or in the
        estimator, warns of each and leaves it out of all folds.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> clips, labels = dtcore.datasets.make_clips(4, random_state=0)
    >>> dtcore.evaluate(dtcore.VideoClassifier(), clips, labels, folds=2).accuracy
    1.0
    """
    videos, given_y = list(map(rereadable, video_list(videos))), list[Any](y)
    if tagged := any(np.iterable(each) and not isinstance(each, str) for each in given_y):
        classes, wanted = encode_tags(given_y, len(videos))
        truth: Any = [list(tags) for tags in given_y]
        strata = np.argmax(wanted / wanted.sum(axis=0), axis=1)  # each clip's rarest tag
        options = {"n_tags": n_tags or max(round(wanted.sum(axis=1).mean()), 1)}
    else:
        classes, strata = encode_classes(given_y, len(videos))
        truth, wanted, options = classes[strata], np.eye(len(classes))[strata], {}
    folds = _assign_folds(folds, strata, groups, as_generator(random_state))
    if any(estimator.get_params()[name] == "skip" for name in _named(estimator, "on_error")):
        on_error = "skip"
    log = FaultLog(len(videos), on_error)

    with _prepared(estimator, random_state, n_jobs=n_jobs, progress=progress) as template:
        run = _CrossValidation(template, videos, truth, groups, folds, options)
        try:
            predictions = run.predictions(log.good)
        except BadClipsError:
            run.find_bad_clips(log)
            predictions = run.predictions(log.good)

    wanted, tested_folds = wanted[log.good], folds[log.good]
    given = np.array([np.isin(classes, predictions[i]) for i in log.good], float)
    priors = [wanted[tested_folds != fold].mean(axis=0) for fold in np.unique(tested_folds)]
    per_class = precision_recall(wanted, given, np.mean(priors, axis=0) if tagged else 0)
    scores = {} if tagged else {"accuracy": float(np.sum(wanted * given) / len(wanted))}
    present = wanted.any(axis=0)  # all but any class whose every clip was skipped
    scores |= {name: float(values[present].mean()) for name, values in per_class.items()}
    answers = predictions if tagged else log.aligned(classes[given.argmax(axis=1)], None)
    confusion = (wanted.T @ given).astype(int)
    return Evaluation(
        scores, per_class, classes, confusion, truth, answers, folds, sorted(log.faults)
    )


def precision_recall(wanted: Array, given: Array, prior: Array | float) -> dict[str, Array]:
    """Eq. 40 of the HEM paper, for 0/1 matrices. A tag never given has precision `prior`."""
    right, used = np.sum(wanted * given, axis=0), given.sum(axis=0)
    precision = np.where(used > 0, right / np.maximum(used, 1), prior)
    recall = right / np.maximum(wanted.sum(axis=0), 1)
    f = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    return {"precision": precision, "recall": recall, "f": f}


@dataclass(frozen=True)
class _CrossValidation:
    template: Any
    videos: list[VideoLike]
    truth: Array | list[list[str]]
    groups: ArrayLike | None
    folds: Array
    predict_options: dict[str, int]

    def predictions(self, usable: list[int]) -> list[Any]:
        """The answer for each of the `usable` clips, and None for the others."""
        clips, folds = np.array(usable), self.folds[usable]
        splits = {fold: (clips[folds != fold], clips[folds == fold]) for fold in np.unique(folds)}
        for fold, (train, _) in splits.items():
            if isinstance(self.truth, np.ndarray) and len(left := np.unique(self.truth[train])) < 2:
                raise ValueError(
                    f"fold {fold} leaves only the class {', '.join(map(str, left))} to train on; "
                    "another class needs clips in at least two folds"
                )
        predictions = [None] * len(self.videos)
        for train, test in splits.values():
            answers = self._fit(train).predict(
                [self.videos[i] for i in test], **self.predict_options
            )
            for i, answer in zip(test, answers, strict=True):
                predictions[i] = answer
        return predictions

    def find_bad_clips(self, log: FaultLog) -> None:
        """Trains on all the clips, since one fold neither sees them all nor knows their numbers."""
        while True:
            log.check(need_one=True)
            # A good clip stands in for each bad one, so that the others keep their places.
            clips = [log.good[0] if i in log.faults else i for i in range(log.n_clips)]
            try:
                self._fit(np.array(clips))
                return
            except BadClipsError as error:
                for i in sorted({clips[position] for position in error.faults}):
                    log.add(i, error.faults[i])

    def _fit(self, clips: Array) -> Any:
        options = {}
        if self.groups is not None and has_fit_parameter(self.template, "groups"):
            options["groups"] = np.asarray(self.groups)[clips]
        videos, y = [self.videos[i] for i in clips], [self.truth[i] for i in clips]
        return clone(self.template).fit(videos, y, **options)


def _assign_folds(folds: Any, strata: Array, groups: Any, rng: np.random.Generator) -> Array:
    together = encode_groups(groups, len(strata))
    if folds is None or isinstance(folds, Integral):
        n_folds = 5 if folds is None else check_int(folds, "folds", least=2)
        folds = stratified_folds(strata, together, n_folds, rng)
    elif hasattr(folds, "get_n_splits"):
        tests = [test for _, test in folds.split(strata, strata, groups)]
        order = np.concatenate(tests)
        if not np.array_equal(np.sort(order), np.arange(len(strata))):
            raise ValueError("the splitter must test each video exactly once")
        folds = np.repeat(np.arange(len(tests)), list(map(len, tests)))[np.argsort(order)]
    folds = one_for_each(folds, "folds", len(strata))
    if len(np.unique(folds)) < 2:
        raise ValueError("at least two folds are needed, and so at least two groups")
    first = np.unique(together, return_index=True)[1]
    if (split := np.flatnonzero(folds != folds[first][together])).size:
        name = np.asarray(groups)[split[0]]
        raise ValueError(f"group {name} lies in more than one fold, so it would test on itself")
    return folds


def _named(estimator: BaseEstimator, option: str) -> list[str]:
    """The full names of an option, in an estimator and in its parts."""
    return [name for name in estimator.get_params() if name.rpartition("__")[2] == option]


@contextmanager
def _prepared(estimator: BaseEstimator, random_state: Seed, **options: Any) -> Iterator[Any]:
    """A copy with these options, whose folds share each video's mixture through a cache."""
    template = clone(estimator)
    known = template.get_params()
    template.set_params(**{k: v for k, v in options.items() if v is not None and k in known})
    template.set_params(**dict.fromkeys(_named(template, "on_error"), "raise"))
    with TemporaryDirectory() as folder:
        seed = int(as_generator(random_state).integers(2**31)) if random_state else 0
        for option, value in (("cache", folder), ("random_state", seed)):
            if all(known[name] is None for name in _named(template, option)):
                template.set_params(**dict.fromkeys(_named(template, option), value))
        yield template
