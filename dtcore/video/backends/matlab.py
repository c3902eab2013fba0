"""MATLAB files that hold arrays with frames on the last axis. Each array is a series."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from dtcore.support.checks import Array
from dtcore.video.backends.recording import Recording
from dtcore.video.backends.selection import Selection
from dtcore.video.clip import Video


@contextmanager
def open_recording(path: Path, threads: int, selection: Selection) -> Iterator[Recording]:
    try:
        from pymatreader import read_mat
    except ImportError as error:
        raise ValueError("MATLAB files need pymatreader, from dtcore's `matlab` extra") from error
    stacks = dict(_stacks(read_mat(path)))
    if not stacks:
        raise ValueError(
            "it holds no array of height x width x frames, or height x width x 3 x frames"
        )
    stack = list(stacks.values())[selection.pick("series", list(stacks))]
    yield Recording.of_video(Video(np.moveaxis(stack, -1, 0)))


def _stacks(variables: dict[str, Any]) -> Iterator[tuple[str, Array]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from ((f"{name}.{field}", stack) for field, stack in _stacks(value))
        elif isinstance(value, np.ndarray) and value.ndim >= 3:
            yield name, value
