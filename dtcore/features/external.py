"""Any scikit-learn transformer of videos, under the same contract as dtcore's own features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import clone

from dtcore.features.batch import ClipBatch
from dtcore.features.encoder import Encoder
from dtcore.features.reading import ReadSpec
from dtcore.support.checks import Array
from dtcore.support.faults import BadClipsError
from dtcore.video.clip import Video
from dtcore.video.source import VideoLike, VideoSource
from dtcore.video.timing import stretch_of


class Transformer(Protocol):
    """A scikit-learn transformer that takes a list of videos, and gives a row for each."""

    def fit(self, videos: Any, y: Any = None, /) -> Self: ...
    def transform(self, videos: Any, /) -> ArrayLike: ...


@dataclass(frozen=True, eq=False)
class ExternalEncoder(Encoder):
    """A fitted transformer. It gets videos as they were given, unless a reader is to read them."""

    transformer: Transformer
    spec = ReadSpec(reader=None, color=False, fps=None, max_side=None)

    @staticmethod
    def fit(template: Transformer, batch: ClipBatch, y: Array | None) -> tuple[Transformer, Array]:
        """A fitted copy of `template`, and the rows of the good clips."""
        videos = _as_given(batch)
        while True:
            batch.check(need_one=True)
            good, transformer = batch.good, clone(template)
            given = [videos[i] for i in good], None if y is None else y[good]
            try:
                if hasattr(transformer, "fit_transform"):
                    rows = transformer.fit_transform(*given)
                else:
                    rows = transformer.fit(*given).transform(given[0])
            except BadClipsError as error:  # from dtcore's own features, inside a pipeline
                for position, fault in error.faults.items():
                    batch.add(good[position], fault)
            except Exception:  # it does not say which clips it failed on, so look for broken ones
                batch.map(_read_through, "Checking clips")
                if batch.good == good:
                    raise
            else:
                return transformer, _finite_rows(batch, _matrix(rows, len(good)))

    def encode_batch(self, batch: ClipBatch) -> Array:
        videos = _as_given(batch)
        try:
            rows = list(self._transform([videos[i] for i in batch.good]))
        except (OSError, ValueError):  # one at a time, then, to find the clips at fault
            rows = []
            for i in batch.good:
                try:
                    rows.append(self._transform([videos[i]])[0])
                except (OSError, ValueError) as error:
                    batch.add(i, ValueError(f"{batch.sources[i].name} has no features: {error}"))
        return _finite_rows(batch, np.array(rows))

    def stretches(self, source: VideoSource, seconds: float) -> Iterator[Array | None]:
        """Each stretch is transformed as a clip of its own, if it has motion and is long enough."""
        with source.open(color=None) as stream:
            fps, n_done, failure = stream.known_fps(), 0, None
            for k, pairs in groupby(
                stream.timed_frames(), lambda p: int(stretch_of(p[0], seconds))
            ):
                if failure:  # only the last stretch may be too short for the transformer
                    raise failure
                yield from [None] * (k - n_done)
                frames, n_done = np.stack([frame for _, frame in pairs]), k + 1
                try:
                    moves = (frames != frames[0]).any()
                    yield self._transform([Video(frames, fps, stream.white)])[0] if moves else None
                except ValueError as error:
                    failure = error
            if failure and n_done == 1:
                raise failure

    def describe(self) -> dict[str, Any]:
        return {"features": type(self.transformer).__name__}

    def _transform(self, videos: Sequence[VideoLike]) -> Array:
        return _matrix(self.transformer.transform(videos), len(videos))


def _as_given(batch: ClipBatch) -> dict[int, VideoLike]:
    videos = dict(enumerate(batch.videos))
    if batch.options.reader:
        paths = [i for i in batch.good if isinstance(batch.sources[i].content, Path)]
        videos |= batch.map(VideoSource.read, "Reading clips", among=paths, in_process=True)
    return videos


def _read_through(source: VideoSource) -> None:
    with source.open(max_side=16) as stream:
        for _ in stream:
            pass


def _matrix(rows: Any, n_clips: int) -> Array:
    matrix = np.asarray(rows.toarray() if issparse(rows) else rows, float)
    if matrix.ndim != 2 or len(matrix) != n_clips:
        raise TypeError(
            f"features must give a row for each of {n_clips} videos, not {matrix.shape}"
        )
    return matrix


def _finite_rows(batch: ClipBatch, rows: Array) -> Array:
    finite = np.array([np.isfinite(row).all() for row in rows], bool)
    for i in np.array(batch.good, int)[~finite].tolist():
        batch.add(i, ValueError(f"the features of {batch.sources[i].name} are not finite"))
    batch.check()
    return rows[finite]
