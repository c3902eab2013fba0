"""What happens to clips that cannot be used: each is named, in an error or in a warning."""

import warnings
from typing import Any, Literal

import numpy as np

from dtcore.support.checks import Array, check_choice

OnError = Literal["raise", "skip"]


class BadClipsError(ValueError, OSError):
    """Some clips cannot be used. `faults` holds the reason for each, by its place in the list."""

    def __init__(self, faults: dict[int, Exception]) -> None:
        reasons = "; ".join(str(faults[i]) for i in sorted(faults))
        count = f"{len(faults)} clips cannot be used: " if len(faults) > 1 else ""
        super().__init__(count + reasons)
        self.faults = faults

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.faults,)


class MissingClipsError(BadClipsError, FileNotFoundError):
    """The only fault is that files are missing."""


class FaultLog:
    """The faults of a list of clips, and the policy for them."""

    def __init__(self, n_clips: int, on_error: OnError) -> None:
        check_choice(on_error, "on_error", ("raise", "skip"))
        self.n_clips, self.on_error = n_clips, on_error
        self.faults: dict[int, Exception] = {}

    @property
    def good(self) -> list[int]:
        """The clips in which no fault has been found."""
        return [i for i in range(self.n_clips) if i not in self.faults]

    @property
    def will_raise(self) -> bool:
        return bool(self.faults) and self.on_error == "raise"

    def add(self, index: int, fault: Exception) -> None:
        self.faults[index] = fault
        if self.on_error == "skip":
            warnings.warn(f"skipping a clip: {fault}", stacklevel=2)

    def check(self, *, need_one: bool = False) -> None:
        """Raises one error that names every fault, unless they may be skipped.

        With `need_one`, they may not be skipped if no clip would be left.
        """
        if self.will_raise or (need_one and not self.good):
            faults = list(self.faults.values())
            missing = all(isinstance(fault, FileNotFoundError) for fault in faults)
            raise (MissingClipsError if missing else BadClipsError)(self.faults) from faults[0]

    def aligned(self, rows: Array, blank: float | None) -> Array:
        """A row for every clip, from `rows` for the good ones. Skipped clips get `blank`."""
        if not self.faults:
            return rows
        dtype = object if blank is None else rows.dtype
        every = np.full((self.n_clips, *rows.shape[1:]), blank, dtype)
        every[self.good] = rows
        return every
