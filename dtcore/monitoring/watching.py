"""Watching a source for events."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from dtcore.monitoring.events import Event, Label, Moment, Tracker
from dtcore.monitoring.observers import Observer, TimedMaps, Watchable, observer_of
from dtcore.monitoring.watch_settings import SETTINGS
from dtcore.support.checks import check_choice, check_float
from dtcore.support.resources import serial_blas, thread_count
from dtcore.video.backends.recording import Recording
from dtcore.video.bars import Box, rescaled
from dtcore.video.live import LiveLike, LiveSource, Run
from dtcore.video.stream import FrameStream

Thresholds: TypeAlias = float | Mapping[Label, float] | None

_DIGITS = 3  # of a second; the time stamps of many formats are no finer


def watch(
    model: Watchable,
    source: LiveLike,
    fps: float | None = None,
    *,
    labels: Label | Iterable[Label] | None = None,
    threshold: Thresholds = None,
    hold: float = SETTINGS.hold,
) -> Iterator[Event]:
    """Say when and where something happens in a video or a live stream, in constant memory.

    Events that are open when the source ends, breaks or is interrupted are ended first.

    Parameters
    ----------
    model : VideoAnnotator, VideoClassifier or AnomalyDetector
        A fitted one. Its `reader` applies, except for `start` and `stop`, and so does its `n_jobs`.
    source : path, Video, array, iterable of frames, "-" or URL
        A path may be a FIFO, and "-" is standard input. A URL starts with `rtsp://`, `http://` or
        `https://`, and is opened again after a break. If a live source comes faster than it can
        be watched, frames are dropped.
    fps : float, optional
        The source's true rate, in place of any that it states. By default frames without a rate
        are taken to have that of the training clips.
    labels : str or list of str, optional
        The tags or classes to report. By default all, except for a class whose name says that
        nothing is happening, such as "normal", "none" or "no fire".
    threshold : float or dict, optional
        The score at which an event begins, for all labels or for some. By default the model's
        own, which comes from training footage that was held out.
    hold : float, default=0.4
        The seconds for which a score must stay up to begin an event, or down to end it.

    Returns
    -------
    iterator of Event
        Each event as it begins, with an `end` of None, and again as it ends.

    Examples
    --------
    >>> clips, kinds = dtcore.datasets.make_clips(3, random_state=0)
    >>> tagger = dtcore.VideoAnnotator(random_state=0).fit(clips, [[kind] for kind in kinds])
    >>> camera = np.concatenate([dtcore.datasets.simulate(kind, 75) for kind in ("rain", "flame")])
    >>> began, ended = dtcore.watch(tagger, camera, fps=25, labels="flame")
    >>> began.label, round(began.start), began.end, ended.end
    ('flame', 3, None, 6.0)
    """
    updates = Watcher(model, source, fps, labels, threshold, hold).updates()
    return (event for update in updates for event in update.events)


class Update(NamedTuple):
    """The events that a moment brought. Without a moment, the source has ended or broken."""

    moment: Moment | None
    events: list[Event]


class Watcher:
    """The work of `watch`, with every moment laid open for those who draw it.

    Attributes
    ----------
    tap
        Gets each run's recording before it is read, and gives the one to read in its place.
    stopped
        Set it, from any thread or a signal handler, to make the source end.
    """

    def __init__(
        self,
        model: Watchable,
        source: LiveLike,
        fps: float | None = None,
        labels: Label | Iterable[Label] | None = None,
        threshold: Thresholds = None,
        hold: float = SETTINGS.hold,
    ) -> None:
        self._observer = observer_of(model)
        self.trackers = _trackers(self._observer, labels, threshold, check_float(hold, "hold"))
        self.tap: Callable[[Recording], Recording] = lambda recording: recording
        self.stopped = False
        # These chose a part of each training clip, and would end the watch after so many frames.
        reader = (own := self._observer.spec.reader) and replace(own, start=0, stop=None)
        fps = None if fps is None else check_float(fps, "fps", positive=True)
        threads = thread_count(model.n_jobs)
        self.source = LiveSource(source, reader, fps, threads, lambda: self.stopped)
        self._training_fps = model.read_spec.fps
        self._reached: Callable[[], float] = lambda: 0.0

    def updates(self) -> Iterator[Update]:
        try:
            with closing(self.source.runs()) as runs:
                for run in runs:
                    yield from self._updates_of(run) if run else [self._closing()]
        except (KeyboardInterrupt, Exception):
            yield self._closing()
            raise
        yield self._closing()

    def _closing(self) -> Update:
        time = self._reached()
        return Update(None, [event for each in self.trackers for event in each.close(time)])

    def _updates_of(self, run: Run) -> Iterator[Update]:
        rate = run.opened.fps or (run.reader and run.reader.fps) or self._training_fps
        if rate is None:
            raise ValueError(f"neither {run.name} nor the model has a frame rate; give its fps")
        run = replace(run, opened=self.tap(replace(run.opened, fps=rate)))
        with self._observer.open(run) as stream:
            self._reached = lambda: round(run.start + stream.seconds_read, _DIGITS)
            area = _area(stream, run) if self._observer.locates else None
            try:
                for time, maps in _on_one_blas_thread(self._observer.maps(stream)):
                    yield self._update(Moment(round(run.start + time, _DIGITS), maps, area))
            except ValueError:
                # Between two gaps, or before a stop, there may be too few frames for a patch.
                if not (stream.has_ended and (run.is_streamed or self.stopped)):
                    raise

    def _update(self, moment: Moment) -> Update:
        peaks = moment.scores.tolist()
        return Update(moment, [e for t in self.trackers for e in t.update(moment, peaks[t.index])])


def _on_one_blas_thread(maps: TimedMaps) -> TimedMaps:
    """The limit is lifted at each yield, so that it does not reach the caller's own work."""
    while True:
        with serial_blas:
            pair = next(maps, None)
        if pair is None:
            return
        yield pair


def _area(stream: FrameStream, run: Run) -> Box:
    """Where the picture that a model sees lies in the source's own frames."""
    height, width = run.opened.shape[:2]
    crop = (run.reader and run.reader.crop) or (0, 0, height, width)
    top, left, height, width = rescaled(stream.picture, stream.full_size, crop[2:])
    return crop[0] + top, crop[1] + left, height, width


def _trackers(
    observer: Observer, labels: Label | Iterable[Label] | None, threshold: Thresholds, hold: float
) -> list[Tracker]:
    known = observer.labels
    if labels is None:
        labels = observer.usual_labels
    labels = list(labels) if np.iterable(labels) and not isinstance(labels, str) else [labels]
    if not labels:
        raise ValueError("labels is empty; leave it out to report them all")
    levels = dict(zip(known, observer.thresholds.tolist(), strict=True))
    if threshold is not None:
        given = threshold if isinstance(threshold, Mapping) else dict.fromkeys(known, threshold)
        levels |= {k: check_float(v, "threshold", positive=True) for k, v in given.items()}
    for label in (*labels, *levels):
        check_choice(label, "each label", known)
    if max(levels.values()) > observer.highest_score:
        raise ValueError("this model's scores run from 0 to 1, so threshold must be at most 1")
    return [Tracker(i, k, levels[k], hold) for i, k in enumerate(known) if k in labels]
