"""How many threads and how much memory the work may use."""

import os
import resource
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from tempfile import gettempdir
from threading import Lock
from typing import Any


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None or -1 is every core this process may use, -2 all but one.

    joblib counts the cores, by CPU affinity and any container's quota. `OMP_NUM_THREADS`, which
    joblib and Dask set in workers, lowers the count. None gives way to `joblib.parallel_config`.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a non-zero whole number or None, not {n_jobs!r}")
    if (n_jobs := n_jobs or configured_jobs()) > 0:
        return min(int(n_jobs), 1024)
    affinity = getattr(os, "sched_getaffinity", lambda _: ())  # macOS has none
    cores = _core_count(len(affinity(0)))
    with suppress(KeyError, ValueError):
        cores = min(cores, int(os.environ["OMP_NUM_THREADS"]))
    return max(1, cores + 1 + int(n_jobs))


@cache
def _core_count(n_allowed: int) -> int:
    """joblib reads files to find the quota, so it is asked again only if the affinity changes."""
    from joblib import cpu_count

    return cpu_count()


def configured_jobs() -> int:
    """The `n_jobs` of the `joblib.parallel_config` around this call, or else -1."""
    from joblib.parallel import get_active_backend

    return get_active_backend()[1] or -1


@cache
def _memory_limit() -> int:
    """The least of the machine's memory, `ulimit -v`, and the limits of any control groups."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = physical, resource.getrlimit(resource.RLIMIT_AS)[0], *_cgroup_limits(Path("/"))
    return min(limit for limit in limits if limit > 0)


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Those of this process's group and of each above it, since Slurm limits the enclosing job."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if not controllers:  # version 2
            mount, name = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # not visible in a container, or "max"
                yield int((mount / folder / name).read_text())


def temporary_room() -> float:
    """The bytes that temporary files may take: a quarter of the free disk, or of the memory.

    The temporary folder may itself lie in memory.
    """
    return min(shutil.disk_usage(gettempdir()).free, _memory_limit()) / 4


def require_memory(n_bytes: float, work: str, remedy: str) -> None:
    """Refuse, before it starts, work that cannot fit in the memory that this process may use."""
    if n_bytes > _memory_limit():
        raise MemoryError(
            f"{work} needs {n_bytes / 2**30:,.1f} GB, but this process may use "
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
