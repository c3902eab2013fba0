"""A parallel map on threads that have all ended by the time it returns or raises.

joblib's own threads run on after an error or Ctrl-C, and abort the process if it then exits while
they are in native code.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from itertools import islice
from threading import Event, local
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_thread = local()


def map_on_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[tuple[int, Result]]:
    """Yields (index, result) for each item, as they finish."""
    if min(threads, len(items)) <= 1:
        yield from enumerate(map(work, items))
        return
    stop = Event()
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_thread, "stop", stop))
    try:
        waiting, begun = enumerate(items), dict[Future[Result], int]()
        while True:
            room = 4 * threads - len(begun)
            begun |= {pool.submit(work, item): i for i, item in islice(waiting, room)}
            if not begun:
                return
            for future in wait(begun, return_when=FIRST_COMPLETED).done:
                yield begun.pop(future), future.result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def check_cancelled() -> None:
    """For loops inside a long task: raises if the map that runs it has been abandoned."""
    if hasattr(_thread, "stop") and _thread.stop.is_set():
        raise CancelledError
