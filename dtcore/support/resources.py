"""How many threads and how much memory the work may use."""

import os
from contextlib import AbstractContextManager, suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from threading import Lock
from typing import Any


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None or -1 is every core this process may use, -2 all but one.

    "May use" follows CPU affinity and `OMP_NUM_THREADS`, which joblib and Dask set in workers.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a non-zero whole number or None, not {n_jobs!r}")
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), 1024)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(KeyError, ValueError):
        cores = min(cores or 1, int(os.environ["OMP_NUM_THREADS"]))
    return max(1, (cores or 1) + 1 + int(n_jobs or -1))


@cache
def _memory_limit() -> int:
    limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit


def require_memory(n_bytes: float, work: str, remedy: str) -> None:
    """Refuse, before it starts, work that cannot fit in this machine's memory."""
    if n_bytes > _memory_limit():
        raise MemoryError(
            f"{work} needs {n_bytes / 2**30:,.1f} GB, but this machine has "
            f"{_memory_limit() / 2**30:,.1f} GB; {remedy}"
        )


class _SerialBlas(AbstractContextManager[None]):
    """Holds NumPy's BLAS to one thread while any thread of this process is inside.

    Idle BLAS threads spin and take cores from ours, and their number changes the rounding.
    """

    def __init__(self) -> None:
        self._lock, self._depth = Lock(), 0
        self._controller: Any = None
        os.register_at_fork(after_in_child=lambda: setattr(self, "_lock", Lock()))

    def __enter__(self) -> None:
        with self._lock:
            if self._controller is None:
                from threadpoolctl import ThreadpoolController

                self._controller = ThreadpoolController()
            if self._depth == 0:
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._depth += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()
