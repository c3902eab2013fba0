"""Timing two pieces of work against each other."""

import time
from collections.abc import Callable
from typing import NamedTuple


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


def race(
    ours: Callable[[], object], peer: Callable[[], object], repeats: int = 5
) -> tuple[float, float]:
    """The best time of each. They take turns, so that both meet the same machine."""
    times = [(seconds(ours), seconds(peer)) for _ in range(repeats)]
    return min(pair[0] for pair in times), min(pair[1] for pair in times)
