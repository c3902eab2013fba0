"""The confusion matrix, and the course of learning."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dtcore.lds.em_solver import Fit
from dtcore.plots.style import ACCENT, INK, LABEL_WIDTH, LITERAL, axes
from dtcore.plots.text import printable
from dtcore.recognition.results import Evaluation
from dtcore.synthesis.avdl import AVDL

_MOST_NUMBERED = 30  # classes; beyond that, cells are too small for their counts
_MOST_NAMED = 80


def confusion_size(evaluation: Evaluation) -> tuple[float, float]:
    """Inches that leave room for the cells and for the names beside them."""
    longest = max(len(printable(name, LABEL_WIDTH)) for name in evaluation.classes)
    cells = float(np.clip(0.34 * len(evaluation.classes), 2.4, 12))
    return cells + 0.6 + 0.075 * longest, cells + 0.6 + 0.055 * longest


def confusion(evaluation: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Draw how often each true class (row) got each prediction (column).

    Right answers are blue and wrong ones red. A cell's shade is its share of its row.

    Parameters
    ----------
    evaluation : Evaluation
        What `evaluate` gave.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    ax, counts = axes(ax, *confusion_size(evaluation)), evaluation.confusion
    shares, count = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), len(counts)
    shades = np.where(counts > 0, 0.15 + 0.65 * shares, 0)  # even one mistake shows
    ax.imshow(shades * (2 * np.eye(count) - 1), "RdBu", vmin=-1, vmax=1, interpolation="none")
    if count <= _MOST_NUMBERED:
        for row, column in np.argwhere(counts):
            color = "white" if shades[row, column] > 0.55 else INK
            ax.text(column, row, counts[row, column], ha="center", va="center", c=color, size=9)
    if count <= _MOST_NAMED:
        names = [printable(name, LABEL_WIDTH) for name in evaluation.classes]
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(count), names, size=9, **slant, **LITERAL)
        ax.set_yticks(range(count), names, size=9, **LITERAL)
    ax.set(xlabel="Predicted", ylabel="True", frame_on=False)
    for lines in (ax.hlines, ax.vlines):
        lines(np.arange(1, count) - 0.5, -0.5, count - 0.5, "white", lw=min(30 / count, 2))
    ax.tick_params(length=0)
    return ax


def convergence(fitted: Fit | AVDL, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """Draw the objective of a `Fit`, which rises, or the cost of an `AVDL`, which falls.

    Parameters
    ----------
    fitted : Fit or AVDL
        The result of learning.
    label : str, optional
        Names this run in a legend, so that several can share one `ax`.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    if isinstance(fitted, Fit):
        history, names = fitted.history, ("Pass over the data", "Objective (nats per value)")
    elif hasattr(fitted, "history_"):
        history, names = fitted.history_, ("Coding", "Cost")
    else:
        raise ValueError(f"convergence needs a Fit or a fitted AVDL, not {type(fitted).__name__}")
    ax = axes(ax, 5, 3.2)
    ax.plot(history, ".-" if len(history) < 60 else "-", label=label, c=None if label else ACCENT)
    ax.set(xlabel=names[0], ylabel=names[1])
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.grid(axis="y", alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)
    if label:
        ax.legend(frameon=False)
    return ax
