"""Labels, tags and groups, checked; and folds that respect them."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse

from dtcore.support.checks import Array

_Rows = list[int] | slice
_ALL = slice(None)
_FLAGS = {0: 0, 1: 1, "0": 0, "1": 1}  # False and True equal the first two


def one_for_each(values: Any, name: str, n_videos: int) -> Array:
    """`values` as an array (n_videos,), of which none is missing."""
    given: Array = np.ma.asarray(values, object)  # among text, NumPy would turn NaN into "nan"
    if given.shape != (n_videos,):
        raise ValueError(
            f"{name} must have one entry for each of the {n_videos} videos, not shape {given.shape}"
        )
    _refuse_missing(name, [[value] for value in given.tolist()])
    array = np.asarray(values)
    return np.array(array.tolist()) if array.dtype == object else array


def _refuse_missing(name: str, rows: list[list[Any]], remedy: str = "") -> None:
    if missing := [str(i) for i, row in enumerate(rows) if any(map(_is_missing, row))]:
        videos = f"video{'s' * (len(missing) > 1)} {', '.join(missing)}"
        raise ValueError(f"{name} is missing for {videos}{remedy}")


def _is_missing(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return not value.strip()
    # NaN and NaT differ from themselves, and pandas' NA compares to NA.
    return value is None or not (np.iterable(value) or str(value == value) == "True")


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


def are_tags(y: Any) -> bool:
    """Whether `y` gives each video a row of tags, rather than one class."""
    return len(getattr(y, "shape", ())) == 2 or any(map(_is_row, y))


def encode_tags(tags: Any, n_videos: int) -> tuple[Array, Array]:
    """The vocabulary, and a 0/1 matrix (n_videos, n_tags).

    Lists of tags give a sorted vocabulary. A 0/1 matrix keeps the order of its columns, which are
    named by a table's headings, or else by their numbers.
    """
    rows = _tag_rows(tags, n_videos)
    names = list(tags.columns) if hasattr(tags, "columns") else None
    # In lists, a lone number for each video is a tag, not a column.
    may_be_matrix = len(getattr(tags, "shape", ())) == 2 or len(rows[0]) > 1
    if names is not None or (may_be_matrix and _is_matrix(rows)):
        vocabulary = np.arange(len(rows[0])) if names is None else np.array(names)
        if vocabulary.ndim != 1 or len(np.unique(vocabulary)) < len(vocabulary):
            raise ValueError("each column of tags needs one name of its own")
        matrix = _zeros_and_ones(rows, vocabulary)
    else:
        sets = [set(row) for row in rows]
        if len({isinstance(tag, str) for tag in set().union(*sets)}) > 1:
            raise ValueError("tags must be all text or all numbers")
        vocabulary = np.array(ordered := sorted(set().union(*sets)))
        matrix = np.array([[tag in each for tag in ordered] for each in sets], float)
    if not matrix.any():
        raise ValueError("no video has a tag")
    return vocabulary, matrix


def _is_row(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes | Mapping)


def _tag_rows(tags: Any, n_videos: int) -> list[list[Any]]:
    if issparse(tags):
        tags = tags.toarray()
    elif hasattr(tags, "columns"):
        tags = np.asarray(tags, object)
    given = tags.tolist() if isinstance(tags, np.ndarray) else list(tags)
    rows = [list(each) if _is_row(each) else [each] for each in given]
    _refuse_missing("a tag", rows, "; a video without tags takes [], or zeros in a matrix")
    if not all(map(_is_row, given)):
        raise ValueError('tags must hold a list of tags for each video, such as ["sea", "calm"]')
    if len(rows) != n_videos:
        raise ValueError(f"there are {n_videos} videos but {len(rows)} lists of tags")
    return rows


def _is_matrix(rows: list[list[Any]]) -> bool:
    """Whether rows have a column for each tag. Tags may also be whole numbers, each given once."""
    values = {value for row in rows for value in row}
    if len(set(map(len, rows))) > 1 or not values:
        return False
    if values <= _FLAGS.keys():
        return True
    return all(isinstance(value, Real) for value in values) and (
        any(value % 1 or value < 0 for value in values) or any(len(set(r)) < len(r) for r in rows)
    )


def _zeros_and_ones(rows: list[list[Any]], names: Array) -> Array:
    for i, row in enumerate(rows):
        for name, value in zip(names.tolist(), row, strict=True):
            if _is_row(value) or value not in _FLAGS:
                raise ValueError(
                    f"a matrix of tags holds only 0 and 1, but video {i} has {value!r} in column "
                    f"{name!r}; to name the tags, give a list of them for each video"
                )
    return np.array([[_FLAGS[value] for value in row] for row in rows], float)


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
