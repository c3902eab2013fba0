"""The normal footage of one scene: how it is read, and how it is cut into folds."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, TypeVar

import numpy as np

from dtcore.features.batch import ClipBatch
from dtcore.features.reading import ReadSpec, read_headers
from dtcore.monitoring.anomaly_settings import SETTINGS
from dtcore.monitoring.anomaly_view import SceneView
from dtcore.support.checks import Array
from dtcore.support.resources import thread_count
from dtcore.video.source import VideoSource
from dtcore.video.stream import FrameStream

Result = TypeVar("Result")

_CLIPS_PER_THREAD = 4  # in one round; the results of a round are in memory together


@dataclass(frozen=True)
class Footage:
    """The good clips of a batch, which can be gone through many times."""

    batch: ClipBatch
    spec: ReadSpec
    view: SceneView

    @classmethod
    def of(cls, batch: ClipBatch) -> Self:
        """Takes a rate that suits the clips, and the size that most of them have."""
        reader = batch.options.reader
        spec = ReadSpec.suiting(read_headers(batch, reader), reader, SETTINGS.patches.max_side)
        sizes = batch.map(partial(_size, spec), "Checking clips", in_process=True)
        batch.check(need_one=True)
        size = Counter(sizes.values()).most_common(1)[0][0]
        view = SceneView(SETTINGS.patches, size, spec.fps)
        return cls(batch, replace(spec, color=False, max_side=max(size)), view)

    def map(
        self, work: Callable[[int, FrameStream], Result], description: str
    ) -> Iterator[tuple[int, Result]]:
        """Each clip's index with `work(index, stream)`, in order."""
        # A file that is listed twice counts once, or it would be held out from itself.
        index = {self.batch.sources[i].name: i for i in self.batch.good}
        task, clips = partial(_on_stream, work, self.spec, index), sorted(index.values())
        at_once = _CLIPS_PER_THREAD * thread_count(self.batch.options.n_jobs)
        rounds = [clips[start : start + at_once] for start in range(0, len(clips), at_once)]
        for i, some in enumerate(rounds, 1):
            title = f"{description}, part {i} of {len(rounds)}" if rounds[1:] else description
            yield from self.batch.map(task, title, among=some).items()
        self.batch.check(need_one=True)


def _size(spec: ReadSpec, source: VideoSource) -> tuple[int, int]:
    with spec.open(source) as stream:
        height, width = stream.frame_shape[:2]
    if min(height, width) < SETTINGS.least_side:
        raise ValueError(
            f"{source.name} is read at {height}x{width} pixels, and a scene needs at least "
            f"{SETTINGS.least_side} each way"
        )
    return height, width


def _on_stream(
    work: Callable[[int, FrameStream], Result],
    spec: ReadSpec,
    index: dict[str, int],
    source: VideoSource,
) -> Result:
    with spec.open(source) as stream:
        return work(index[source.name], stream)


class Folds:
    """Cuts the averages of all the clips, end to end, into consecutive folds."""

    def __init__(self, n_windows: dict[int, int]) -> None:
        lengths = list(n_windows.values())
        fitting = min(sum(lengths) // SETTINGS.n_folds, int(np.median(lengths)))
        self.n_pooled = int(np.clip(fitting, 1, SETTINGS.n_pooled))
        self._counts = np.zeros(max(n_windows) + 1, int)
        self._counts[list(n_windows)] = np.maximum(np.subtract(lengths, self.n_pooled - 1), 1)
        self._starts, self.total = np.cumsum(self._counts) - self._counts, int(self._counts.sum())

    def of(self, clip: Array | int, average: Array | int) -> Array:
        """The fold of a clip's average, or of its nearest one."""
        position = self._starts[clip] + np.clip(average, 0, self._counts[clip] - 1)
        return position * SETTINGS.n_folds // self.total

    def sharing(self, clip: int, average: int) -> range:
        """The folds with which an average shares a frame."""
        first, last = self.of(clip, average + np.array([-self.n_pooled, self.n_pooled]))
        return range(first, last + 1)

    def is_unseen(self, clips: Array, windows: Array) -> Array:
        """Whether each window shares a frame with an unseen fold."""
        first, last = self.of(clips, windows - self.n_pooled), self.of(clips, windows + 1)
        return np.any([(first <= k) & (k <= last) for k in SETTINGS.unseen_folds], axis=0)
