"""Progress bars on standard error."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def progress_bar(
    description: str, total: int | None, progress: bool | None
) -> Iterator[Callable[[], None]]:
    """Yields a function that advances the bar. `progress=None` shows it on a terminal only."""
    if not (sys.stderr is not None and sys.stderr.isatty() if progress is None else progress):
        yield lambda: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(
        *columns, console=console, transient=console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda: bar.advance(task)


def with_progress(
    items: Iterable[Item], description: str, total: int | None, progress: bool | None
) -> Generator[Item, None, None]:
    """Passes on `items`, and advances a bar as each has been used."""
    with progress_bar(description, total, progress) as advance:
        for item in items:
            yield item
            advance()
