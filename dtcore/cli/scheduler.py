"""Sending the work on each clip to a Dask cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

PATIENCE = 10.0  # seconds


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Inside, joblib uses the scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    with ExitStack() as stack:
        try:
            client = stack.enter_context(Client(address, timeout=PATIENCE))
        except (OSError, ValueError) as error:
            raise ValueError(f"no Dask scheduler answers at {address}") from error
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise ValueError(f"the Dask scheduler at {address} has no workers") from error
        with joblib.parallel_config(backend="dask"):
            yield
