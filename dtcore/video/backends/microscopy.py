"""What ImageJ, OME and tifffile note about a stack: its axes, its clock and its channels' names."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

# OME has a fixed list of symbols. ImageJ keeps whatever was typed, and escapes the micro sign.
_UNITS = {
    1e-12: "ps psec picosecond",
    1e-9: "ns nsec nanosecond",
    1e-6: "us usec \u03bcs \u03bcsec \\u00b5s \\u00b5sec microsec microsecond",
    1e-3: "ms msec millisec millisecond",
    1e-2: "cs",
    1e-1: "ds",
    1.0: "s sec second",
    60.0: "m min minute",
    3600.0: "h hr hour",
    86400.0: "d day",
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}


@dataclass(frozen=True)
class Notes:
    """`stamps` are in seconds, one for each time point, if the file has them all."""

    fps: float | None = None
    white: float | None = None
    channels: list[str] = field(default_factory=list)
    stamps: list[float] = field(default_factory=list)

    def channel_names(self, count: int) -> list[str]:
        return self.channels if len(self.channels) == count else [""] * count


def read_notes(tiff: Any, series: int) -> Notes:
    """The notes on one series of an open `TiffFile`. Those that make no sense are passed over."""
    if tiff.is_ome:
        with suppress(ElementTree.ParseError):
            if images := ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels"):
                return _ome_notes(images[min(series, len(images) - 1)])
    notes = tiff.imagej_metadata or _tifffile_notes(tiff)
    if interval := _positive(notes.get("finterval")):
        fps = _positive(1 / _seconds(interval, notes.get("tunit")))
    else:
        fps = _positive(notes.get("fps"))
    labels = notes.get("Labels")
    channels = labels[: notes.get("channels", 1)] if isinstance(labels, list) else []
    return Notes(fps, _positive(notes.get("white")), [str(label) for label in channels])


def declared_axes(tiff: Any) -> tuple[str, tuple[int, ...]]:
    """The axes and the shape that the first page promises, whether or not the rest is there."""
    page = tiff.pages.first
    if (notes := tiff.imagej_metadata) and not tiff.is_ome:
        shape = tuple(notes.get(axis, 1) for axis in ("frames", "slices", "channels"))
        if math.prod(shape) != notes.get("images", math.prod(shape)):
            shape = (notes["images"], 1, 1)
        return "TZC" + page.axes, (*shape, *page.shape)
    notes = _tifffile_notes(tiff)
    shape = tuple(notes.get("shape", ()))
    return notes.get("axes") or "Q" * len(shape), shape


def _tifffile_notes(tiff: Any) -> dict[str, Any]:
    with suppress(ValueError):
        return json.loads(tiff.pages.first.shaped_description or "{}")
    return {}


def _ome_notes(pixels: ElementTree.Element) -> Notes:
    times: dict[int, float] = {}
    for plane in pixels.findall("{*}Plane"):
        with suppress(KeyError, ValueError):
            seconds = _seconds(float(plane.attrib["DeltaT"]), plane.get("DeltaTUnit"))
            times.setdefault(int(plane.attrib["TheT"]), seconds)
    stamps = [times[t] for t in sorted(times)]
    if len(stamps) > 1 and stamps[-1] > stamps[0]:  # when frames were taken, not when they were due
        interval = (stamps[-1] - stamps[0]) / (max(times) - min(times))
    else:
        increment = _positive(pixels.get("TimeIncrement")) or math.nan
        stamps, interval = [], _seconds(increment, pixels.get("TimeIncrementUnit"))
    channels = [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
    return Notes(_positive(1 / interval), None, channels, stamps)


def _seconds(value: float, unit: object) -> float:
    """NaN for a unit that is not one of time, such as "frame"."""
    name = str(unit or "s").strip().casefold()
    return value * _SECONDS.get(name, _SECONDS.get(name.removesuffix("s"), math.nan))


def _positive(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return float(value) if 0 < float(value) < math.inf else None
    return None
