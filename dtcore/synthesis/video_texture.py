"""One linear dynamical system for the whole frame."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from dtcore.lds.em import fit_texture
from dtcore.lds.texture import DynamicTexture
from dtcore.support.checks import Array
from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas
from dtcore.synthesis.base import Synthesizer
from dtcore.synthesis.clips import sketch_step, weighted_sums
from dtcore.synthesis.dynamics import Dynamics, usual_states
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
        The model, over flattened frames in the video's own units. It takes 8 bytes for each state
        and value, and synthesis does without it, so it is learned when it is first used.
    sketch_ : DynamicTexture
        The model that synthesis uses. It is `texture_` for frames of up to 32,768 values, and
        otherwise a model of a grid of about that many.
    frames_ : ndarray of shape (T, H, W) or (T, H, W, 3)
        The frames learned from, with several clips end to end on the scale of the first.
    lengths_ : ndarray of shape (n_clips,)
        The number of frames in each clip.
    fps_ : float or None
        The source's frames per second, or None if it is untimed.
    white_ : float
        The source's pixel value for white, to pass to `write_video`.
    run_frames_ : int
        How long a run of the source lasts by default: the texture's memory, up to half the clip.
    loop_frames_ : int
        The default length of a loop.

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
    _texture: DynamicTexture | None = field(default=None, init=False)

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
        clips = self._read_clips(video)
        frames = clips.video.frames
        step = sketch_step(frames[0])
        sketch = np.ascontiguousarray(frames[:, ::step, ::step])
        n_states = usual_states(frames) if self.n_states is None else self.n_states
        self.sketch_ = self._learn(sketch, clips.lengths, n_states)
        self.sketch_step_, self._texture = step, None
        with serial_blas:
            self._finish_fit(clips, Dynamics.of_texture(self.sketch_, sketch))
        return self

    @property
    def texture_(self) -> DynamicTexture:
        """The model of every pixel. For large frames, it is learned when it is first used."""
        if self.sketch_step_ == 1:
            return self.sketch_
        if self._texture is None:
            self._texture = self._learn(self.frames_, self.lengths_, self.sketch_.n_states)
        return self._texture

    def _learn(self, frames: Array, lengths: Array, n_states: int) -> DynamicTexture:
        rows = frames.reshape(len(frames), -1)
        with progress_bar("Learning", None, self.method == "svd" and self.progress):  # EM has a bar
            return fit_texture(
                rows if len(lengths) == 1 else np.split(rows, lengths.cumsum()[:-1]),
                n_states,
                self.method,
                noise="shared",
                n_jobs=self.n_jobs,
                random_state=self.random_state,
                progress=self.progress,
            )

    def describe(self) -> dict[str, Any]:
        """Give the facts about this model that `dtcore info` shows, as a dict."""
        sizes = {"states": self.sketch_.n_states, "channels": self.frames_[0].size}
        return {"method": self.method, **sizes, **self._source_facts()}

    def _dynamics(self) -> Dynamics:
        step = self.sketch_step_
        return Dynamics.of_texture(self.sketch_, self.frames_[:, ::step, ::step])

    def _decode(self, model: Dynamics, states: Array) -> Array:
        if self.sketch_step_ == 1:
            return super()._decode(model, states)
        # Regressing every pixel on the states makes a new frame a weighted sum of the source's.
        # That needs no basis, which for large frames would take more memory than the clip.
        regression = np.linalg.pinv(model.states - model.states.mean(0), rtol=1e-6)
        return weighted_sums(states @ regression + 1 / len(self.frames_), self.frames_)
