"""Choosing among the channels and the series of a file that holds several."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Option = Literal["channel", "series"]

_MOST_LISTED = 24


class ChoiceError(ValueError):
    """A channel or a series must be chosen, or the chosen one is not there."""


@dataclass
class Selection:
    """What the user asked for, and what the file turns out to offer.

    Attributes
    ----------
    channel, series
        A place in the list of choices, from 0, or a name.
    or_first
        Whether to take the first choice where none was made, rather than to refuse.
    offered
        The names of the choices, for each option that a backend has looked at. A name may be "".
    """

    channel: int | str | None = None
    series: int | str | None = None
    or_first: bool = False
    offered: dict[Option, list[str]] = field(default_factory=dict)

    def pick(self, option: Option, names: Sequence[str]) -> int:
        """The place among `names` that was asked for."""
        self.offered[option], wanted = list(names), getattr(self, option)
        if wanted is None and (len(names) == 1 or self.or_first):
            return 0
        if isinstance(wanted, int) and wanted < len(names):
            return wanted
        matches = [i for i, name in enumerate(names) if name.casefold() == str(wanted).casefold()]
        if isinstance(wanted, str) and len(matches) == 1:
            return matches[0]
        listing = ", ".join(numbered(names)[:_MOST_LISTED]) + ", ..." * (len(names) > _MOST_LISTED)
        if wanted is None:
            plural = "channels" if option == "channel" else "series"
            raise ChoiceError(f"it has {len(names)} {plural}; choose its {option} from {listing}")
        raise ChoiceError(f"it has no {option} {wanted!r}, only {listing}")

    def check_used(self) -> None:
        """Refuses a choice that the file had no way to honour."""
        for option in ("channel", "series"):
            if option not in self.offered:
                self.pick(option, [""])


def numbered(names: Sequence[str]) -> list[str]:
    """Choices as the user sees them: "0 (DAPI)", or "0" for one without a name."""
    return [f"{i} ({name})" if name else str(i) for i, name in enumerate(names)]
