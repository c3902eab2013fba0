"""Checks on arguments, with errors that name the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


def check_int(value: Any, name: str, least: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def check_float(value: Any, name: str, *, positive: bool = False) -> float:
    """`value` as a float, if it is finite and not negative (nor zero, with `positive`)."""
    valid = isinstance(value, Real) and math.isfinite(value) and float(value) >= 0
    if not valid or (positive and value == 0):
        kind = "a positive number" if positive else "a number of at least 0"
        raise ValueError(f"{name} must be {kind}, not {value!r}")
    return float(value)


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_real_array(values: Any, name: str) -> Array:
    """`values` as an array of finite real numbers, in its own dtype and memory."""
    if np.ma.is_masked(values):
        place = np.argwhere(np.ma.getmaskarray(values))[0].tolist()
        raise ValueError(f"{name} is masked at {place}; missing values are not supported")
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.dtype.kind == "f":
        with np.errstate(all="ignore"):
            suspect = not np.isfinite(array.sum())  # one pass, and no temporary array
        if suspect and not np.isfinite(array).all():
            place = np.argwhere(~np.isfinite(array))[0].tolist()
            raise ValueError(f"{name} has {array[tuple(place)]} at {place}; values must be finite")
    return array


def as_generator(random_state: Seed) -> np.random.Generator:
    """A generator from a seed, a generator or scikit-learn's `RandomState`."""
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31))
    return np.random.default_rng(random_state)
