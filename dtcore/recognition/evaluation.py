"""Cross-validating a classifier or an annotator."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.model_selection import BaseCrossValidator

from dtcore.features.batch import ClipBatch, RunOptions
from dtcore.features.store import reading_once
from dtcore.recognition.copies import join_copies
from dtcore.recognition.cross_validation import CrossValidation, option_values, prepared
from dtcore.recognition.folds import are_tags, encode_classes, encode_groups, encode_tags
from dtcore.recognition.results import Evaluation
from dtcore.recognition.splits import make_splits
from dtcore.support.checks import Array, Seed, as_generator
from dtcore.support.faults import FaultLog, OnError
from dtcore.video.damage import warning_once
from dtcore.video.source import Videos, rereadable, video_list


@warning_once()
@reading_once()
def evaluate(
    estimator: BaseEstimator,
    videos: Videos,
    y: Iterable[Hashable] | Iterable[Iterable[str]] | ArrayLike,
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
        A classifier or an annotator of videos, or a pipeline or search around one. It is not
        changed.
    videos : list of paths, Videos or arrays
        The clips. Those with identical frames share a fold.
    y : array of shape (n_videos,) or (n_videos, n_tags), or list of lists of str
        A class for each video, a list of tags for each, or a 0/1 matrix with a column for each tag.
    folds : int, array of shape (n_videos,) or splitter, default=5
        A number of stratified folds, a fold for each video, or a scikit-learn splitter that tests
        no video twice. A splitter's own training sets are used.
    groups : array of shape (n_videos,), optional
        Videos of one group, such as cuts of one recording, stay in one fold, here and in the
        estimator's own tuning. Without them, the videos are taken to be independent.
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
    videos = list(map(rereadable, video_list(videos)))
    classes, wanted, truth = _targets(y, len(videos))
    tagged = isinstance(truth, list)
    strata = np.argmax(wanted / wanted.sum(axis=0), axis=1)  # each clip's class, or rarest tag
    options = {"n_tags": n_tags or max(round(wanted.sum(axis=1).mean()), 1)} if tagged else {}
    log = FaultLog(
        len(videos), "skip" if "skip" in option_values(estimator, "on_error") else on_error
    )

    given_groups = encode_groups(groups, len(videos))
    reader = next(filter(None, option_values(estimator, "reader")), None)
    threads = n_jobs or next(filter(None, option_values(estimator, "n_jobs")), None)
    batch = ClipBatch(videos, RunOptions(reader, n_jobs=threads, progress=False))
    together = join_copies(given_groups, batch)
    folds, splits = make_splits(folds, strata, groups, together, as_generator(random_state))

    with prepared(estimator, random_state, n_jobs=n_jobs, progress=progress) as template:
        run = CrossValidation(template, videos, truth, _names(groups, together), splits, options)
        predictions = run.run(log, some_unreadable=bool(batch.faults))

    tested = [i for i, answer in enumerate(predictions) if answer is not None]
    priors = [wanted[each.train].mean(axis=0) for each in run.usable_splits(log)]
    wanted = wanted[tested]
    given = np.array([np.isin(classes, predictions[i]) for i in tested], float)
    per_class = precision_recall(wanted, given, np.mean(priors, axis=0) if tagged else 0)
    scores = {} if tagged else {"accuracy": float(np.sum(wanted * given) / len(wanted))}
    present = wanted.any(axis=0)  # all but any class of which no clip was tested
    scores |= {name: float(values[present].mean()) for name, values in per_class.items()}
    answers: Any = predictions
    if not tagged:
        answers = np.empty(len(videos), classes.dtype if len(tested) == len(videos) else object)
        answers[tested] = classes[given.argmax(axis=1)]
    confusion = (wanted.T @ given).astype(int)
    return Evaluation(
        scores,
        per_class,
        classes,
        confusion,
        truth,
        answers,
        folds,
        sorted(log.faults),
        together,
        groups is not None,
    )


def _targets(y: Any, n_videos: int) -> tuple[Array, Array, Array | list[list[str]]]:
    """The classes or tags in use, a 0/1 matrix of them, and each video's class or list of tags."""
    y = y if hasattr(y, "shape") else list(y)
    if not are_tags(y):
        classes, index = encode_classes(y, n_videos)
        return classes, np.eye(len(classes))[index], classes[index]
    tags, wanted = encode_tags(y, n_videos)
    used = wanted.any(axis=0)
    are_lists = tags.dtype.kind == "U" and not hasattr(y, "columns")
    truth = [list(row) for row in y] if are_lists else [tags[row > 0].tolist() for row in wanted]
    return tags[used], wanted[:, used], truth


def _names(groups: ArrayLike | None, together: Array) -> Array | None:
    """The groups to train with. Those that copies have joined take the name of the first."""
    first = np.unique(together, return_index=True)[1]
    if groups is None:
        return None if len(first) == len(together) else together
    return np.asarray(groups)[first[together]]


def precision_recall(wanted: Array, given: Array, prior: Array | float) -> dict[str, Array]:
    """Eq. 40 of the HEM paper, for 0/1 matrices. A tag never given has precision `prior`."""
    right, used = np.sum(wanted * given, axis=0), given.sum(axis=0)
    precision = np.where(used > 0, right / np.maximum(used, 1), prior)
    recall = right / np.maximum(wanted.sum(axis=0), 1)
    f = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    return {"precision": precision, "recall": recall, "f": f}
