"""Running a task on each video: on threads by default, or on whichever backend joblib is given."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas, thread_count
from dtcore.support.threads import map_on_threads
from dtcore.video.source import Source

Result = TypeVar("Result")


def run_each(
    work: Callable[[Source, int], Result],
    sources: Sequence[Source],
    description: str,
    n_jobs: int | None,
    progress: bool | None,
) -> Iterator[tuple[int, Result]]:
    """Calls `work(source, threads)` for each source, and yields (index, result) as they finish."""
    backend, configured = get_active_backend(prefer="threads")
    if isinstance(backend, ThreadingBackend):
        cores = thread_count(n_jobs)
        run = partial(_run, work, max(cores // max(len(sources), 1), 1))
        results = (result for _, result in map_on_threads(run, [*enumerate(sources)], cores))
    else:
        workers = n_jobs or (configured if configured not in (None, 1) else -1)
        # Arguments are bound, since Dask would scatter them, and lose them if their worker died.
        calls = (delayed(partial(_run, work, 1, each))() for each in enumerate(sources))
        order = "generator_unordered" if backend.supports_return_generator else "list"
        results = Parallel(workers, return_as=order)(calls)
    with progress_bar(description, len(sources), progress) as advance:
        for result in results:
            advance()
            yield result


def _run(
    work: Callable[[Source, int], Result], threads: int, numbered: tuple[int, Source]
) -> tuple[int, Result]:
    index, source = numbered
    with serial_blas:
        return index, work(replace(source, n_jobs=threads), threads)


def or_fault(
    work: Callable[[Source, int], Result], source: Source, threads: int
) -> Result | OSError | ValueError:
    """The result, or what is wrong with the clip, so that it stops the work on no other."""
    try:
        return work(source, threads)
    except (OSError, ValueError) as error:
        return error


def raise_faults(faults: dict[int, Exception]) -> None:
    """Raises one error that names the clips at fault, if there are any."""
    errors = [faults[i] for i in sorted(faults)]
    if len(errors) == 1:
        raise errors[0]
    if errors:
        listed = "; ".join(map(str, errors[:3])) + ("; ..." if len(errors) > 3 else "")
        raise ValueError(f"{len(errors)} clips cannot be used: {listed}") from errors[0]
