"""Sending the work on each clip to a Dask cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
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
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise ValueError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    with ExitStack() as stack:
        # Dask logs a traceback for each failure that is reported below in one line.
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.CRITICAL)
        try:
            client = stack.enter_context(Client(address, timeout=PATIENCE))
        except (OSError, ValueError) as error:
            raise ValueError(f"no Dask scheduler answers at {address}") from error
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError as error:
            raise ValueError(f"the Dask scheduler at {address} has no workers") from error
        try:
            with joblib.parallel_config(backend="dask"):
                yield
        except KilledWorker as error:
            raise ValueError(f"the workers of {address} keep dying; check their memory") from error
        except Exception as error:  # of many kinds, by the moment at which the scheduler went
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise ValueError(
                f"lost the Dask scheduler at {address}; with --cache, a rerun resumes the work"
            ) from error
