"""The base of every estimator on collections of videos."""

import inspect
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dtcore.features.batch import ClipBatch, RunOptions
from dtcore.features.reading import ReadSpec
from dtcore.support.checks import Seed
from dtcore.support.faults import OnError
from dtcore.video.reader import VideoReader
from dtcore.video.source import VideoLike, Videos, VideoSource, open_video, rereadable, video_list

# A subclass's docstring gets the entry of each shared name that it lists, as in "reader, n_jobs".
_SHARED_DOCS = {
    "reader": """VideoReader, optional
    Applied to every path, in training and after it. It is saved with the model.""",
    "cache": """str or path-like, optional
    A folder in which each clip's mixture is kept, for other folds, tasks and reruns.""",
    "n_jobs": """int, optional
    Threads. By default every core that the process may use. It never changes a result.""",
    "random_state": """int, Generator or RandomState, optional
    Makes training repeatable.""",
    "progress": """bool, optional
    Whether to show progress bars on standard error. By default, only on a terminal.""",
    "on_error": """{"raise", "skip"}, default="raise"
    "raise" gives one error that names every clip that cannot be used. "skip" warns of each and
    goes on without it; its answer keeps its place, and is NaN, None or -1.""",
    "features": """transformer or list of transformers, optional
    Any scikit-learn transformer of videos, or several to combine; by default `TextureFeatures()`.
    To reuse a fitted one, wrap it in scikit-learn's `FrozenEstimator`.""",
    "features_": """transformer or list of transformers
    The fitted copy of `features`.""",
    "videos": """list of paths, Videos or arrays
    Each array is (T, H, W) or (T, H, W, 3). One stacked array will do too.""",
    "groups": """array of shape (n_videos,), optional
    The recording that each clip comes from. Clips of one group never validate each other.""",
    "skipped_": """array of int
    The training clips that were left out under `on_error="skip"`.""",
}


def _with_shared_docs(docstring: str) -> str:
    lines = []
    for line in inspect.cleandoc(docstring).splitlines():
        names = line.split(", ")
        shared = set(names) <= _SHARED_DOCS.keys()
        lines += [f"{name} : {_SHARED_DOCS[name]}" for name in names] if shared else [line]
    return "\n".join(lines)


@dataclass(eq=False, repr=False, kw_only=True)
class VideoEstimator(BaseEstimator):
    """Holds the options that every such estimator takes, and starts each call's `ClipBatch`."""

    reader: VideoReader | None = None
    n_jobs: int | None = None
    random_state: Seed = None
    progress: bool | None = None
    on_error: OnError = "raise"

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for documented in (cls, *filter(inspect.isfunction, vars(cls).values())):
            documented.__doc__ = documented.__doc__ and _with_shared_docs(documented.__doc__)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    @property
    def read_spec(self) -> ReadSpec:
        """How the fitted model reads clips: its `reader`, `color`, `fps` and `max_side`."""
        check_is_fitted(self)
        spec = self._fitted_spec()
        return replace(spec, reader=self._options().reader or spec.reader)

    def describe(self) -> dict[str, Any]:
        """Give the facts about this model that `dtcore info` shows, as a dict."""
        spec = self.read_spec
        reading = {
            "fps": spec.fps,
            "color": spec.color,
            "reader": spec.reader and vars(spec.reader),
        }
        return self._facts() | reading

    def _fitted_spec(self) -> ReadSpec:
        raise NotImplementedError

    def _facts(self) -> dict[str, Any]:
        raise NotImplementedError

    def _options(self) -> RunOptions:
        names = {field.name for field in fields(RunOptions)}
        return RunOptions(**{name: value for name, value in vars(self).items() if name in names})

    def _batch(self, videos: Videos, *, several_passes: bool = False) -> ClipBatch:
        """For `several_passes`, iterators of frames are read into memory."""
        videos = video_list(videos)
        return ClipBatch(map(rereadable, videos) if several_passes else videos, self._options())

    def _source(self, video: VideoLike) -> VideoSource:
        options = self._options()
        return open_video(video, options.reader, n_jobs=options.n_jobs)

    def _training_batch(self, videos: Videos) -> ClipBatch:
        return self._batch(videos, several_passes=True)

    def _note_skipped(self, batch: ClipBatch) -> None:
        self.skipped_ = np.array(sorted(batch.faults), int)
