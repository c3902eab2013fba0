"""Which frames and pixels of a file to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dtcore.support.checks import check_choice, check_float, check_int


@dataclass(frozen=True)
class ReadOptions:
    """The checked options of a `VideoReader`, which describes them."""

    gray: bool | Literal["auto"] | None = "auto"
    size: tuple[int, int] | None = None
    crop: tuple[int, int, int, int] | None = None
    start: int = 0
    stop: int | None = None
    fps: float | None = None
    white: float | None = None
    channel: int | str | None = None
    series: int | str | None = None

    def __post_init__(self) -> None:
        check_choice(self.gray, "gray", (True, False, None, "auto"))
        checked = vars(self)
        checked["start"] = check_int(self.start, "start", least=0)
        if self.stop is not None:
            checked["stop"] = check_int(self.stop, "stop", least=self.start + 1)
        if self.size is not None:
            checked["size"] = _pixels(self.size, "size", height=1, width=1)
        if self.crop is not None:
            checked["crop"] = _pixels(self.crop, "crop", top=0, left=0, height=1, width=1)
        for name in ("fps", "white"):
            if checked[name] is not None:
                checked[name] = check_float(checked[name], name, positive=True)
        for name in ("channel", "series"):
            if not isinstance(checked[name], str | None):
                checked[name] = check_int(checked[name], name, least=0)


def _pixels(values: Sequence[int], name: str, **least: int) -> tuple[int, ...]:
    if np.shape(values) != (len(least),):
        raise ValueError(f"{name} must be ({', '.join(least)}), not {values!r}")
    parts = zip(values, least, strict=True)
    return tuple(check_int(value, f"{name}'s {part}", least[part]) for value, part in parts)
