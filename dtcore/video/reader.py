"""The public way to read a video file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from dtcore.support.checks import Array
from dtcore.video.clip import Video
from dtcore.video.options import ReadOptions
from dtcore.video.source import open_video


@dataclass(frozen=True)
class VideoReader(ReadOptions):
    """How to read a video file, a TIFF stack, a NumPy or MATLAB file, or a folder of frames.

    Parameters
    ----------
    gray : bool, None or "auto", default="auto"
        True gives (H, W) frames, False (H, W, 3), and None whichever the file stores. "auto" is
        grey, except for `TextureFeatures`, which use colour just as they do without a reader.
    size : (height, width), optional
        The size to scale to, in pixels. Shrinking averages over areas.
    crop : (top, left, height, width), optional
        The rectangle of the upright frame to keep, taken before scaling.
    start : int, default=0
        The first frame to read, counted in the file's own frames.
    stop : int, optional
        The frame to stop before.
    fps : float, optional
        Brings a timed file to this rate, or gives the rate of an untimed one.
    white : float, optional
        The value of a white pixel, in place of the file's. Pixels are not changed.
    channel, series : int or str, optional
        Which channel, and which series, stage position or slice, to read of a microscope's file:
        its place among the choices, from 0, or its name. Needed only where there are several.

    Examples
    --------
    >>> dtcore.write_video("rain.mp4", dtcore.datasets.simulate("rain"), fps=25)
    >>> dtcore.VideoReader(size=(24, 24), stop=10).read("rain.mp4")
    Video((10, 24, 24) uint8, fps=25.0, white=255)
    """

    def read(self, path: str | os.PathLike[str]) -> Video:
        """Read a whole video into memory.

        Parameters
        ----------
        path : str or path-like
            A file, or a folder of frames.

        Returns
        -------
        Video
            The frames, with their rate and white level.
        """
        return open_video(path, self).read()

    def iter_frames(self, path: str | os.PathLike[str]) -> Iterator[Array]:
        """Read a video one frame at a time, in constant memory.

        Parameters
        ----------
        path : str or path-like
            A file, or a folder of frames.

        Yields
        ------
        array of shape (H, W) or (H, W, 3)
            Each frame in turn.
        """
        with open_video(path, self).open() as stream:
            yield from stream


def read_video(
    path: str | os.PathLike[str], **options: bool | float | str | tuple[int, ...] | None
) -> Video:
    """Read a whole video into memory, as `VideoReader(**options).read(path)` does.

    Parameters
    ----------
    path : str or path-like
        A file, or a folder of frames.
    **options
        `gray`, `size`, `crop`, `start`, `stop`, `fps`, `white`, `channel` and `series`, as for
        `VideoReader`.

    Returns
    -------
    Video
        The frames, with their rate and white level.

    Examples
    --------
    >>> dtcore.write_video("rain.mp4", dtcore.datasets.simulate("rain"), fps=25)
    >>> dtcore.read_video("rain.mp4", gray=False).shape
    (40, 48, 48, 3)
    """
    return VideoReader(**options).read(path)  # type: ignore[arg-type]
