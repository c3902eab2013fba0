"""Python values to and from a JSON tree, with the bytes of their arrays kept beside it.

None, booleans, integers, finite floats, strings and lists stand for themselves. Any other value is
`{kind: content}`. Arrays take their bytes from one stream, in the order in which the tree names
them, so no byte is used twice and a tree cannot describe more data than its file holds.
"""

import dataclasses
import math
import re
from pathlib import Path, PurePath
from typing import Any, TypeVar

import numpy as np

import dtcore
from dtcore.support.checks import Array

MAX_DEPTH = 64
MAX_UNBACKED = 2**20  # the length of what takes no bytes in the file: a range, an empty array
_PLAIN_DTYPE = re.compile(r"[<>|][biufcU][1-9]\d*")
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")

_Class = TypeVar("_Class", bound=type)
_classes: dict[str, type] = {}


def storable(cls: _Class) -> _Class:
    """Lets `save` and `load` handle a class, under its bare name.

    An estimator is stored as its parameters and its attributes that end in an underscore; any
    other class as the `__init__` fields of a dataclass. To choose its own form, a class
    defines `__stored__(self) -> dict` and the class method `__restore__(cls, state)`.
    """
    if _classes.get(cls.__name__, cls).__module__ != cls.__module__:
        raise ValueError(f"a storable class is already named {cls.__name__}")
    _classes[cls.__name__] = cls
    return cls


def is_unfitted(model: Any) -> bool:
    return callable(getattr(model, "fit", None)) and not any(map(_is_learned, vars(model)))


def encode(value: Any, arrays: list[Array], depth: int = 0) -> Any:
    """The tree for `value`. Its arrays are appended to `arrays`."""
    _check_depth(depth)

    def child(item: Any) -> Any:
        return encode(item, arrays, depth + 1)

    cls = type(value)
    if _classes.get(cls.__name__) is cls:
        return {"object": [cls.__name__, {key: child(v) for key, v in _state(value).items()}]}
    match value:
        case np.ndarray() if value.dtype == object:
            _check_shape(value.shape)
            return {"objects": [value.shape, child(value.ravel().tolist())]}
        case np.generic():
            return {"scalar": child(np.asarray(value))}
        case np.ndarray() if not np.ma.is_masked(value):
            _check_dtype(value.dtype.str)
            _check_shape(value.shape)
            arrays.append(np.asarray(value))
            return {"array": [value.dtype.str, value.shape]}
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | int() | float() | str():
            return value
        case list():
            return [child(item) for item in value]
        case tuple():
            return {"tuple": [child(item) for item in value]}
        case range():
            return {"range": [_short(value).start, value.stop, value.step]}
        case dict():
            return {"dict": [[child(key), child(item)] for key, item in value.items()]}
        case PurePath():
            return {"path": str(value)}
        case np.random.Generator():
            return {"generator": child(value.bit_generator.state)}
        case np.random.RandomState():
            return {"random_state": child(value.get_state(legacy=False))}
    if cls.__name__ == "FrozenEstimator":
        return {"frozen": child(value.estimator)}
    raise ValueError(f"a {cls.__module__}.{cls.__qualname__} has no form as plain arrays and JSON")


class Decoder:
    """Rebuilds the value of a tree, consuming `data`, the bytes of its arrays."""

    def __init__(self, data: memoryview) -> None:
        self.data = data

    def decode(self, tree: Any, depth: int = 0) -> Any:
        _check_depth(depth)

        def child(node: Any) -> Any:
            return self.decode(node, depth + 1)

        match tree:
            case None | int() | float() | str():
                return tree
            case list():
                return [child(node) for node in tree]
            case {"object": [str(name), dict(state)]}:
                cls = _find_class(name)  # first: its module registers the classes of its parts
                return _rebuild(cls, {key: child(node) for key, node in state.items()})
            case {"array": [str(dtype), list(shape)]}:
                return self._take_array(dtype, shape)
            case {"objects": [list(shape), list(items)]}:
                _check_shape(shape)
                return np.fromiter(child(items), object).reshape(shape)
            case {"scalar": array}:
                return child(array)[()]
            case {"float": str(text)}:
                return float(text)
            case {"tuple": list(items)}:
                return tuple(child(node) for node in items)
            case {"range": [start, stop, step]}:
                return _short(range(start, stop, step))
            case {"dict": list(pairs)}:
                return {child(key): child(node) for key, node in pairs}
            case {"path": str(text)}:
                return Path(text)
            case {"generator": state}:
                return np.random.Generator(_bit_generator(child(state)))
            case {"random_state": node}:
                state = child(node)
                legacy = np.random.RandomState(_bit_generator(state))
                legacy.set_state(state)
                return legacy
            case {"frozen": estimator}:
                from sklearn.frozen import FrozenEstimator

                return FrozenEstimator(child(estimator))
        raise ValueError("it holds a value of an unknown kind")

    def _take_array(self, dtype: str, shape: list[int]) -> Array:
        _check_dtype(dtype)
        _check_shape(shape)
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if size > len(self.data):
            raise ValueError(f"an array of shape {tuple(shape)} is larger than the file")
        taken, self.data = self.data[:size], self.data[size:]
        return np.frombuffer(taken, dtype).reshape(shape).copy()


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("__")


def _state(value: Any) -> dict[str, Any]:
    if hasattr(value, "__stored__"):
        return value.__stored__()
    if not hasattr(value, "get_params"):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    return value.get_params(deep=False) | {k: v for k, v in vars(value).items() if _is_learned(k)}


def _rebuild(cls: Any, state: dict[str, Any]) -> Any:
    if hasattr(cls, "__restore__"):
        return cls.__restore__(state)
    if not hasattr(cls, "get_params"):
        return cls(**state)
    estimator = cls(**{key: value for key, value in state.items() if not _is_learned(key)})
    for key in filter(_is_learned, state):
        setattr(estimator, key, state[key])
    return estimator


def _find_class(name: str) -> type:
    if name not in _classes and name in dir(dtcore):
        getattr(dtcore, name)
    if name not in _classes:
        raise ValueError(f"this version of dtcore has no storable class {name[:80]!r}")
    return _classes[name]


def _bit_generator(state: dict[str, Any]) -> np.random.BitGenerator:
    # NumPy indexes its buffers with these positions, unchecked.
    in_bounds = 0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4
    if state["bit_generator"] not in _BIT_GENERATORS or not in_bounds:
        raise ValueError("it holds an invalid random state")
    bits = getattr(np.random, state["bit_generator"])()
    bits.state = state
    return bits


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"its values are nested more than {MAX_DEPTH} deep")


def _check_dtype(dtype: str) -> None:
    if not _PLAIN_DTYPE.fullmatch(dtype):
        raise ValueError(f"arrays must hold numbers, booleans or text, not {dtype[:80]!r}")


def _check_shape(shape: Any) -> None:
    valid = len(shape) <= 64 and all(type(n) is int and n >= 0 for n in shape)
    if not valid or (0 in shape and math.prod(filter(None, shape)) > MAX_UNBACKED):
        raise ValueError("an array has an impossible shape")


def _short(span: range) -> range:
    if span[MAX_UNBACKED:]:
        raise ValueError(f"a range may have at most {MAX_UNBACKED:,} values")
    return span
