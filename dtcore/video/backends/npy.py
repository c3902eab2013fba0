"""NumPy files, with frames on the first axis."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from dtcore.video.backends.recording import Recording
from dtcore.video.clip import check_frames


@contextmanager
def open_recording(path: Path, threads: int) -> Iterator[Recording]:
    stack = np.lib.format.open_memmap(path, mode="r")
    if stack.ndim < 3 or not len(stack):
        check_frames(stack, "its array")
    yield Recording.of_arrays(stack.__getitem__, len(stack))
