"""Cross-validating a classifier or an annotator."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from dtcore.recognition.folds import (
    encode_classes,
    encode_groups,
    encode_tags,
    one_for_each,
    stratified_folds,
)
from dtcore.support.checks import Array, Seed, as_generator, check_int
from dtcore.video.source import video_list


@dataclass(frozen=True, eq=False)
class Evaluation:
    """How each clip was predicted by a model that was not trained on it.

    Attributes:
        scores: "precision", "recall" and "f", averaged over classes or tags; for classes, also
            "accuracy". They are taken over the clips of all folds together.
        per_class: Those three for each of `classes`.
        classes: The classes, or the tags.
        confusion: How often the class of a row was given that of a column.
        truth, predictions: For each video, its class or its list of tags.
        folds: The fold in which each video was tested.
    """

    scores: dict[str, float]
    per_class: dict[str, Array] = field(repr=False)
    classes: Array = field(repr=False)
    confusion: Array = field(repr=False)
    truth: Any = field(repr=False)
    predictions: Any = field(repr=False)
    folds: Array = field(repr=False)

    @property
    def accuracy(self) -> float:
        """The share of clips that were entirely right."""
        return 1 - len(self.mistakes) / len(self.folds)

    @property
    def mistakes(self) -> list[int]:
        """The videos whose class, or set of tags, was not predicted exactly."""
        pairs = enumerate(zip(self.truth, self.predictions, strict=True))
        return [i for i, (a, b) in pairs if (set(a) != set(b) if isinstance(a, list) else a != b)]


def evaluate(
    estimator: Any,
    videos: Any,
    y: Any,
    folds: Any = None,
    groups: Any = None,
    *,
    n_tags: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Evaluation:
    """Tests on each fold a copy of `estimator` that is trained, codebook and all, on the others.

    Args:
        y: A class for each video, or a list of tags.
        folds: A fold for each video, a number of stratified folds (5 by default), or a
            scikit-learn splitter that tests each video once.
        groups: Videos of one group, such as cuts of one recording, stay in one fold.
        n_tags: Tags to predict for each video; by default their mean number in `y`.
        random_state: For drawing the folds, and for an estimator that has no seed.
        n_jobs, progress: If given, they replace the estimator's own.
    """
    videos, y = video_list(videos), list(y)
    if tagged := any(np.iterable(each) and not isinstance(each, str) for each in y):
        classes, wanted = encode_tags(y, len(videos))
        truth: Any = [list(tags) for tags in y]
        strata = np.argmax(wanted / wanted.sum(axis=0), axis=1)  # each clip's rarest tag
        options = {"n_tags": n_tags or max(round(wanted.sum(axis=1).mean()), 1)}
    else:
        classes, strata = encode_classes(y, len(videos))
        truth, wanted, options = classes[strata], np.eye(len(classes))[strata], {}
    folds = _assign_folds(folds, strata, groups, as_generator(random_state))
    for fold in [] if tagged else np.unique(folds):
        if len(left := np.unique(truth[folds != fold])) < 2:
            raise ValueError(
                f"fold {fold} leaves only the class {left[0]} to train on; "
                "another class needs clips in at least two folds"
            )

    given, predictions, prior = np.zeros(wanted.shape), [None] * len(videos), []
    with _prepared(estimator, random_state, n_jobs=n_jobs, progress=progress) as template:
        for fold in np.unique(folds):
            train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            inner = {}
            if groups is not None and has_fit_parameter(template, "groups"):
                inner["groups"] = np.asarray(groups)[train]
            model = clone(template).fit([videos[i] for i in train], [y[i] for i in train], **inner)
            answers = model.predict([videos[i] for i in test], **options)
            for i, answer in zip(test, answers, strict=True):
                predictions[i], given[i] = answer, np.isin(classes, answer)
            prior.append(wanted[train].mean(axis=0))

    per_class = precision_recall(wanted, given, np.mean(prior, axis=0) if tagged else 0)
    scores = {} if tagged else {"accuracy": float(np.sum(wanted * given) / len(videos))}
    scores |= {name: float(values.mean()) for name, values in per_class.items()}
    answers = predictions if tagged else classes[given.argmax(axis=1)]
    return Evaluation(
        scores, per_class, classes, (wanted.T @ given).astype(int), truth, answers, folds
    )


def precision_recall(wanted: Array, given: Array, prior: Any) -> dict[str, Array]:
    """Eq. 40 of the HEM paper, for 0/1 matrices. A tag never given has precision `prior`."""
    right, used = np.sum(wanted * given, axis=0), given.sum(axis=0)
    precision = np.where(used > 0, right / np.maximum(used, 1), prior)
    recall = right / np.maximum(wanted.sum(axis=0), 1)
    f = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    return {"precision": precision, "recall": recall, "f": f}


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


@contextmanager
def _prepared(estimator: Any, random_state: Seed, **options: Any) -> Iterator[Any]:
    """A copy with these options, whose folds share each video's mixture through a cache."""
    template = clone(estimator)
    known = template.get_params()
    template.set_params(**{k: v for k, v in options.items() if v is not None and k in known})
    with TemporaryDirectory() as folder:
        seed = int(as_generator(random_state).integers(2**31)) if random_state else 0
        for option, value in (("cache", folder), ("random_state", seed)):
            names = [name for name in known if name.rpartition("__")[2] == option]
            if all(known[name] is None for name in names):
                template.set_params(**dict.fromkeys(names, value))
        yield template
