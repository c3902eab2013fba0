"""Where to begin a loop."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise

import numpy as np

from dtcore.support.checks import Array
from dtcore.synthesis.clips import sketch_step

_LEAST_SEARCHED, _SHARE_SEARCHED = 300, 0.25


def from_calm_moment(play: Callable[[], Iterator[Array]], n_frames: int) -> Iterator[Array]:
    """The `n_frames` of a loop, which each call of `play` gives, from where little changes.

    Any frame of a loop could be its first. But a player may hesitate as it starts again, and a
    codec begins afresh, so the ends are put at the least step. Of a long loop, only a quarter is
    searched, which is enough to find one below the 90th percentile.
    """
    n_steps = min(n_frames, max(_LEAST_SEARCHED, int(_SHARE_SEARCHED * n_frames)))
    sketches = map(_sketch, islice(chain(play(), play()), n_steps + 1))
    first = 1 + int(np.argmin([np.square(b - a).sum() for a, b in pairwise(sketches)]))
    yield from islice(chain(play(), play()), first, first + n_frames)


def _sketch(frame: Array) -> Array:
    step = sketch_step(frame)
    return frame[::step, ::step].astype(float)
