"""The video that is being watched, under a heat map and the boxes of its open events."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dtcore.monitoring.events import Moment
from dtcore.monitoring.watching import Update, Watcher
from dtcore.plots.style import colors
from dtcore.plots.text import printable
from dtcore.support.checks import Array
from dtcore.video.backends.recording import RawFrames, Recording
from dtcore.video.framing import Framing
from dtcore.video.scale import display_range, to_bytes

_TINT = 0.45  # at the threshold and above
_FAINTEST = 0.6  # the share of the threshold from which a place is tinted


class AlarmPainter:
    """Keeps the frames that a watcher reads, until the moment that covers them has been scored.

    Attributes
    ----------
    fps
        Of the source, once its first frame has been painted.
    """

    def __init__(self, watcher: Watcher) -> None:
        self.fps: float | None = None
        self._trackers, watcher.tap = watcher.trackers, self._tap
        self._palette = to_bytes(colors(len(self._trackers)), 0, 1)
        self._waiting: deque[Array] = deque()
        self._white = 255.0

    def frames(self, updates: Iterable[Update]) -> Iterator[Array]:
        """Each frame in 8-bit colour, at the size of the first. `updates` are the watcher's."""
        size, levels, layer = None, None, None
        for moment, _ in updates:
            if self._waiting:
                own_size = self._waiting[0].shape[1::-1]
                levels = levels or display_range(np.array(self._waiting), self._white)
                size = size or own_size
                # The last few frames of a source come after its last moment.
                layer = self._layer(moment, own_size) if moment else layer
            while self._waiting and levels and size:
                picture = Image.fromarray(to_bytes(self._waiting.popleft(), *levels)).convert("RGB")
                if layer:
                    picture.paste(layer, mask=layer)
                yield np.asarray(picture.resize(size))

    def _tap(self, recording: Recording) -> Recording:
        height, width, *depth = recording.shape
        convert = recording.converter(Framing((0, 0, height, width), (height, width), bool(depth)))
        self.fps, self._white = self.fps or recording.fps, recording.white

        def frames(start: int) -> RawFrames:
            for stamp, raw in recording.frames(start):
                convert(raw, frame := np.empty(recording.shape, recording.dtype.newbyteorder("=")))
                self._waiting.append(frame)
                yield stamp, raw

        return replace(recording, frames=frames)

    def _layer(self, moment: Moment, size: tuple[int, int]) -> Image.Image:
        layer = Image.new("RGBA", size)
        if moment.area:
            top, left, height, width = moment.area
            layer.paste(self._heat(moment, (width, height)), (left, top))
        draw, line = ImageDraw.Draw(layer), max(1, round(min(size) / 200))
        font, lowest = ImageFont.load_default(max(10, min(size) // 24)), 0
        for tracker, color in zip(self._trackers, map(tuple, self._palette.tolist()), strict=False):
            if not tracker.is_open:
                continue
            words = f"{printable(tracker.label, 28)} {moment.scores[tracker.index]:.2f}"
            *_, length, tall = map(int, draw.textbbox((2, 2), words, font))
            if box := moment.box(tracker.index, tracker.threshold):
                top, left, height, width = box
                draw.rectangle((left, top, left + width - 1, top + height - 1), None, color, line)
                x, y = max(min(left, size[0] - length - 2), 0), max(top - tall - 2, 0)
            else:
                x, y, lowest = 0, lowest, lowest + tall + 2
            draw.rectangle((x, y, x + length + 2, y + tall + 1), color)
            draw.text((x + 2, y + 1), words, "white", font)
        return layer

    def _heat(self, moment: Moment, size: tuple[int, int]) -> Image.Image:
        """Each place in the colour of the label that is nearest to its threshold there."""
        shares = np.array([moment.maps[each.index] / each.threshold for each in self._trackers])
        cover = _TINT * np.clip((shares.max(axis=0) - _FAINTEST) / (1 - _FAINTEST), 0, 1)
        paint = np.dstack([self._palette[shares.argmax(axis=0)], to_bytes(cover, 0, 1)])
        return Image.fromarray(paint).resize(size, Image.Resampling.BICUBIC)
