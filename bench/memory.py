"""Time and peak memory of a piece of work, in a process of its own (Linux)."""

import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any


def measured(work: Callable[[], Any]) -> tuple[Any, float, float]:
    """The result, the seconds, and the process's peak in megabytes, libraries included."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_run, work).result()


def _run(work: Callable[[], Any]) -> tuple[Any, float, float]:
    import dtcore.recognition.classifier
    import dtcore.video.backends.ffmpeg  # noqa: F401  (so that importing is not timed)

    start = time.perf_counter()
    result, seconds = work(), time.perf_counter() - start
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return result, seconds, int(peak) / 1024
