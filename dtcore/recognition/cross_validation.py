"""Training any scikit-learn estimator of videos fold by fold, with its groups and its bad clips."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from dtcore.recognition.folds import are_tags
from dtcore.recognition.splits import Split
from dtcore.support.checks import Array, Seed, as_generator
from dtcore.support.faults import BadClipsError, FaultLog
from dtcore.video.source import VideoLike


@dataclass(frozen=True)
class CrossValidation:
    template: Any
    videos: list[VideoLike]
    truth: Array | list[list[str]]
    groups: Array | None
    splits: list[Split]
    predict_options: dict[str, int]

    def run(self, log: FaultLog, *, some_unreadable: bool) -> list[Any]:
        """The answer for each clip, or None if it is bad or in no test set."""
        # A search hides the faults of its clips among the failures of its candidates.
        hidden = _is_search(self.template) and log.on_error == "skip"
        if (some_unreadable or hidden) and option_values(self.template, "on_error"):
            self._find_bad_clips(log)
        try:
            return self._predictions(log)
        except BadClipsError:
            self._find_bad_clips(log)
            return self._predictions(log)

    def usable_splits(self, log: FaultLog) -> list[Split]:
        """The splits without their bad clips."""
        good = log.good
        splits = (
            Split(fold, train[np.isin(train, good)], test[np.isin(test, good)])
            for fold, train, test in self.splits
        )
        return [each for each in splits if each.test.size]

    def _predictions(self, log: FaultLog) -> list[Any]:
        if not (splits := self.usable_splits(log)):
            raise ValueError("no usable video is left to test")
        for fold, train, _ in splits:
            if isinstance(self.truth, np.ndarray) and len(left := np.unique(self.truth[train])) < 2:
                what = f"only the class {left[0]}" if left.size else "nothing"
                raise ValueError(
                    f"fold {fold} leaves {what} to train on; "
                    "another class needs clips in at least two folds"
                )
        predictions = [None] * len(self.videos)
        for _, train, test in splits:
            model = self._fit(self.template, train)
            model = getattr(model, "best_estimator_", model)  # a search would not take the options
            answers = model.predict([self.videos[i] for i in test], **self.predict_options)
            for i, answer in zip(test, answers, strict=True):
                predictions[i] = answer
        return predictions

    def _find_bad_clips(self, log: FaultLog) -> None:
        """Trains on all the clips, since one fold neither sees them all nor knows their numbers."""
        template = self.template.estimator if _is_search(self.template) else self.template
        while True:
            log.check(need_one=True)
            # A good clip stands in for each bad one, so that the others keep their places.
            stand_in = log.good[0]
            clips = [stand_in if i in log.faults else i for i in range(log.n_clips)]
            try:
                self._fit(template, np.array(clips))
                return
            except BadClipsError as error:
                for i in sorted({clips[position] for position in error.faults}):
                    log.add(i, error.faults[i])

    def _fit(self, template: Any, clips: Array) -> Any:
        model = clone(template)
        videos, y = [self.videos[i] for i in clips], [self.truth[i] for i in clips]
        if self.groups is None:
            return model.fit(videos, y)
        return _fit_with_groups(model, videos, y, self.groups[clips])


def _fit_with_groups(model: Any, videos: list[VideoLike], y: list[Any], groups: Array) -> Any:
    """Gives the groups to each part that can take them, at any depth of pipelines and searches."""
    if has_fit_parameter(model, "groups"):
        return model.fit(videos, y, groups=groups)
    parts = [model, *(p for p in model.get_params().values() if isinstance(p, BaseEstimator))]
    with config_context(enable_metadata_routing=True):
        for part in parts:
            if has_fit_parameter(part, "groups"):
                part.set_fit_request(groups=True)
            if {"estimator", "cv"} <= part.get_params(deep=False).keys():
                part.cv = _grouped(part.cv, len(set(groups)), are_tags(y))
        if get_routing_for_object(model).consumes("fit", ["groups"]):
            return model.fit(videos, y, groups=groups)
    return model.fit(videos, y)


def _is_search(estimator: Any) -> bool:
    return {"estimator", "cv", "refit"} <= estimator.get_params(deep=False).keys()


def _grouped(cv: Any, n_groups: int, tagged: bool) -> Any:
    """In place of plain k-fold splitting, which ignores groups, one that keeps them whole."""
    if type(cv) in (KFold, StratifiedKFold):
        cv = cv.n_splits
    if cv is None or isinstance(cv, Integral):
        if n_groups < 2:
            raise ValueError("tuning needs at least two groups among each fold's training clips")
        return (GroupKFold if tagged else StratifiedGroupKFold)(min(int(cv or 5), n_groups))
    return cv


def option_values(estimator: BaseEstimator, option: str) -> list[Any]:
    """The values of an option, in an estimator and in its parts."""
    return [estimator.get_params()[name] for name in _named(estimator, option)]


def _named(estimator: BaseEstimator, option: str) -> list[str]:
    return [name for name in estimator.get_params() if name.rpartition("__")[2] == option]


@contextmanager
def prepared(estimator: BaseEstimator, random_state: Seed, **options: Any) -> Iterator[Any]:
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
