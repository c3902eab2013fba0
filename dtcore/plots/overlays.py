"""Regions and tags, painted over the video in which they were found."""

from collections.abc import Iterable, Iterator
from itertools import islice, repeat

import numpy as np
from matplotlib.axes import Axes
from scipy.ndimage import maximum_filter, minimum_filter

from dtcore.plots.style import axes, colors, legend
from dtcore.plots.thumbnails import excerpt, in_color, reader_of, shown_range, to_bytes
from dtcore.recognition.annotator import VideoAnnotator
from dtcore.support.checks import Array, one_of, whole_number
from dtcore.video.reader import VideoReader
from dtcore.video.source import VideoLike

_TINT = 0.4


def segment_overlay(
    video: VideoLike,
    labels: Array,
    *,
    frame: int = 0,
    reader: VideoReader | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One frame under the regions that `segment` gave, (H, W) or (T, H, W), with this `reader`."""
    frames = painted_frames(video, labels, reader)
    picture = next(islice(frames, whole_number(frame, "frame", least=0), None), None)
    if picture is None:
        raise ValueError(f"the video has no frame {frame}")
    count = int(np.max(labels)) + 1
    return _show(ax, picture, [f"region {k}" for k in range(count)], colors(count))


def painted_frames(
    video: VideoLike, labels: Array, reader: VideoReader | None = None
) -> Iterator[Array]:
    """Each frame in 8-bit colour, with its regions tinted and outlined, in constant memory."""
    source, labels = in_color(video, reader), np.asarray(labels)
    if labels.shape[-2:] != (shape := source.frame_shape[:2]) or labels.dtype.kind not in "iu":
        raise ValueError(
            f"labels must be whole numbers of shape {shape} for each frame of {source.name}, "
            f"not {labels.dtype} {labels.shape}; give the reader that segment had"
        )
    levels, palette = shown_range(excerpt(source, 8)), 255 * colors(int(labels.max()) + 1)

    def layer(regions: Array) -> tuple[Array, Array]:
        width = 2 + min(shape) // 200
        edges = maximum_filter(regions, width) != minimum_filter(regions, width)
        cover = np.where(edges, 1, _TINT).astype(np.float32)[..., None]
        return 1 - cover, cover * np.where(edges[..., None], 255, palette[regions]).astype("f4")

    layers = repeat(layer(labels)) if labels.ndim == 2 else map(layer, labels)
    for frame, (clear, paint) in zip(source, layers, strict=False):
        yield (clear * _grey(to_bytes(frame, *levels)) + paint).astype(np.uint8)


def tag_overlay(
    annotator: VideoAnnotator,
    video: VideoLike,
    tags: str | Iterable[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The first frame, each part in the colour of the tag that `locate` finds strongest there.

    `tags` are those to show; by default, the three that are predicted.
    """
    tags = annotator.predict([video])[0] if tags is None else tags
    tags, known = [tags] if isinstance(tags, str) else list(tags), annotator.tags_.tolist()
    for tag in tags or [""]:
        one_of(tag, "each tag", known)
    chosen = list(map(known.index, tags))
    maps = annotator.locate(video)[chosen]
    # In a small vocabulary, a tag keeps its colour from picture to picture.
    palette = colors(10)[chosen] if len(known) <= 10 else colors(len(tags))
    clip = excerpt(in_color(video, reader_of(annotator)), 1)
    cover = 1.5 * _TINT * maps.max(axis=0)[..., None]
    grey = _grey(to_bytes(clip[0], *shown_range(clip))) / 255
    return _show(ax, (1 - cover) * grey + cover * palette[maps.argmax(axis=0)], tags, palette)


def _grey(frame: Array) -> Array:
    """The footage's own colours would be taken for the paint."""
    return frame.mean(axis=2, keepdims=True, dtype=np.float32)


def _show(ax: Axes | None, picture: Array, names: list[str], palette: Array) -> Axes:
    ax = axes(ax, 1.6 + 4 * min(picture.shape[1] / len(picture), 2.5), 4)
    ax.imshow(picture, interpolation="hanning")
    ax.set_axis_off()
    legend(ax, names, palette)
    return ax
