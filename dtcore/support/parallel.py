"""The one parallel map: on threads by default, or on whichever backend joblib is given.

The default threads are our own. joblib's run on after an error or Ctrl-C, and abort the process if
it then exits while they are in native code.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import copy_context
from functools import partial
from itertools import islice
from threading import Event, local
from typing import TypeVar

from dtcore.support.progress import progress_bar
from dtcore.support.resources import configured_jobs, serial_blas, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = local()


def parallel_map(
    work: Callable[[Item, int], Result],
    items: Sequence[Item],
    description: str,
    n_jobs: int | None = None,
    progress: bool | None = None,
    *,
    on_result: Callable[[int, Result], None] | None = None,
    in_process: bool = False,
) -> list[Result]:
    """`work(item, threads)` for each item, in order. Spare cores are shared out as `threads`.

    `on_result(index, result)` is called in this thread as soon as each result is ready.
    `in_process` ignores joblib's backend, for work too light to be worth sending elsewhere.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import ThreadingBackend, get_active_backend

    backend, _ = get_active_backend(prefer="threads")
    if in_process or isinstance(backend, ThreadingBackend):
        cores = thread_count(n_jobs)
        threads = max(cores // max(len(items), 1), 1)
        tasks = [partial(_run, work, i, item, threads) for i, item in enumerate(items)]
        finished = _on_threads(tasks, cores)
    else:
        # Arguments are bound, since Dask would scatter them, and lose them if their worker died.
        calls = (delayed(partial(_run, work, i, item, 1))() for i, item in enumerate(items))
        workers = n_jobs or configured_jobs()
        order = "generator_unordered" if backend.supports_return_generator else "list"
        finished = (each for each in Parallel(workers, return_as=order)(calls))

    results = {}
    with serial_blas, closing(finished), progress_bar(description, len(items), progress) as advance:
        for index, result in finished:
            results[index] = result
            if on_result:
                on_result(index, result)
            advance()
    return [results[i] for i in range(len(items))]


def check_cancelled() -> None:
    """For loops inside a long task: raises if the map that runs it has been abandoned."""
    if hasattr(_this_thread, "stop") and _this_thread.stop.is_set():
        raise CancelledError


def _run(
    work: Callable[[Item, int], Result], index: int, item: Item, threads: int
) -> tuple[int, Result]:
    with serial_blas:
        return index, work(item, threads)


def _on_threads(tasks: Sequence[Callable[[], Result]], count: int) -> Generator[Result, None, None]:
    """Results as they finish. Every thread has ended by the time this returns or raises."""
    if min(count, len(tasks)) <= 1:
        yield from (task() for task in tasks)
        return
    stop = Event()
    pool = ThreadPoolExecutor(count, initializer=lambda: setattr(_this_thread, "stop", stop))
    waiting, running = iter(tasks), set[Future[Result]]()

    def submit(task: Callable[[], Result]) -> Future[Result]:
        return pool.submit(copy_context().run, task)  # as if the caller ran it

    try:
        while running := running | set(map(submit, islice(waiting, 4 * count - len(running)))):
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
