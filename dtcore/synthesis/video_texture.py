"""One linear dynamical system for the whole frame."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from dtcore.lds.em import fit_texture
from dtcore.synthesis.base import Dynamics, Synthesizer, centred_blocks
from dtcore.video.source import VideoLike


@dataclass(eq=False, repr=False)
class VideoTexture(Synthesizer):
    """Learns one dynamic texture of a clip's whole frames, and synthesises more of the clip.

    Parameters
    ----------
    n_states : int or None, default=None
        The dimension of the hidden state. By default the least of 50, half the number of frames,
        and the number of values in a frame.
    method : {"svd", "em"}, default="svd"
        "svd" is principal components, then regression. "em" continues from there by EM.
    reader : VideoReader or None, default=None
        How to read a path. By default as stored, colour included.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.
    random_state : int, Generator, RandomState or None, default=None
        The seed of the fit, and the default seed of synthesis.
    progress : bool or None, default=None
        Whether to show a progress bar. By default it is shown on a terminal only.

    Attributes
    ----------
    texture_ : DynamicTexture
        The model, over flattened frames in the video's own units.
    frames_ : ndarray of shape (T, H, W) or (T, H, W, 3)
        The frames learned from, with several clips end to end on the scale of the first.
    lengths_ : ndarray of shape (n_clips,)
        The number of frames in each clip.
    fps_ : float or None
        The source's frames per second, or None if it is untimed.
    white_ : float
        The source's pixel value for white, to pass to `write_video`.

    Examples
    --------
    >>> from dtcore import VideoTexture
    >>> from dtcore.datasets import simulate
    >>> model = VideoTexture(n_states=10).fit(simulate("water", random_state=0))
    >>> model.synthesize(100, random_state=0).shape
    (100, 48, 48)
    """

    n_states: int | None = None
    method: str = "svd"

    def fit(self, video: VideoLike | Iterable[VideoLike], y: None = None) -> Self:
        """Learn the texture from one video, or from several of one size.

        Parameters
        ----------
        video : path, Video, ndarray, or iterable of these
            One video or several. An array has shape (T, H, W) or (T, H, W, 3). Each video needs at
            least 4 frames, which are not all the same.
        y : None, default=None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        VideoTexture
            This estimator, fitted.
        """
        clips, lengths = self._read_clips(video)
        rows = clips.frames.reshape(len(clips), -1)
        default = min(50, len(rows) // 2, rows.shape[1])
        self.texture_ = fit_texture(
            rows if len(lengths) == 1 else np.split(rows, lengths.cumsum()[:-1]),
            default if self.n_states is None else self.n_states,
            self.method,
            noise="shared",
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            progress=self.progress,
        )
        self._store_clips(clips, lengths)
        return self

    def describe(self) -> dict[str, Any]:
        """Give the facts about this model that `dtcore info` shows, as a dict."""
        return {"method": self.method, **self.texture_.describe(), **self._source_facts()}

    def _dynamics(self) -> Dynamics:
        C, mean = self.texture_.C, self.texture_.mean
        projections = np.vstack([block @ C for block in centred_blocks(self.frames_, mean)])
        return Dynamics(projections @ np.linalg.pinv(C.T @ C), self.texture_.A, C.T, mean)
