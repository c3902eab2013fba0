"""Each kind of model as an observer: something that turns a stream into scored moments."""

import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from dtcore.features.encoder import PatchEncoder
from dtcore.features.reading import ReadSpec
from dtcore.features.regions import CellCounter
from dtcore.features.scoring import scored_blocks
from dtcore.monitoring.anomalies import AnomalyDetector
from dtcore.monitoring.events import Label
from dtcore.monitoring.watch_settings import SETTINGS
from dtcore.recognition.annotator import VideoAnnotator
from dtcore.recognition.classifier import VideoClassifier
from dtcore.recognition.heads.calibration import Sigmoid
from dtcore.recognition.heads.color import ByColor
from dtcore.recognition.heads.head import Head
from dtcore.recognition.heads.thresholds import default_thresholds
from dtcore.support.checks import Array
from dtcore.video.clip import Video
from dtcore.video.source import VideoSource
from dtcore.video.stream import FrameBlock, FrameStream

Watchable: TypeAlias = VideoAnnotator | VideoClassifier | AnomalyDetector
#: Pairs of a time and of scores (labels, rows, columns), on an even grid over the picture.
TimedMaps: TypeAlias = Iterator[tuple[float, Array]]


class Observer(ABC):
    """What watching needs of a model.

    Attributes
    ----------
    labels, thresholds
        Of every map.
    usual_labels
        Those that are reported by default.
    locates
        Whether its events have boxes.
    """

    spec: ReadSpec
    labels: list[Label]
    thresholds: Array
    usual_labels: list[Label]
    locates = True
    highest_score = 1.0

    def open(self, source: VideoSource) -> AbstractContextManager[FrameStream]:
        return self.spec.open(source)

    @abstractmethod
    def maps(self, stream: FrameStream) -> TimedMaps:
        """Scores the frames as they arrive, in constant memory."""


def observer_of(model: Watchable) -> Observer:
    if isinstance(model, AnomalyDetector):
        return _Anomalies(model)
    if not isinstance(model, VideoAnnotator | VideoClassifier):
        raise ValueError(
            "watching needs a VideoAnnotator, a VideoClassifier or an AnomalyDetector, "
            f"not a {type(model).__name__}"
        )
    return _Regions(model) if isinstance(model.encoder_, PatchEncoder) else _Clips(model)


class _Anomalies(Observer):
    highest_score = np.inf

    def __init__(self, model: AnomalyDetector) -> None:
        self._model = model
        self.spec = replace(model.read_spec, fps=None)  # it retimes the frames itself
        self.labels = self.usual_labels = ["anomaly"]
        self.thresholds = np.array([model.threshold_])

    def maps(self, stream: FrameStream) -> TimedMaps:
        return ((window.time, window.map[None]) for window in self._model._windows(stream))


class _Recognition(Observer):
    def __init__(self, model: VideoAnnotator | VideoClassifier) -> None:
        self._model, self.spec = model, model.read_spec
        if isinstance(model, VideoAnnotator):
            self.labels = self.usual_labels = model.tags_.tolist()
        else:
            self.labels, self.locates = model.classes_.tolist(), False
            self.usual_labels = _eventful(self.labels)
        learned = model.thresholds_
        self.thresholds = (
            default_thresholds(model.calibration_, len(self.labels)) if learned is None else learned
        )
        self._nothing = np.zeros((len(self.labels), 1, 1))

    def _as_map(self, probabilities: Array) -> Array:
        """For the whole picture. Of a classifier's classes only the likeliest can be happening."""
        if not self.locates:
            probabilities = np.where(probabilities == probabilities.max(), probabilities, 0)
        return probabilities[:, None, None]


class _Regions(_Recognition):
    """Gives the head a row for the latest patches, and a tagger's one for each region too."""

    def maps(self, stream: FrameStream) -> TimedMaps:
        encoder = self._model.encoder_
        assert isinstance(encoder, PatchEncoder)
        counter = CellCounter(encoder, SETTINGS.grid if self.locates else 1)
        patches = encoder.scorers[0].patches
        step = _frames_in_a_step(stream, patches.step[0] * patches.time_factor)
        recent: deque[tuple[Array, Array]] = deque(maxlen=SETTINGS.n_steps)
        has_moved = False
        try:
            for blocks in scored_blocks(counter.scorers, stream, step):
                if (level := blocks[0].patches.peak) > (self.spec.peak or np.inf):
                    self.spec.check_scale(stream.name, level)
                has_moved |= len(blocks[0].patches) > 0
                recent.append((blocks[0].patches.windows.times, counter.count(blocks)))
                times, sums = zip(*recent, strict=True)
                cells = sum(sums[1:], sums[0])
                yield float(np.concatenate(times).mean()), self._map(counter, cells)
        except ValueError:
            # At its end, a clip in which nothing moved is refused. Here that is a quiet scene.
            if has_moved or not (stream.has_ended and recent):
                raise

    def _map(self, counter: CellCounter, cells: Array) -> Array:
        if not cells[..., 0].any():
            return self._nothing
        whole = cells.sum(axis=(0, 1))[None]
        probabilities = self._model.calibration_.probabilities
        if not self.locates:
            return self._as_map(probabilities(self._scores(counter.rows(whole)))[0])
        motion = _two_by_two(cells[..., 0])
        rows, columns = np.nonzero(motion >= SETTINGS.least_motion * motion.mean())
        sums = np.empty((1 + len(rows), cells.shape[2]), cells.dtype)
        sums[0] = whole
        for out, i, j in zip(sums[1:], rows, columns, strict=True):
            cells[i : i + 2, j : j + 2].sum(axis=(0, 1), out=out)
        scores = self._scores(counter.rows(sums))
        if isinstance(self._model.calibration_, Sigmoid):
            scores[1:] += SETTINGS.standing_out * (scores[1:] - scores[0]) - SETTINGS.region_penalty
            scores[0] += SETTINGS.whole_bonus
        found = probabilities(scores)
        # What fills the picture may be plainer in all of it than in any part.
        regions = found[1:] + np.maximum(found[0] - found[1:].max(axis=0), 0)
        by_region = np.zeros((*motion.shape, len(self.labels)))
        by_region[rows, columns] = regions
        return _by_cell(by_region)

    def _scores(self, rows: Array) -> Array:
        """The first row is of the whole picture, which decides whether the clip is in colour."""
        model = self._model
        points = model.metric_.points(rows)
        head: Head = model.head_
        if isinstance(head, ByColor) and head.color:
            head = head.head_for(points[0])
        return head.scores(points)


class _Clips(_Recognition):
    """For features that cannot be summed: the latest frames are predicted as a clip."""

    def open(self, source: VideoSource) -> AbstractContextManager[FrameStream]:
        """Each transformer brings the clip to its own size and rate."""
        return source.open(color=self.spec.color or None)

    def maps(self, stream: FrameStream) -> TimedMaps:
        model = copy(self._model).set_params(progress=False, on_error="raise")
        recent: deque[FrameBlock] = deque(maxlen=SETTINGS.n_steps + 1)
        for block in stream.blocks(_frames_in_a_step(stream, 1)):
            recent.append(block)
            if len(recent) < SETTINGS.n_steps:
                continue
            frames, times = map(np.concatenate, zip(*recent, strict=True))
            if (frames == frames[0]).all():
                yield float(times.mean()), self._nothing
                continue
            try:
                found = model.predict_proba([Video(frames, stream.fps, stream.white)])[0]
            except ValueError as error:
                raise ValueError(
                    f"this model cannot watch {stream.name}, since its features fail on "
                    f"{len(frames)} frames: {error}"
                ) from error
            yield float(times.mean()), self._as_map(found)


def _frames_in_a_step(stream: FrameStream, stride: int) -> int:
    """The multiple of `stride` frames that lasts about a step."""
    return stride * max(round(SETTINGS.step * stream.known_fps() / stride), 1)


def _two_by_two(cells: Array) -> Array:
    rows = cells[:-1] + cells[1:]
    return rows[:, :-1] + rows[:, 1:]


def _by_cell(by_region: Array) -> Array:
    """Maps in which a cell has the mean of its regions, and those of the best region its score.

    A region that only touches a thing scores high too, so the maximum would widen every box.
    """
    cells = _two_by_two(np.pad(by_region, ((1, 1), (1, 1), (0, 0)), "edge")) / 4
    maps = np.moveaxis(cells, -1, 0)
    for own, regions in zip(maps, np.moveaxis(by_region, -1, 0), strict=True):
        i, j = np.unravel_index(regions.argmax(), regions.shape)
        own[i : i + 2, j : j + 2] = regions[i, j]
    return maps


def _eventful(classes: list[Label]) -> list[Label]:
    """The classes, less any whose name says that nothing is happening."""
    names = [re.sub(r"[\W_]", "", str(each)).casefold() for each in classes]
    quiet = {*SETTINGS.quiet_classes, *(no + name for no in SETTINGS.negations for name in names)}
    if set(names) in ({"0", "1"}, {"false", "true"}, {"no", "yes"}):
        quiet |= {"0", "false", "no"}
    return [each for each, name in zip(classes, names, strict=True) if name not in quiet] or classes
