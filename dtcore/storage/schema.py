"""Schemas, which say what each field of a stored object must be. `kinds.py` defines them.

Axes are named. A letter must have one size throughout its object. A longer name, such as
"outputs", must have one size throughout the model, so that its parts are known to fit together.
"""

from collections.abc import Callable, MutableMapping
from importlib import import_module
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dtcore.storage.user_classes import is_learned, learned_by, restore

Sizes: TypeAlias = MutableMapping[str, float]


class Field(NamedTuple):
    description: str
    accepts: Callable[[Any, Sizes], bool]

    def __or__(self, other: "Field") -> "Field":
        return Field(
            f"{self.description} or {other.description}",
            lambda value, sizes: self.accepts(value, sizes) or other.accepts(value, sizes),
        )

    def apart(self, *axes: str) -> "Field":
        """The same, but each value has sizes of its own for these axes."""

        def accepts(value: Any, sizes: Sizes) -> bool:
            own = dict[str, float]()
            fits = self.accepts(value, own)
            return fits and _agree(sizes, {axis: n for axis, n in own.items() if axis not in axes})

        return Field(self.description, accepts)


def _plain(description: str, accepts: Callable[[Any], bool]) -> Field:
    return Field(description, lambda value, _: accepts(value))


ANYTHING = _plain("any value", lambda v: True)
NONE = _plain("None", lambda v: v is None)
TEXT = _plain("text", lambda v: isinstance(v, str))
FLAG = _plain("true or false", lambda v: isinstance(v, bool | np.bool_))
NUMBER = _plain("a finite number", lambda v: isinstance(v, Real) and bool(np.isfinite(float(v))))
POSITIVE = _plain("a positive number", lambda v: isinstance(v, Real) and float(v) > 0)
WHOLE = _plain("a whole number", lambda v: isinstance(v, Integral) and int(v) >= 0)
COUNT = _plain("a positive whole number", lambda v: isinstance(v, Integral) and int(v) > 0)


def choice(*words: str) -> Field:
    return _plain(f"one of {words}", lambda v: isinstance(v, str) and v in words)


def having(method: str) -> Field:
    """An object of a user's class."""
    return _plain(f"an object with {method}()", lambda v: not kind_of(v) and hasattr(v, method))


def sequence(item: Field, length: int | str | None = None) -> Field:
    def accepts(value: Any, sizes: Sizes) -> bool:
        if not (isinstance(value, list | tuple) and all(item.accepts(v, sizes) for v in value)):
            return False
        return (
            _agree(sizes, {length: len(value)})
            if isinstance(length, str)
            else length in (None, len(value))
        )

    return Field(f"a sequence of {length or 'items'}, each {item.description}", accepts)


def array(axes: str, kinds: str = "biufcUO", holding: str = "values") -> Field:
    """`kinds` are NumPy's letters for dtypes. `axes` may end in "...", for any further ones."""
    names = axes.removesuffix("...").split()

    def accepts(value: Any, sizes: Sizes) -> bool:
        if not isinstance(value, np.ndarray) or value.dtype.kind not in kinds:
            return False
        shape = value.shape[: len(names)] if axes.endswith("...") else value.shape
        fits = len(shape) == len(names) and all(
            _agree(sizes, {a: n}) for a, n in zip(names, shape, strict=True)
        )
        return fits and (kinds != "f" or bool(np.isfinite(value).all()))

    return Field(f"an array of {holding} with the axes ({axes})", accepts)


def floats(axes: str) -> Field:
    return array(axes, "f", "finite numbers")


def integers(axes: str) -> Field:
    return array(axes, "iu", "whole numbers")


def part(*kinds: str) -> Field:
    """An object of one of these kinds."""

    def accepts(value: Any, sizes: Sizes) -> bool:
        if (kind := kind_of(value)) is None or kind not in kinds:
            return False
        own = check_fields(kind, fields_of(value))
        fits = _agree(own, SCHEMAS[kind].sizes(value))
        return fits and _agree(sizes, {axis: size for axis, size in own.items() if len(axis) > 1})

    return Field(f"a {' or '.join(kinds)}", accepts)


def _agree(sizes: Sizes, more: Sizes) -> bool:
    return all(sizes.setdefault(axis, size) == size for axis, size in more.items())


class Schema(NamedTuple):
    module: str
    fields: dict[str, Field]  # the constructor's arguments, and what `fit` adds, which ends in _
    sizes: Callable[[Any], Sizes]  # the axes of an object that none of its arrays show

    @property
    def is_estimator(self) -> bool:
        return any(map(is_learned, self.fields))


SCHEMAS: dict[str, Schema] = {}


def define(path: str, sizes: Callable[[Any], Sizes] = lambda _: {}, /, **fields: Field) -> str:
    """Gives a schema to the class at `path` below dtcore, and returns the name of its kind."""
    module, _, kind = path.rpartition(".")
    SCHEMAS[kind] = Schema(f"dtcore.{module}", fields, sizes)
    return kind


def kind_of(value: object) -> str | None:
    """The name of a value's schema, if it has one."""
    name = type(value).__name__
    return name if name in SCHEMAS and type(value).__module__ == SCHEMAS[name].module else None


def fields_of(value: Any) -> dict[str, Any]:
    """What is stored of a value that has a schema. Users may add fitted attributes of their own."""
    if hasattr(value, "__stored__"):
        return value.__stored__()
    schema = SCHEMAS[type(value).__name__]
    arguments = {name: getattr(value, name) for name in schema.fields if not is_learned(name)}
    return arguments | (learned_by(value) if schema.is_estimator else {})


def check_fields(kind: str, fields: dict[str, Any]) -> Sizes:
    """Refuses fields that do not suit the schema, and returns the sizes of their axes."""
    if kind not in SCHEMAS:
        raise ValueError(f"this version of dtcore knows no kind {kind[:80]!r}")
    schema, sizes = SCHEMAS[kind], dict[str, float]()
    for name in fields.keys() - schema.fields.keys():
        if not (schema.is_estimator and is_learned(name)):
            raise ValueError(f"a {kind} has no field {name[:80]!r}")
    is_fitted = any(is_learned(name) for name in fields.keys() & schema.fields.keys())
    for name, expected in schema.fields.items():
        is_needed = is_fitted or not is_learned(name)
        if is_needed and not (name in fields and expected.accepts(fields[name], sizes)):
            raise ValueError(f"{kind}.{name} must be {expected.description}, and fit the rest")
    return sizes


def build(kind: str, /, **fields: Any) -> Any:
    """The object that has these fields, if they suit its schema."""
    check_fields(kind, fields)
    return restore(getattr(import_module(SCHEMAS[kind].module), kind), fields)
