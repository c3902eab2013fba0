"""The clips of one call, with the options for working on them and the faults found so far."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

from dtcore.support.checks import Seed
from dtcore.support.faults import FaultLog, OnError
from dtcore.support.parallel import parallel_map
from dtcore.video.reader import VideoReader
from dtcore.video.source import Videos, VideoSource, open_video, video_list

Result = TypeVar("Result")


@dataclass(frozen=True)
class RunOptions:
    """An estimator's options for one call. `VideoEstimator` describes them."""

    reader: VideoReader | None = None
    cache: str | os.PathLike[str] | None = None
    n_jobs: int | None = None
    random_state: Seed = None
    progress: bool | None = None
    on_error: OnError = "raise"

    def over(self, others: "RunOptions") -> "RunOptions":
        """These options, with `others` in place of those that were left at their defaults."""
        defaults = vars(RunOptions())
        return replace(others, **{k: v for k, v in vars(self).items() if v != defaults[k]})


class ClipBatch(FaultLog):
    """Clips that are worked on together. One that fails stops no other, and is left out after."""

    def __init__(self, videos: Videos, options: RunOptions) -> None:
        self.videos, self.options = video_list(videos), options
        self.sources = [
            open_video(video, options.reader, name=f"video {i}", n_jobs=1)
            for i, video in enumerate(self.videos)
        ]
        super().__init__(len(self.videos), options.on_error)

    def map(
        self,
        work: Callable[[VideoSource], Result],
        description: str,
        *,
        among: Sequence[int] | None = None,
        on_result: Callable[[int, Result], None] | None = None,
        in_process: bool = False,
    ) -> dict[int, Result]:
        """`work` on each good clip, or on those `among` them, by the clip's index.

        Faults are logged, not raised; call `check` next. See `parallel_map` for the options.
        """
        indices = self.good if among is None else among

        def finished(task: int, outcome: tuple[Result | _Fault, list[str]]) -> None:
            result, damage = outcome
            for message in damage:  # here, since a worker's warnings would not reach the user
                self.sources[indices[task]].on_damage(message)
            if isinstance(result, _Fault):
                self.add(indices[task], result.error)
            elif on_result:
                on_result(indices[task], result)

        results = parallel_map(
            partial(_attempt, work),
            [self.sources[i] for i in indices],
            description,
            self.options.n_jobs,
            self.options.progress,
            on_result=finished,
            in_process=in_process,
        )
        pairs = zip(indices, results, strict=True)
        return {i: result for i, (result, _) in pairs if not isinstance(result, _Fault)}


class _Fault(NamedTuple):
    error: Exception


def _attempt(
    work: Callable[[VideoSource], Result], source: VideoSource, threads: int
) -> tuple[Result | _Fault, list[str]]:
    """The result or the fault, and any damage that the clip showed."""
    damage: list[str] = []
    try:
        return work(replace(source, threads=threads, on_damage=damage.append)), damage
    except (OSError, ValueError) as error:
        return _Fault(error), damage
