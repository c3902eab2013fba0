"""Python values to and from a JSON tree, with their arrays kept beside it.

None, booleans, integers, finite floats, strings and lists stand for themselves. Any other value is
`{tag: content}`.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO, Any

import numpy as np

from dtcore.storage.schema import build, check_fields, fields_of, kind_of
from dtcore.storage.user_classes import USER_CLASSES, restore, state_of, user_class
from dtcore.support.checks import Array

BLOCK_BYTES = 2**18  # read at a time
MAX_DEPTH = 64
MAX_UNBACKED = 2**20  # the length of what takes no bytes in the file: a range, an empty array
_PLAIN_DTYPE = re.compile(r"[<>|][biufcU][1-9]\d*")
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def encode(value: Any, arrays: dict[str, Array], depth: int = 0) -> Any:
    """The tree for `value`. Its arrays are added to `arrays`, under the names in the tree."""
    _check_depth(depth)

    def child(item: Any) -> Any:
        return encode(item, arrays, depth + 1)

    cls = type(value)
    if kind := kind_of(value):
        check_fields(kind, fields := fields_of(value))  # so that what is saved can be loaded
        return {"kind": [kind, {name: child(item) for name, item in fields.items()}]}
    if USER_CLASSES.get(cls.__name__) is cls:
        return {"object": [cls.__name__, {key: child(v) for key, v in state_of(value).items()}]}
    match value:
        case np.ndarray() if value.dtype == object:
            _check_shape(value.shape)
            return {"objects": [value.shape, child(value.ravel().tolist())]}
        case np.generic():
            return {"scalar": child(np.asarray(value))}
        case np.ndarray() if not np.ma.is_masked(value):
            _check_dtype(value.dtype.str)
            _check_shape(value.shape)
            arrays[name := f"{len(arrays)}.npy"] = np.asarray(value, order="C")
            return {"array": name}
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
    raise ValueError(
        f"a {cls.__module__}.{cls.__qualname__} has no form as plain arrays and JSON; "
        "dtcore.storage.storable can give a class one"
    )


@dataclass(frozen=True)
class Decoder:
    """Rebuilds the value of a tree. Each format has its own way to find arrays and objects."""

    take_array: Callable[[Any], Array]
    make_object: Callable[[str, dict[str, Any]], Any] = lambda n, s: restore(user_class(n), s)

    def decode(self, tree: Any, depth: int = 0) -> Any:
        _check_depth(depth)

        def child(node: Any) -> Any:
            return self.decode(node, depth + 1)

        match tree:
            case None | int() | float() | str():
                return tree
            case list():
                return [child(node) for node in tree]
            case {"kind": [str(kind), dict(fields)]}:
                return build(kind, **{name: child(node) for name, node in fields.items()})
            case {"object": [str(name), dict(state)]}:
                return self.make_object(name, {key: child(node) for key, node in state.items()})
            case {"array": reference}:
                return self.take_array(reference)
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


def read_array(file: IO[bytes], n_bytes: int, dtype: str, shape: Any) -> Array:
    """The next array in a file that has `n_bytes` left, without a second copy of it in memory."""
    _check_dtype(dtype)
    _check_shape(shape)
    if (size := math.prod(shape) * np.dtype(dtype).itemsize) > n_bytes:
        raise ValueError(f"an array of shape {tuple(shape)} is larger than the file")
    array = np.empty(shape, dtype)
    raw = array.reshape(-1).view(np.uint8).data
    for start in range(0, size, BLOCK_BYTES):
        raw[start : start + BLOCK_BYTES] = file.read(min(BLOCK_BYTES, size - start))
    return array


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
