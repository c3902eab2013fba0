"""Running a task on each video: on threads by default, or on whichever backend joblib is given."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from joblib import Parallel, delayed
from joblib.parallel import get_active_backend

from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas, thread_count

Result = TypeVar("Result")


def run_each(
    tasks: Sequence[Callable[[int], Result]],
    description: str,
    n_jobs: int | None,
    progress: bool | None,
) -> Iterator[tuple[int, Result | OSError | ValueError]]:
    """Calls each task with its share of the threads, and yields (index, result) as they finish.

    The fault of one clip is yielded in place of its result, so that it stops no other.
    """
    backend, configured = get_active_backend(prefer="threads")
    cores = thread_count(n_jobs)
    if getattr(backend, "supports_sharedmem", False):
        workers = max(min(cores, len(tasks)), 1)
        threads = cores // workers
    else:
        workers, threads = n_jobs or (configured if configured not in (None, 1) else -1), 1
    # Arguments are bound, since Dask would scatter them, and lose them if their worker died.
    calls = (delayed(partial(_run, task, i, threads))() for i, task in enumerate(tasks))
    with progress_bar(description, len(tasks), progress) as advance:
        if workers == 1:
            results = (call() for call, _, _ in calls)
        else:
            results = Parallel(workers, prefer="threads", return_as="generator_unordered")(calls)
        for result in results:
            advance()
            yield result


def _run(
    task: Callable[[int], Result], index: int, threads: int
) -> tuple[int, Result | OSError | ValueError]:
    try:
        with serial_blas:
            return index, task(threads)
    except (OSError, ValueError) as error:
        return index, error


def raise_faults(faults: dict[int, OSError | ValueError]) -> None:
    """Raises one error that names the clips at fault, if there are any."""
    errors = [faults[i] for i in sorted(faults)]
    if len(errors) == 1:
        raise errors[0]
    if errors:
        listed = "; ".join(map(str, errors[:3])) + ("; ..." if len(errors) > 3 else "")
        raise ValueError(f"{len(errors)} clips cannot be used: {listed}") from errors[0]
