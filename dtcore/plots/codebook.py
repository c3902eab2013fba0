"""What each codeword looks like in motion, on a still page."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from PIL import Image, ImageDraw

from dtcore.features.estimator import VideoEstimator
from dtcore.plots.previews import codeword_previews
from dtcore.plots.style import INK, axes
from dtcore.support.checks import Array, check_int
from dtcore.video.source import Videos

_FACE, _DEPTH = 120, 60  # pixels


def codewords(
    model: VideoEstimator,
    videos: Videos | None = None,
    which: int | Sequence[int] = 12,
    *,
    n_matches: int = 2,
    n_columns: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each codeword as blocks of video: a frame in front, and time running into the page.

    The first block is the codeword's own motion, spread over a larger area. On its top and side,
    slanted streaks are drift, straight ones stillness, and speckle is flicker.

    Parameters
    ----------
    model : estimator
        A fitted `TextureFeatures` or `BagOfSystems`, or an estimator that has one.
    videos : list of paths, Videos or arrays, optional
        Clips in which to find the places that each codeword suits best.
    which : int or list of int, default=12
        The codewords to show, or how many. Those are chosen to be heavy and unlike each other.
    n_matches : int, default=2
        The places to show for each codeword.
    n_columns : int, optional
        Codewords in a row. By default about nine blocks fill one.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    cards = codeword_previews(model, videos, which, check_int(n_matches, "n_matches"))
    blocks = max(len(card.clips) for card in cards)
    columns = check_int(n_columns or max(9 // blocks, 1), "n_columns")
    columns, width, height = min(columns, len(cards)), blocks + 0.3, 1.35
    rows = -(-len(cards) // columns)
    ax = axes(ax, columns * width, rows * height)
    for i, card in enumerate(cards):
        x, y = i % columns * width, i // columns * height
        ax.text(x, y - 0.06, f"#{card.codeword}  {card.weight:.1%}", c=INK, size=8)
        for j, clip in enumerate(card.clips):
            ax.imshow(_block(clip), extent=(x + j, x + j + 0.96, y + 0.96, y))
    ax.set(xlim=(0, columns * width - 0.3), ylim=((rows - 1) * height + 1, -0.25))
    ax.set_axis_off()
    return ax


def _block(clip: Array) -> Array:
    """The frames as a deck of cards, stacked up and to the right from the first, in RGBA."""
    side = _FACE + _DEPTH
    canvas = Image.new("RGBA", (side, side), (255, 255, 255, 0))
    for depth in reversed(range(_DEPTH)):
        frame = Image.fromarray(clip[depth * len(clip) // _DEPTH])
        canvas.paste(
            frame.resize((_FACE, _FACE), Image.Resampling.BICUBIC), (depth, _DEPTH - depth)
        )
    for end in ((0, _DEPTH), (side, 0), (_FACE, side)):
        ImageDraw.Draw(canvas).line([(_FACE, _DEPTH), end], "white", 2)
    return np.asarray(canvas)
