"""What the estimators of the HEM pipeline share: options, and the two passes over their videos."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from dtcore.lds.mixture import Mixture
from dtcore.recognition.intake import Intake
from dtcore.recognition.video_mixtures import Cache, Recipe, VideoMixture
from dtcore.recognition.workers import Result, or_fault, raise_faults, run_each
from dtcore.support.checks import Seed, as_generator, check_int
from dtcore.video.patches import PatchExtractor
from dtcore.video.reader import VideoReader
from dtcore.video.source import Source, video_list


@dataclass(eq=False, repr=False, kw_only=True)
class VideoEstimator(BaseEstimator):
    """The options that every estimator of the HEM pipeline takes.

    Attributes:
        reader: Applied to every path, in training and after it.
        cache: A folder in which each video's mixture is kept, for folds, tasks and reruns.
        n_jobs: Threads; by default every core that this process may use.
        progress: Whether to show progress bars; by default on a terminal only.
    """

    reader: VideoReader | None = None
    cache: str | os.PathLike[str] | None = None
    n_jobs: int | None = None
    random_state: Seed = None
    progress: bool | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def _reading(self, intake: Intake) -> Intake:
        """`intake`, with any reader that has been set since it was fitted."""
        return replace(intake, reader=self.reader or intake.reader)

    def _recipe(self, patches: PatchExtractor | None, n_components: int, n_states: int) -> Recipe:
        n_states = check_int(n_states, "n_states")
        if not isinstance(patches, PatchExtractor | None):
            raise ValueError(f"patches must be a PatchExtractor or None, not {patches!r}")
        seed: Any = self.random_state or 0  # without a seed, reruns can still share the cache
        return Recipe(
            patches or default_patches(n_states),
            check_int(n_components, "n_video_components"),
            n_states,
            int(seed if isinstance(seed, Integral) else as_generator(seed).integers(2**31)),
        )

    def _learn_each(
        self, videos: Any, recipe: Recipe, intake: Intake | None = None
    ) -> tuple[Intake, list[Mixture]]:
        """Each video's own mixture, and how videos are read: by `intake`, or as suits these."""
        videos = video_list(videos)
        intake = self._reading(intake or Intake.survey(videos, self.reader, recipe.patches))
        sources = intake.open_all(videos)
        found: dict[int, VideoMixture] = {}
        entries, faults = {}, {}
        learn: Callable[[Source, int], Any] = recipe.learn
        if self.cache is not None:
            # What the other clips yield is kept for the rerun, so a bad one does not stop them.
            cache, learn = Cache(self.cache, intake, recipe), partial(or_fault, recipe.learn)
            for i, source in enumerate(sources):
                with suppress(OSError, ValueError):  # no entry; or a fault that learning reports
                    entries[i] = cache.entry(source)
                    found[i] = entries[i].read()

        missing = [i for i in range(len(sources)) if i not in found]
        waiting = [sources[i] for i in missing]
        for task, result in run_each(learn, waiting, "Learning clips", self.n_jobs, self.progress):
            i = missing[task]
            if isinstance(result, Exception):
                faults[i] = result
                continue
            found[i] = result
            if i in entries:
                entries[i].write(result)
        raise_faults(faults)

        intake = intake.on_scale_of(sources, [found[i].peak for i in range(len(videos))])
        return intake, [found[i].mixture for i in range(len(videos))]

    def _score_each(
        self, videos: Any, intake: Intake, work: Callable[[Source, int], Result]
    ) -> np.ndarray:
        """`work(source, threads)` for each video, stacked."""
        sources = self._reading(intake).open_all(video_list(videos))
        results = dict(run_each(work, sources, "Scoring clips", self.n_jobs, self.progress))
        return np.array([results[i] for i in range(len(sources))])


def default_patches(n_states: int) -> PatchExtractor:
    """Short, contrast-normalised patches with a few more pixels than there are states."""
    side = max(3, int(np.ceil(np.sqrt(1.25 * n_states))))
    return PatchExtractor((8, side, side), (4, 3, 3), normalize="contrast", max_side=96)
