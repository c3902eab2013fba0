"""Timing two pieces of work against each other."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import av


class Row(NamedTuple):
    work: str
    peer: str
    ours_seconds: float
    peer_seconds: float
    target: float | None  # the least ratio that we aim for

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.ours_seconds

    @property
    def met(self) -> bool:
        return self.target is None or self.ratio >= self.target


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def decode(*paths: str | Path, threads: int = 1) -> int:
    """The floor for a job on files: PyAV decodes them, and keeps nothing. Counts their frames.

    0 threads leaves their number to FFmpeg.
    """
    n_frames = 0
    for path in paths:
        with av.open(path) as container:
            context = container.streams.video[0].codec_context
            context.thread_type, context.thread_count = "AUTO", threads
            n_frames += sum(1 for _ in container.decode(video=0))
    return n_frames


def race(
    ours: Callable[[], object], peer: Callable[[], object], repeats: int = 5
) -> tuple[float, float]:
    """The best time of each. They take turns, so that both meet the same machine."""
    times = [(seconds(ours), seconds(peer)) for _ in range(repeats)]
    return min(pair[0] for pair in times), min(pair[1] for pair in times)
