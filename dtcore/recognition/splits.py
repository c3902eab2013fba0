"""Which clips each fold of an evaluation trains on and tests."""

import warnings
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from dtcore.recognition.folds import encode_groups, one_for_each, stratified_folds
from dtcore.support.checks import Array, check_int


class Split(NamedTuple):
    """A fold's name, and the indices of its clips."""

    fold: Any
    train: Array
    test: Array


def make_splits(
    folds: Any, strata: Array, groups: Any, together: Array, rng: np.random.Generator
) -> tuple[Array, list[Split]]:
    """Each clip's fold and each fold's split, for the `folds` and `groups` of `evaluate`.

    `together` indexes the groups once those that share copies are joined. None of these is ever on
    both sides of a split.
    """
    if folds is None or isinstance(folds, Integral):
        n_folds = 5 if folds is None else check_int(folds, "folds", least=2)
        folds = stratified_folds(strata, together, n_folds, rng)
    if hasattr(folds, "get_n_splits"):
        pairs = folds.split(strata, strata, None if groups is None else together)
        splits = [Split(k, *map(np.asarray, pair)) for k, pair in enumerate(pairs)]
        folds = np.full(len(strata), -1)
        for fold, _, test in splits:
            if (folds[test] >= 0).any():
                raise ValueError("the splitter must not test a video more than once")
            folds[test] = fold
    else:
        folds = one_for_each(folds, "folds", len(strata))
        if len(names := np.unique(folds)) < 2:
            raise ValueError(
                "at least two folds are needed, and so two groups that share no copy of a clip"
            )
        splits = [Split(k, np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in names]

    index = encode_groups(groups, len(strata))
    for _, train, test in splits:
        if (leaked := test[np.isin(index[test], index[train])]).size:
            what = (
                f"video {leaked[0]}" if groups is None else f"group {np.array(groups)[leaked[0]]}"
            )
            raise ValueError(f"{what} lies in more than one fold, so it would test on itself")
    if any(np.isin(together[test], together[train]).any() for _, train, test in splits):
        return _with_copies_together(folds, splits, together)
    return folds, splits


def _with_copies_together(
    folds: Array, splits: list[Split], together: Array
) -> tuple[Array, list[Split]]:
    """Moves each copy, with the rest of its group, to the fold of the first."""
    moved = folds[np.unique(together, return_index=True)[1][together]]
    tests = [np.flatnonzero(moved == each.fold) for each in splits]
    splits = [
        Split(fold, train[~np.isin(together[train], together[test])], test)
        for (fold, train, _), test in zip(splits, tests, strict=True)
        if test.size
    ]
    if not splits or not all(each.train.size for each in splits):
        raise ValueError("the folds hold copies of each other's clips, so none can test another")
    warnings.warn(
        f"some clips have identical copies in other folds; {np.sum(moved != folds)} of "
        f"{len(folds)} clips were moved, so that none is tested on its own copy",
        stacklevel=4,
    )
    return moved, splits
