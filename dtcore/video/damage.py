"""Warning of a damaged recording once, however often one call reads it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_warned: ContextVar[set[str]] = ContextVar("warned")


@contextmanager
def warning_once() -> Iterator[None]:
    """Within this, as a block or a decorator, all sources of one file share one warning.

    The passes over one source always do. This is for calls that open a file afresh, as in folds.
    """
    token = _warned.set(_warned.get(set()))
    try:
        yield
    finally:
        _warned.reset(token)


class DamageWarner:
    """Warns about each file once. It belongs to the call that made it, in whichever thread."""

    def __init__(self) -> None:
        self._warned = _warned.get(set())

    def __call__(self, message: str) -> None:
        name = message.partition(" is damaged ")[0]  # the place may differ from pass to pass
        if name not in self._warned:
            warnings.warn(message, UserWarning, stacklevel=2)
            self._warned.add(name)  # only now, since a warning that raises must do so every time
