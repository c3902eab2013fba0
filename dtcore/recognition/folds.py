"""Labels and groups, checked; and folds that respect them."""

from typing import Any

import numpy as np

from dtcore.support.checks import Array

_Rows = list[int] | slice
_ALL = slice(None)


def one_for_each(values: Any, name: str, n_videos: int) -> Array:
    array = np.asarray(values)
    if array.shape != (n_videos,):
        raise ValueError(
            f"{name} must have one entry for each of the {n_videos} videos, not shape {array.shape}"
        )
    if missing := [i for i, v in enumerate(array.tolist()) if v is None or v != v]:
        raise ValueError(f"{name} is missing for video {missing[0]}")
    return array


def encode_classes(y: Any, n_videos: int, kept: _Rows = _ALL) -> tuple[Array, Array]:
    """The sorted classes of the `kept` videos, and each one's index among them."""
    classes, index = np.unique(one_for_each(y, "y", n_videos)[kept], return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"at least two classes are needed, but every label is {classes.tolist()[0]!r}"
        )
    return classes, index


def encode_groups(groups: Any, n_videos: int, kept: _Rows = _ALL) -> Array:
    """An index for the group of each `kept` video. Without groups, each video is its own."""
    names = np.arange(n_videos) if groups is None else one_for_each(groups, "groups", n_videos)
    return np.unique(names[kept], return_inverse=True)[1]


def encode_tags(tags: Any, n_videos: int) -> tuple[Array, Array]:
    """The sorted vocabulary, and a 0/1 matrix (n_videos, n_tags)."""
    if any(isinstance(each, str) or not np.iterable(each) for each in tags):
        raise ValueError('tags must hold a list of tags for each video, such as ["sea", "calm"]')
    sets = [set(each) for each in tags]
    if len(sets) != n_videos:
        raise ValueError(f"there are {n_videos} videos but {len(sets)} lists of tags")
    vocabulary = sorted(set().union(*sets))
    if not vocabulary:
        raise ValueError("no video has a tag")
    return np.array(vocabulary), np.array(
        [[tag in each for tag in vocabulary] for each in sets], float
    )


def stratified_folds(y: Array, groups: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """A fold for each video. Groups stay whole, and each class spreads over as many as it can.

    scikit-learn's splitters refuse classes with fewer clips than folds, which are usual here.
    """
    counts = np.zeros((groups.max() + 1, y.max() + 1))
    np.add.at(counts, (groups, y), 1)
    held, folds = np.zeros((n_folds, counts.shape[1])), np.empty(len(counts), int)
    shuffled = rng.permutation(len(counts))
    for group in shuffled[np.argsort(-counts.sum(axis=1)[shuffled], kind="stable")]:
        folds[group] = np.lexsort((held.sum(axis=1), held @ counts[group]))[0]
        held[folds[group]] += counts[group]
    return folds[groups]
