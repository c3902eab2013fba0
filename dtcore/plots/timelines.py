"""Events along a line of time."""

from collections.abc import Iterable, Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dtcore.monitoring.events import Event
from dtcore.plots.page import Html, drawing, element, table
from dtcore.plots.style import LABEL_WIDTH, LITERAL, MUTED, axes, colors
from dtcore.plots.text import counted, printable
from dtcore.support.checks import check_float

_UNITS = {"Hours": 3600, "Minutes": 60, "Seconds": 1}
_LEAST_UNITS = 5  # along the axis, or else the next smaller unit is used


def timeline(
    events: Iterable[Event], *, duration: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a row for each label, with a bar for each of its events.

    Parameters
    ----------
    events : iterable of Event
        What `watch` gave. One that has not ended runs to the right edge.
    duration : float, optional
        The seconds to show. By default up to the last event's end.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    events = _distinct(events)
    labels = sorted({event.label for event in events}, key=str)
    if duration is None:
        duration = max((event.end or event.start + 1 for event in events), default=1)
    duration = check_float(duration, "duration", positive=True)
    name = next((n for n, unit in _UNITS.items() if duration >= _LEAST_UNITS * unit), "Seconds")
    ax, unit = axes(ax, *_size(events)), _UNITS[name]
    for row, (label, color) in enumerate(zip(labels, colors(len(labels)), strict=True)):
        spans = [
            (e.start, duration if e.end is None else e.end) for e in events if e.label == label
        ]
        bars = [(start / unit, (end - start) / unit) for start, end in spans]
        ax.broken_barh(
            bars, (row - 0.3, 0.6), color=tuple(color), lw=1
        )  # the edge shows a brief one
    if not events:
        ax.text(0.5, 0.5, "No events", c=MUTED, ha="center", va="center", transform=ax.transAxes)
    ax.set_yticks(range(len(labels)), [printable(k, LABEL_WIDTH) for k in labels], **LITERAL)
    ax.set(xlim=(0, duration / unit), ylim=(max(len(labels), 1) - 0.5, -0.5), xlabel=name)
    ax.set_axisbelow(True)
    ax.grid(axis="x", alpha=0.3)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def events_section(events: Iterable[Event], most_listed: int) -> Iterator[Html]:
    """For a report: the timeline, and a table of the events with the highest scores."""
    events = _distinct(events)
    listed = sorted(events, key=lambda event: -event.score)[:most_listed]
    part = f" The {len(listed)} with the highest scores are listed." * (len(listed) < len(events))
    yield element("h2", "Events")
    yield element("p", f"{counted(len(events), 'event')}.{part}" if events else "There were none.")
    if events:
        figure = Figure(_size(events), layout="constrained")
        timeline(events, ax=figure.subplots())
        yield drawing(figure, "Timeline of the events")
        header = ["Label", "Start (s)", "End (s)", "Score", "Top, left, height, width"]
        yield table(header, map(_cells, sorted(listed, key=lambda event: event.start)))


def _cells(event: Event) -> list[object]:
    end, box = "" if event.end is None else f"{event.end:.1f}", ", ".join(map(str, event.box or ()))
    return [event.label, f"{event.start:.1f}", end, f"{event.score:.2f}", box]


def _distinct(events: Iterable[Event]) -> list[Event]:
    """Each event once, as it was last given."""
    return list({(event.label, event.start): event for event in events}.values())


def _size(events: list[Event]) -> tuple[float, float]:
    return 8, 0.9 + 0.35 * len({event.label for event in events})
