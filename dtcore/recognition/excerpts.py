"""What the AVDL paper's classifiers share: each sees a few small, grey excerpts of every clip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from dtcore.recognition.folds import encode_classes, encode_groups
from dtcore.recognition.intake import Intake
from dtcore.recognition.workers import Result, run_each
from dtcore.support.checks import Array
from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas, thread_count
from dtcore.support.threads import map_on_threads
from dtcore.video.patches import PatchExtractor
from dtcore.video.pixels import Framing
from dtcore.video.reader import VideoReader
from dtcore.video.source import Source, video_list

_MOST_EXCERPTS = 4
_LEAST_FRAMES, _LEAST_SIDE = 4, 5


@dataclass(eq=False, repr=False, kw_only=True)
class ExcerptClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of clips given as (excerpts, frames, H, W), float32 with white at 1.

    Attributes:
        max_side: Larger frames are shrunk to this.
        reader: Applied to every path, in training and after it.
    """

    max_side: int = 64
    reader: VideoReader | None = None
    n_jobs: int | None = None
    progress: bool | None = None
    _excerpt_frames: ClassVar[int]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def fit(self, videos: Any, y: Any, groups: Any = None) -> Self:
        """Learn from labelled clips. Nothing is tuned on held-out clips, so `groups` is unused."""
        videos = video_list(videos)
        classes, labels = encode_classes(y, len(videos))
        encode_groups(groups, len(videos))
        intake = Intake.survey(videos, self.reader, PatchExtractor(max_side=self.max_side))
        intake = replace(intake, color=False)
        sources = intake.open_all(videos)
        clips = self._each(self._excerpts, sources, "Reading clips")
        intake = intake.on_scale_of(sources, [float(np.abs(clip).max()) for clip in clips])
        with serial_blas:
            self._learn(clips, labels)
        self.intake_, self.classes_ = intake, classes
        return self

    def predict(self, videos: Any) -> Array:
        """The class of each video."""
        check_is_fitted(self, "classes_")
        sources = replace(self.intake_, reader=self.reader).open_all(video_list(videos))
        return self.classes_[self._each(self._predict, sources, "Scoring clips")]

    def _learn(self, clips: list[Array], labels: Array) -> None:
        raise NotImplementedError

    def _classify(self, clip: Array) -> int:
        raise NotImplementedError

    def _each(
        self, work: Callable[[Source, int], Any], sources: list[Source], title: str
    ) -> list[Any]:
        results = dict(run_each(work, sources, title, self.n_jobs, self.progress))
        return [results[i] for i in range(len(sources))]

    def _map(self, work: Callable[[Any], Result], items: Sequence[Any], title: str) -> list[Result]:
        """`work` on things already in memory, on threads."""
        results = {}
        with progress_bar(title, len(items), self.progress) as advance:
            for i, result in map_on_threads(work, items, thread_count(self.n_jobs)):
                results[i] = result
                advance()
        return [results[i] for i in range(len(items))]

    def _predict(self, source: Source, threads: int) -> int:
        clip = self._excerpts(source, threads)
        self.intake_.check_scale(source.name, float(np.abs(clip).max()))
        return self._classify(clip)

    def _excerpts(self, source: Source, threads: int) -> Array:
        """Stretches with motion, spread evenly over the video."""
        kept: list[Array] = []
        stride = 1
        for i, block in enumerate(source.blocks(self._excerpt_frames)):
            moves = (block != block[0]).any()
            if moves and (not kept or (i % stride == 0 and len(block) == len(kept[0]))):
                kept.append(block)
            if len(kept) > _MOST_EXCERPTS:
                kept, stride = kept[::2], 2 * stride
        if not kept:
            raise ValueError(f"{source.name} is still: it has no motion to recognise")
        if len(kept[0]) < _LEAST_FRAMES or min(kept[0].shape[1:]) < _LEAST_SIDE:
            raise ValueError(
                f"{source.name} is too short or too small: its frames, rows and columns are "
                f"{kept[0].shape}, and must be at least {_LEAST_FRAMES, _LEAST_SIDE, _LEAST_SIDE}"
            )
        return (np.stack(kept) / source.white).astype(np.float32)


def whole_frames(clip: Array, size: tuple[int, int]) -> Array:
    """A clip's excerpts at this size, as (excerpts, frames, pixels)."""
    frames = clip.reshape(-1, *clip.shape[2:])
    if clip.shape[2:] != size:
        resize = Framing((0, 0, clip.shape[2], clip.shape[3]), size, color=False)
        frames = np.array([resize.apply(frame) for frame in frames])
    return frames.reshape(*clip.shape[:2], -1).astype(float)
