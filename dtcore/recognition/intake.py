"""How a model reads videos, so that every clip meets it at the same rate, colour and scale."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dtcore.storage import storable
from dtcore.video.patches import PatchBlock, PatchExtractor
from dtcore.video.reader import VideoReader
from dtcore.video.source import Source, VideoLike, open_video

_SURVEYED = 200  # clips whose headers decide the rate and colour
_MOST_PATCHES = 20_000  # scored in a clip, unless that is fewer than the next allows
_PATCHES_PER_FRAME = 24  # enough to label each second, and few enough to keep up with a decoder
_GOLDEN = 0.6180339887498949


@storable
@dataclass(frozen=True)
class Intake:
    reader: VideoReader | None
    patches: PatchExtractor
    fps: float | None
    color: bool
    #: The brightest value of a typical training clip, with white at 1.
    peak: float | None = None

    @classmethod
    def survey(
        cls, videos: list[VideoLike], reader: VideoReader | None, patches: PatchExtractor
    ) -> Self:
        """Takes a frame rate that suits the clips, and colour if they all have it."""
        rates = []
        color = True
        for video in videos[:: -(-len(videos) // _SURVEYED)]:
            with suppress(OSError, ValueError):  # an unreadable clip is reported when it is learned
                source = open_video(video, reader, n_jobs=1)
                color &= len(source.frame_shape) == 3 or bool(reader and reader.gray is False)
                rates += [source.fps] if source.fps else []
        return cls(reader, patches, _common_rate(rates), color)

    def open(self, video: VideoLike, name: str | None = None, threads: int | None = None) -> Source:
        reader = replace(self.reader or VideoReader(), gray=not self.color)
        return open_video(
            video,
            reader,
            gray=not self.color,
            max_side=self.patches.max_side,
            fps=self.fps,
            name=name,
            n_jobs=threads,
        )

    def open_all(self, videos: list[VideoLike]) -> list[Source]:
        return [self.open(video, f"video {i}", threads=1) for i, video in enumerate(videos)]

    def blocks(self, source: Source) -> Iterator[tuple[PatchBlock, float]]:
        """The patches to score, and how many each stands for: a long clip is thinned evenly."""
        seen, end, peak = 0, 0, 0.0
        for block in self.patches.blocks(source):
            count = len(block.positions)
            allowed = max(_MOST_PATCHES / max(source.n_frames or 0, block.end), _PATCHES_PER_FRAME)
            kept = min(count, int(allowed * (block.end - end)))
            if kept < count:
                index = (np.arange(seen, seen + kept) * _GOLDEN % 1 * count).astype(int)
                block = block.take(np.sort(index))
            seen, end = seen + kept, block.end
            if block.peak > peak and block.peak > (self.peak or 0):
                self.check_scale(source.name, block.peak)
            peak = max(peak, block.peak)
            yield block, count / max(kept, 1)
        self.check_scale(source.name, peak)

    def on_scale_of(self, sources: list[Source], peaks: list[float]) -> Self:
        """With the clips' median peak, unless it has one. A clip on another scale is refused."""
        intake = replace(self, peak=self.peak or sorted(peaks)[len(peaks) // 2] or 1.0)
        for source, peak in zip(sources, peaks, strict=True):
            intake.check_scale(source.name, peak)
        return intake

    def check_scale(self, name: str, peak: float) -> None:
        low, high = sorted((peak, self.peak or peak))
        if low > 0 and (high > 64 * low or (low <= 1.5 and high > 8)):
            raise ValueError(
                f"{name} is on another scale than the training clips: its values reach {peak:.3g} "
                f"times white, and theirs {self.peak:.3g}. Give its white level, as in "
                "Video(frames, white=255) or --white"
            )


def intake_of(model: Any) -> Intake | None:
    """How a fitted estimator of the HEM pipeline reads its videos."""
    intake = getattr(getattr(model, "features_", model), "intake_", None)
    return intake or getattr(getattr(model, "rule_", None), "intake", None)


def reader_of(model: Any) -> VideoReader | None:
    return getattr(model, "reader", None) or getattr(intake_of(model), "reader", None)


def _common_rate(rates: list[float]) -> float | None:
    """The rate of the slowest camera, bar a few odd clips.

    Faster clips then lose frames. Slower ones would repeat frames, and sort together for it.
    """
    usual = sorted(rate for rate in rates if 4 * rate >= np.median(rates))
    return usual[len(usual) // 10] if usual else None
