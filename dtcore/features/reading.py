"""How a model reads videos, so that every clip meets it at the same rate, colour and scale."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from dtcore.features.batch import ClipBatch
from dtcore.features.store import Pass, file_key, remembered, replayed
from dtcore.video.patches import Scale, patch_blocks
from dtcore.video.reader import VideoReader
from dtcore.video.scale import check_same_scale
from dtcore.video.source import VideoSource
from dtcore.video.stream import FrameStream
from dtcore.video.timing import is_same_rate

_LEEWAY = 0.15  # how far a rate may be rounded, and the share of clips that may then repeat frames
_MOST_KEPT = 1000  # patches of a window; more cost more to keep for another pass than to read again


class Header(NamedTuple):
    """What the start of a clip tells."""

    fps: float | None
    color: bool


def read_headers(batch: ClipBatch, reader: VideoReader | None) -> dict[int, Header]:
    """Opens each clip, with `reader` or else the batch's. Those that fail are logged as faults."""

    def read(source: VideoSource) -> Header:
        with replace(source, reader=reader or source.reader).open() as stream:
            return Header(stream.fps, len(stream.frame_shape) == 3)

    def read_once(source: VideoSource) -> Header:
        return remembered(file_key(source, Header, reader), lambda: read(source))

    return batch.map(read_once, "Opening clips", in_process=True)


@dataclass(frozen=True)
class ReadSpec:
    """Plain data that fixes which frames a model sees of any clip.

    Attributes
    ----------
    reader
        For paths, unless the source brings its own.
    peak
        For a model that depends on pixel scale, the level of a typical training clip, with white
        at 1. None where each window brings its own level.
    """

    reader: VideoReader | None
    color: bool
    fps: float | None
    max_side: int | None
    peak: float | None = None
    trim_bars: bool = False
    quick_color: bool = False

    @classmethod
    def suiting(
        cls, headers: dict[int, Header], reader: VideoReader | None, max_side: int | None
    ) -> Self:
        """Takes a frame rate that suits the clips, and colour if they all have it."""
        rates = [header.fps for header in headers.values() if header.fps]
        color = all(header.color for header in headers.values())
        return cls(reader, color, _common_rate(rates), max_side)

    def at_a_round_rate(self, headers: dict[int, Header]) -> Self:
        """Where cameras differ, with the nearest multiple of 5 as its rate, if that harms few.

        The rate then hangs less on which few clips are the slowest. So other folds, and a
        collection that has grown, can mostly use what was already learned of each clip.
        """
        rates = [header.fps for header in headers.values() if header.fps]
        if not self.fps or np.mean([is_same_rate(each, self.fps) for each in rates]) > 0.5:
            return self
        fps = 5.0 * round(self.fps / 5)
        if abs(fps / self.fps - 1) > _LEEWAY:
            return self
        slower = np.mean([each < fps and not is_same_rate(each, fps) for each in rates])
        return self if slower > _LEEWAY else replace(self, fps=fps)

    def open(self, source: VideoSource) -> AbstractContextManager[FrameStream]:
        source = replace(source, reader=source.reader or self.reader)
        return source.open(
            color=self.color,
            max_side=self.max_side,
            fps=self.fps,
            trim_bars=self.trim_bars,
            quick_color=self.quick_color,
        )

    def patches(self, source: VideoSource, scales: Sequence[Scale]) -> Pass:
        """A pass of `patch_blocks`. Within `reading_once`, it may not have to open the file."""

        def read() -> Pass:
            with self.open(source) as stream:
                yield from patch_blocks(scales, stream)

        are_few = all(each.budget and each.budget.first <= _MOST_KEPT for each in scales)
        key = file_key(source, replace(self, peak=None), *scales) if are_few else None
        return replayed(key, read)

    def on_scale_of(self, batch: ClipBatch, peaks: dict[int, float]) -> Self:
        """With the clips' median peak, unless it has one. A clip on another scale is a fault."""
        spec = replace(self, peak=self.peak or sorted(peaks.values())[len(peaks) // 2] or 1.0)
        for i, peak in peaks.items():
            try:
                spec.check_scale(batch.sources[i].name, peak)
            except ValueError as error:
                batch.add(i, error)
        return spec

    def check_scale(self, name: str, peak: float) -> None:
        check_same_scale(name, peak, self.peak or peak)


def _common_rate(rates: list[float]) -> float | None:
    """The rate of the slowest camera, bar a few odd clips.

    Faster clips then lose frames. Slower ones would repeat frames, and sort together for it.
    """
    if not rates:
        return None
    lowest_usual = np.median(rates) / 4
    usual = sorted(rate for rate in rates if rate >= lowest_usual)
    return usual[len(usual) // 10]
