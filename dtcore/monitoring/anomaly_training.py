"""Learning a scene in three passes over its footage: its textures, its places and its threshold."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple, TypeVar

import numpy as np

from dtcore.features.batch import ClipBatch
from dtcore.features.reading import ReadSpec, read_headers
from dtcore.features.scoring import PatchScorer
from dtcore.monitoring.anomaly_cells import CellDescriber
from dtcore.monitoring.anomaly_frames import SceneFrames
from dtcore.monitoring.anomaly_places import CueScales, Places, moments_of
from dtcore.monitoring.anomaly_settings import SETTINGS
from dtcore.monitoring.anomaly_textures import Sample, learn_textures, merged, sample_clip
from dtcore.support.checks import Array, as_generator
from dtcore.support.progress import progress_bar
from dtcore.support.resources import thread_count
from dtcore.video.source import VideoSource
from dtcore.video.stream import FrameStream

Result = TypeVar("Result")

_AT_ONCE = 32  # averages whose moments are summed in one product


class Scene(NamedTuple):
    """All that training learns."""

    spec: ReadSpec
    describer: CellDescriber
    places: Places
    scales: CueScales
    threshold: float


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


def learn_scene(batch: ClipBatch) -> Scene:
    """Learns from the good clips of a batch, in memory that does not grow with their length."""
    spec, size = _choose_reading(batch)
    rng, footage = as_generator(batch.options.random_state), _Footage(batch, spec)

    n_windows, samples = {}, list[Sample]()
    draw = partial(_sample, size, spec.fps, int(rng.integers(2**31)))
    for clip, (sample, count) in footage.map(draw, "Learning textures"):
        samples, n_windows[clip] = [merged([*samples, sample])], count
    length, step = SETTINGS.patches.size[0], SETTINGS.patches.step[0]
    if (n_frames := length + step * (sum(n_windows.values()) - 1)) < SETTINGS.least_frames:
        raise ValueError(
            f"learning a scene takes at least {SETTINGS.least_frames} frames of it, and these "
            f"videos amount to about {n_frames}"
        )
    folds = Folds(n_windows)
    describer = _learn_describer(samples[0], folds, size, spec.fps, batch, rng)

    moments: dict[range, Array] = defaultdict(lambda: np.zeros(()))
    for _, parts in footage.map(partial(_moments, describer, folds), "Learning places"):
        for shared, part in parts.items():
            moments[shared] = moments[shared] + part
    others = [
        Places.of(sum((part for shared, part in moments.items() if k not in shared), np.zeros(())))
        for k in range(SETTINGS.n_folds)
    ]

    held_out = footage.map(partial(_peaks, describer, folds, others), "Setting the threshold")
    rows = np.array([row for _, rows in held_out for row in rows])
    peaks, unseen = rows[:, 1:], np.isin(rows[:, 0], SETTINGS.unseen_folds)
    scales = CueScales.of(peaks)
    highest = max(float(np.quantile(scales.scores(peaks[unseen]), SETTINGS.alarm_quantile)), 1)
    # Short footage has shown less of what is normal, so it gets a wider margin.
    threshold = highest * (1 + SETTINGS.margin * (folds.n_pooled / folds.total) ** 0.5)
    return Scene(spec, describer, Places.of(sum(moments.values(), np.zeros(()))), scales, threshold)


def _choose_reading(batch: ClipBatch) -> tuple[ReadSpec, tuple[int, int]]:
    """How clips are read, and the size that most of them then have."""
    reader = batch.options.reader
    spec = ReadSpec.suiting(read_headers(batch, reader), reader, SETTINGS.patches.max_side)
    spec = replace(spec, color=False)
    sizes = batch.map(partial(_size, spec), "Checking clips", in_process=True)
    batch.check(need_one=True)
    size = Counter(sizes.values()).most_common(1)[0][0]
    return replace(spec, max_side=max(size)), size


def _size(spec: ReadSpec, source: VideoSource) -> tuple[int, int]:
    with spec.open(source) as stream:
        height, width = stream.frame_shape
    if min(height, width) < SETTINGS.least_side:
        raise ValueError(
            f"{source.name} is read at {height}x{width} pixels, and a scene needs at least "
            f"{SETTINGS.least_side} each way"
        )
    return height, width


@dataclass(frozen=True)
class _Footage:
    batch: ClipBatch
    spec: ReadSpec

    def map(
        self, work: Callable[[int, FrameStream], Result], description: str
    ) -> Iterator[tuple[int, Result]]:
        """`work(clip, stream)` in order, a few clips at a time so that results do not pile up."""
        batch, options = self.batch, self.batch.options
        # A file that is listed twice counts once, or it would be held out from itself.
        index = {batch.sources[i].name: i for i in batch.good}
        task, clips = partial(_on_stream, work, self.spec, index), sorted(index.values())
        at_once = 4 * thread_count(options.n_jobs)
        batch.options = replace(options, progress=False)  # one bar stands for all the rounds
        with progress_bar(description, len(clips), options.progress) as advance:
            for start in range(0, len(clips), at_once):
                some = clips[start : start + at_once]
                yield from batch.map(task, "", among=some, on_result=lambda *_: advance()).items()
        batch.options = options
        batch.check(need_one=True)


def _on_stream(
    work: Callable[[int, FrameStream], Result],
    spec: ReadSpec,
    clips: dict[str, int],
    source: VideoSource,
) -> Result:
    with spec.open(source) as stream:
        return work(clips[source.name], stream)


def _sample(
    size: tuple[int, int], fps: float | None, seed: int, clip: int, stream: FrameStream
) -> tuple[Sample, int]:
    return sample_clip(SceneFrames(stream, size, fps, SETTINGS.patches.step[0]), clip, seed)


def _learn_describer(
    sample: Sample,
    folds: Folds,
    size: tuple[int, int],
    fps: float | None,
    batch: ClipBatch,
    rng: np.random.Generator,
) -> CellDescriber:
    unseen = folds.is_unseen(sample.places[:, 0], sample.places[:, 1])
    # The unseen folds are drawn on only if hardly anything moves outside them.
    enough = max(np.sum(~unseen), 2 * SETTINGS.n_regions * SETTINGS.n_region_textures)
    sample = sample.take(np.argsort(unseen, kind="stable")[:enough])
    textures = learn_textures(sample, batch.options, rng)
    fits = textures.component_log_likelihood(sample.patches, n_jobs=batch.options.n_jobs).max(
        axis=1
    )
    strong = float(np.clip(np.median(sample.motion), *np.square(SETTINGS.strong_motion)))
    return CellDescriber(
        scorer=PatchScorer(SETTINGS.patches, textures),
        size=size,
        fps=fps,
        faint=strong * SETTINGS.faint_share**2,
        strong=strong,
        usual_fit=float(fits.mean()),
        fit_spread=max(float(fits.std()), 1.0),
        cell=SETTINGS.cell,
        blur=SETTINGS.blur,
        n_pooled=folds.n_pooled,
        look_ahead=SETTINGS.look_ahead,
    )


def _moments(
    describer: CellDescriber, folds: Folds, clip: int, stream: FrameStream
) -> dict[range, Array]:
    """A clip's moments, kept apart by the folds that they must not be used to score."""
    moments: dict[range, Array] = {}
    averages = enumerate(describer.describe(stream))
    for shared, run in groupby(averages, lambda each: folds.sharing(clip, each[0])):
        while values := [cells.values for _, cells in islice(run, _AT_ONCE)]:
            moments[shared] = moments.get(shared, 0) + moments_of(np.array(values))
    return moments


def _peaks(
    describer: CellDescriber, folds: Folds, others: list[Places], clip: int, stream: FrameStream
) -> list[tuple[float, ...]]:
    """The fold of some evenly spaced averages, then each cue's peak under the other folds."""
    rows, step = [], folds.total // SETTINGS.most_peaks + 1
    for i, cells in islice(enumerate(describer.describe(stream)), 0, None, step):
        fold = int(folds.of(clip, i))
        rows.append((fold, *others[fold].cues(cells.values).max(axis=(0, 1))))
    return rows
