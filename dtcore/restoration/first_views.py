"""Something to replay in the holes of a video's first frames, which have no past."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from dtcore.monitoring.background_regions import grown
from dtcore.restoration.settings import FillSettings
from dtcore.support.checks import Array


def first_views(
    pairs: Iterator[tuple[Array, Array]],
    n_frames: int | None,
    is_fixed: bool,
    settings: FillSettings,
) -> tuple[list[Array], Array]:
    """As many frames as a replay lags behind, and the mask of what is never seen.

    `pairs` are frames (H, W, C) with their masks. The views are the first of those frames, with
    each hole and its edge taken from a whole number of lags later.
    """
    first = next(pairs)
    delay = max(min(settings.delay, settings.delay_bytes // first[0].nbytes), settings.least_delay)
    delay = min(delay, max((n_frames or 2 * delay) // 2, 1))
    frames, holes = zip(first, *islice(pairs, delay - 1), strict=True)
    if is_fixed:
        return list(frames), holes[0]

    # A hole's edge is compared too, and so is the frame before it.
    near = [
        grown(hole | after, 1) for hole, after in zip(holes, [*holes[1:], holes[-1]], strict=True)
    ]
    wanted = {t: mask for t, mask in enumerate(near) if mask.any()}
    views = [frame.copy() if t in wanted else frame for t, frame in enumerate(frames)]
    for t, (frame, hidden) in enumerate(islice(pairs, settings.search_frames)):
        if not wanted:
            break
        if (slot := t % delay) in wanted:
            np.copyto(views[slot], frame, where=(wanted[slot] & ~hidden)[..., None])
            wanted[slot] &= hidden
            if not wanted[slot].any():
                del wanted[slot]

    # A place that was seen only now and then keeps its last view in between.
    missing = [hole & wanted.get(t, False) for t, hole in enumerate(holes)]
    for t in sorted(wanted) * 2:
        np.copyto(views[t], views[t - 1], where=(missing[t] & ~missing[t - 1])[..., None])
        missing[t] &= missing[t - 1]
    return views, missing[0]
