"""What the pictures share: colours, new axes, and text that is never taken for mathematics."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from dtcore.plots.text import printable
from dtcore.support.checks import Array

INK, MUTED, ACCENT = "#1f2933", "#7b8794", "#1f77b4"
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
LABEL_WIDTH = 28
_HUES = np.array([2, 4, 8, 0, 6, 18, 16, 12, 10, 14])  # of tab20: neighbours differ, grey is last


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """`ax`, or else the axes of a new figure of about this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(min(width, 40), min(height, 40)), layout="compressed")[1]


def colors(count: int) -> Array:
    """Distinct RGB colours from 0 to 1. The first twenty do not depend on `count`."""
    known = colormaps["tab20"](np.r_[_HUES, _HUES + 1])
    more = colormaps["turbo"](np.linspace(0, 1, max(count, 20) - 20))
    return np.vstack([known, more])[:count, :3]


def legend(ax: Axes, names: Iterable[object], palette: Array) -> None:
    """A key to the colours, to the right of `ax`."""
    labels = [printable(name, LABEL_WIDTH) for name in names]
    key = ax.legend(
        [Patch(color=color) for color in palette],
        [""] * len(labels),  # set below, since a label that starts with _ would be dropped
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        ncols=1 + len(labels) // 25,
        frameon=False,
        fontsize=9,
        handlelength=0.9,
    )
    for text, label in zip(key.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)
