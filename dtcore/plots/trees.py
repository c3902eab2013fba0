"""The tree of clusters, after figure 3 of the HEM paper."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from dtcore.lds.hierarchy import Hierarchy
from dtcore.plots.style import INK, MUTED, axes, colors, legend
from dtcore.plots.thumbnails import check_count, spread, square, thumbnail
from dtcore.recognition.clustering import VideoClustering
from dtcore.recognition.folds import one_for_each
from dtcore.support.checks import Array, check_int
from dtcore.video.reader import VideoReader
from dtcore.video.source import Videos, video_list

_BRANCH, _BAR = 0.8, 2.0  # lengths, in rows
_MOST_THUMBNAILS = 400


def tree(
    clustering: VideoClustering | Hierarchy,
    videos: Videos | None = None,
    labels: ArrayLike | None = None,
    *,
    n_thumbnails: int = 6,
    reader: VideoReader | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the levels as branches, coarsest on the left, and a row for each finest cluster.

    Parameters
    ----------
    clustering : VideoClustering or Hierarchy
        A fitted tree.
    videos : list of paths, Videos or arrays, optional
        The clips that were clustered, for thumbnails.
    labels : array of shape (n_videos,), optional
        A known class for each clip. Each row's bar, as long as its cluster is large, is divided
        among them.
    n_thumbnails : int, default=6
        The most clips that a row shows.
    reader : VideoReader, optional
        How to read paths. By default as the clustering does.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    levels = hierarchy_of(clustering).labels
    if isinstance(clustering, VideoClustering):
        reader = reader or clustering.read_spec.reader
    order = leaf_order(levels)
    members = [np.flatnonzero(levels[0] == k) for k in order]
    largest, columns = max(map(len, members)), 0
    footage = [] if videos is None else video_list(videos)
    if videos is not None:
        check_count(footage, levels.shape[1])
        room = max(_MOST_THUMBNAILS // len(order), 1)
        columns = min(check_int(n_thumbnails, "n_thumbnails"), largest, room)
    known = np.zeros(levels.shape[1]) if labels is None else labels
    classes, kinds = np.unique(one_for_each(known, "labels", levels.shape[1]), return_inverse=True)

    palette = np.array([MUTED]) if labels is None else colors(len(classes))
    left, right = -_BRANCH * len(levels) - 0.1, columns + _BAR + 1.4
    ax = axes(ax, 0.55 * (right - left) + 2.2 * (labels is not None), 0.55 * len(order) + 0.5)
    _branches(ax, levels[:, [clips[0] for clips in members]])
    for row, clips in enumerate(members):
        for column, i in enumerate(spread(clips, columns)):
            frame = square(thumbnail(footage[i], reader, 1, 128).frames)[0]
            ax.imshow(frame, extent=(column + 0.4, column + 1.32, row + 0.46, row - 0.46))
        widths = _BAR / largest * np.bincount(kinds[clips], minlength=len(classes))
        starts, used = columns + 0.55 + np.cumsum(widths) - widths, widths > 0
        ax.barh(row, widths[used], 0.4, starts[used], color=palette[used])
        ax.text(columns + 0.7 + widths.sum(), row, str(len(clips)), va="center", c=MUTED, size=8)
    if labels is not None:
        legend(ax, classes, palette)
    ax.set(xlim=(left, right), ylim=(len(order) - 0.45, -0.55), aspect="equal")
    ax.set_axis_off()
    return ax


def hierarchy_of(clustering: Any) -> Hierarchy:
    if not isinstance(found := getattr(clustering, "hierarchy_", clustering), Hierarchy):
        raise ValueError("clustering must be a fitted VideoClustering or a Hierarchy")
    return found


def leaf_order(levels: Array) -> Array:
    """The finest clusters that have members, so ordered that no branches cross."""
    leaves, first = np.unique(levels[0], return_index=True)
    order = leaves[np.lexsort(levels[:, first])]
    return order[order >= 0]  # skipped clips are in no cluster


def _branches(ax: Axes, ancestors: Array) -> None:
    """`ancestors` (levels, rows) holds the cluster of each row at each level."""

    heights = np.arange(
        ancestors.shape[1], dtype=float
    )  # of each row's ancestor at the current level
    badge = {"boxstyle": "round,pad=0.25,rounding_size=0.7", "fc": "white", "ec": MUTED}
    for depth, level in enumerate([*ancestors, np.zeros(len(heights))]):
        x = -depth * _BRANCH
        for cluster in np.unique(level):
            children = np.unique(heights[level == cluster])
            heights[level == cluster] = y = (children[0] + children[-1]) / 2
            if depth:
                ax.hlines(children, x, x + _BRANCH, colors=MUTED, lw=1)
                ax.vlines(x, children[0], children[-1], colors=MUTED, lw=1)
            if depth < len(ancestors):
                ax.text(x, y, str(cluster), ha="center", va="center", c=INK, size=8, bbox=badge)
