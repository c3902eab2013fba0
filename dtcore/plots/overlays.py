"""Regions and tags, painted over the video in which they were found."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

import numpy as np
from matplotlib.axes import Axes
from PIL import Image
from scipy.ndimage import maximum_filter, minimum_filter

from dtcore.plots.style import axes, colors, legend
from dtcore.plots.thumbnails import excerpt
from dtcore.recognition.annotator import VideoAnnotator
from dtcore.support.checks import Array, check_choice, check_int
from dtcore.video.reader import VideoReader
from dtcore.video.scale import display_range, to_bytes
from dtcore.video.source import VideoLike, open_video, rereadable
from dtcore.video.stream import FrameStream

_TINT = 0.4


def segment_overlay(
    video: VideoLike,
    labels: Array,
    *,
    frame: int = 0,
    reader: VideoReader | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw one frame under the regions that `segment` found.

    Parameters
    ----------
    video : path, Video, array or iterator of frames
        The clip that was segmented.
    labels : array of int, of shape (H, W) or (T, H, W)
        What `segment` gave.
    frame : int, default=0
        The frame to show.
    reader : VideoReader, optional
        The one that `segment` had.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    frame = check_int(frame, "frame", least=0)
    with open_video(video, reader).open(color=False) as stream:
        picture = next(islice(painted_frames(stream, labels), frame, None), None)
    if picture is None:
        raise ValueError(f"the video has no frame {frame}")
    count = int(np.max(labels)) + 1
    return _show(ax, picture, [f"region {k}" for k in range(count)], colors(count))


def painted_frames(stream: FrameStream, labels: Array) -> Iterator[Array]:
    """Each frame in 8-bit colour, with its regions tinted and outlined, in constant memory.

    The stream is grey, since the footage's own colours would be taken for the paint.
    """
    labels = np.asarray(labels)
    if labels.shape[-2:] != (shape := stream.frame_shape) or labels.dtype.kind not in "iu":
        raise ValueError(
            f"labels must be whole numbers of shape {shape} for each frame of {stream.name}, "
            f"not {labels.dtype} {labels.shape}; give the reader that segment had"
        )
    frames, count = iter(stream), int(labels.max()) + 1
    first = np.stack(list(islice(frames, 8)))
    levels = display_range(first, stream.white)
    palette = to_bytes(np.c_[colors(count), np.full(count, _TINT)], 0, 1)

    def layer(regions: Array) -> Image.Image:
        width = 2 + min(shape) // 200
        paint = palette.take(regions, axis=0)
        paint[maximum_filter(regions, width) != minimum_filter(regions, width)] = 255
        return Image.fromarray(paint)

    layers = repeat(layer(labels)) if labels.ndim == 2 else map(layer, labels)
    for frame, paint in zip(chain(first, frames), layers, strict=False):
        picture = Image.fromarray(to_bytes(frame, *levels)).convert("RGB")
        picture.paste(paint, mask=paint)
        yield np.asarray(picture)


def tag_overlay(
    annotator: VideoAnnotator,
    video: VideoLike,
    tags: str | Iterable[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the first frame, each part in the colour of the tag that is strongest there.

    Parameters
    ----------
    annotator : VideoAnnotator
        A fitted one, whose `locate` gives the maps.
    video : path, Video, array or iterator of frames
        One clip.
    tags : str or list of str, optional
        The tags to show. By default the three that are predicted.
    ax : matplotlib Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    video = rereadable(video)
    tags = annotator.predict([video])[0] if tags is None else tags
    tags, known = [tags] if isinstance(tags, str) else list(tags), annotator.tags_.tolist()
    for tag in tags or [""]:
        check_choice(tag, "each tag", known)
    chosen = list(map(known.index, tags))
    maps = annotator.locate(video)[chosen]
    # In a small vocabulary, a tag keeps its colour from picture to picture.
    palette = colors(10)[chosen] if len(known) <= 10 else colors(len(tags))
    with open_video(video, annotator.read_spec.reader).open(color=False) as stream:
        clip = excerpt(stream, 1)
    cover = 1.5 * _TINT * maps.max(axis=0)[..., None]
    grey = to_bytes(clip[0], *display_range(clip.frames, clip.white))[..., None] / 255
    return _show(ax, (1 - cover) * grey + cover * palette[maps.argmax(axis=0)], tags, palette)


def _show(ax: Axes | None, picture: Array, names: list[str], palette: Array) -> Axes:
    ax = axes(ax, 1.6 + 4 * min(picture.shape[1] / len(picture), 2.5), 4)
    ax.imshow(picture, interpolation="hanning")
    ax.set_axis_off()
    legend(ax, names, palette)
    return ax
