"""Saving classes that are not dtcore's own, and so have no schema."""

import dataclasses
from typing import Any, TypeVar

_Class = TypeVar("_Class", bound=type)
USER_CLASSES: dict[str, type] = {}


def storable(cls: _Class) -> _Class:
    """Let `save` and `load` handle a class of yours, under its bare name.

    An estimator is stored as its parameters and its attributes that end in an underscore; any
    other class as the `__init__` fields of a dataclass. To choose its own form, a class defines
    `__stored__(self) -> dict` and the class method `__restore__(cls, state)`.

    Parameters
    ----------
    cls : type
        The class, which must be registered before a file that holds it is loaded.

    Returns
    -------
    type
        `cls`, so that this can decorate it.
    """
    if USER_CLASSES.get(cls.__name__, cls).__module__ != cls.__module__:
        raise ValueError(f"a storable class is already named {cls.__name__}")
    USER_CLASSES[cls.__name__] = cls
    return cls


def user_class(name: str) -> type:
    if name not in USER_CLASSES:
        raise ValueError(f"there is no storable class {name[:80]!r}; import it before loading")
    return USER_CLASSES[name]


def is_learned(name: str) -> bool:
    """Whether scikit-learn's convention marks an attribute as set by `fit`."""
    return name.endswith("_") and not name.startswith("__")


def learned_by(estimator: object) -> dict[str, Any]:
    return {name: value for name, value in vars(estimator).items() if is_learned(name)}


def state_of(value: Any) -> dict[str, Any]:
    if hasattr(value, "__stored__"):
        return value.__stored__()
    if hasattr(value, "get_params"):
        return value.get_params(deep=False) | learned_by(value)
    return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}


def restore(cls: Any, state: dict[str, Any]) -> Any:
    if hasattr(cls, "__restore__"):
        return cls.__restore__(state)
    learned = list(filter(is_learned, state)) if hasattr(cls, "get_params") else []
    value = cls(**{name: item for name, item in state.items() if name not in learned})
    for name in learned:
        setattr(value, name, state[name])
    return value
