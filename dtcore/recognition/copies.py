"""Finding clips that are copies of each other, so that none is tested on its twin."""

import hashlib
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dtcore.features.batch import ClipBatch
from dtcore.support.checks import Array
from dtcore.video.source import VideoSource

_SIDE = 96  # pixels; frames are compared no larger, which is quicker


def join_copies(groups: Array, batch: ClipBatch, rows: Array | None = None) -> Array:
    """`groups`, an index for each good clip, with any that hold copies of one clip made one.

    Copies have identical frames, whatever their names or containers. Only clips that share their
    row of features are read to find out. Without `rows`, those that share their first frame are,
    and clips that cannot be opened are logged in `batch`.
    """
    places = {clip: place for place, clip in enumerate(batch.good)}
    if rows is None:
        hints = batch.map(partial(_digest, n_frames=1), "Opening clips", in_process=True)
    else:
        hints = {clip: hashlib.sha256(rows[k].tobytes()).digest() for clip, k in places.items()}
    counts = Counter(hints.values())
    suspects = [clip for clip, hint in hints.items() if counts[hint] > 1]
    if not suspects:
        return groups

    # A batch of its own, so that a clip which fails here is not taken out of the caller's.
    trial = ClipBatch(batch.videos, replace(batch.options, on_error="raise"))
    digests = trial.map(_digest, "Comparing clips", among=suspects, in_process=True)
    originals = {digest: clip for clip, digest in digests.items()}
    pairs = [(places[clip], places[originals[digest]]) for clip, digest in digests.items()]
    links = groups[np.array(pairs, int).reshape(-1, 2)].T
    graph = coo_array((np.ones(len(pairs)), tuple(links)), shape=(groups.max() + 1,) * 2)
    return connected_components(graph, directed=False)[1][groups]


def _digest(source: VideoSource, n_frames: int | None = None) -> bytes:
    digest = hashlib.sha256()
    with source.open(max_side=_SIDE) as stream:
        for frame in islice(stream, n_frames):
            digest.update(frame.tobytes())
    return digest.digest()
