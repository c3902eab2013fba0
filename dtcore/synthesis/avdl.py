"""Adaptive video dictionary learning (Wei, Shen and Kleinsteuber): sparse codes as states."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from dtcore.lds.em import fit_texture
from dtcore.sparse.coding import elastic_net
from dtcore.sparse.cost import Iterate, Problem, transitions_within
from dtcore.sparse.learning import SOLVERS, plain_dictionary
from dtcore.sparse.span import Span, centred_strips, in_span_of
from dtcore.support.checks import Array, check_choice, check_float, check_int, check_real_array
from dtcore.support.progress import progress_bar
from dtcore.support.resources import require_memory, serial_blas, thread_count
from dtcore.synthesis.base import Synthesizer
from dtcore.synthesis.clips import decode_frames, frames_like, is_one_video
from dtcore.synthesis.dynamics import Dynamics, usual_states
from dtcore.video.clip import Video
from dtcore.video.source import VideoLike, video_list


@dataclass(eq=False, repr=False)
class AVDL(Synthesizer):
    """Learns a dictionary of frames together with the linear dynamics of their sparse codes.

    This is adaptive video dictionary learning. Below, T is the number of frames, m the values in a
    frame, k the number of atoms, and s the RMS norm of the frames less their mean, in the video's
    own units.

    Parameters
    ----------
    n_atoms : int or None, default=None
        The size k of the dictionary. By default 64, or a quarter of T if that is less.
    l1 : float or None, default=None
        The elastic net's L1 penalty, in the video's units. By default 0.05 s.
    l2 : float, default=0.005
        The elastic net's squared L2 penalty, which has no unit.
    gamma : float or None, default=None
        The ridge penalty on the transition matrix. By default 0.1 s^2.
    data_weight : float or None, default=None
        The weight of the squared reconstruction error; 0 gives the paper's printed cost. By
        default, a barrier holds the reconstruction error near its value at the start.
    max_iter : int, default=30
        The most codings of the video after the start, rejected steps included.
    init_iter : int, default=10
        The rounds of plain dictionary learning that make the start.
    solver : {"lbfgs", "descent"}, default="lbfgs"
        L-BFGS over the dictionary, or the paper's gradient descent.
    reader : VideoReader or None, default=None
        How to read a path. By default as stored, colour included.
    n_jobs : int or None, default=None
        The number of threads. None or -1 is every core that this process may use.
    random_state : int, Generator, RandomState or None, default=None
        The default seed of synthesis. Learning is not random.
    progress : bool or None, default=None
        Whether to show a progress bar. By default it is shown on a terminal only.

    Attributes
    ----------
    dictionary_ : ndarray of shape (k, m)
        Atoms of unit norm, over flattened frames less `mean_`.
    mean_ : ndarray of shape (m,)
        The mean frame, flattened.
    transition_ : ndarray of shape (k, k)
        The matrix for which `codes[t + 1]` is about `transition_ @ codes[t]`.
    codes_ : ndarray of shape (T, k)
        The codes of the frames learned from.
    history_ : ndarray of shape (n_codings + 1,)
        The cost at the start and after each coding. It never rises.
    l1_, gamma_ : float
        The penalties that were used.
    e_y_, e_x_ : float
        The reconstruction and transition errors on the frames learned from; see `errors`.
    spectral_radius_ : float
        The largest absolute eigenvalue of `transition_`.
    compression_rate_ : float
        The number of non-zero codes per pixel value.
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
    >>> from dtcore import AVDL
    >>> from dtcore.datasets import simulate
    >>> clip = simulate("flame", size=(24, 24), random_state=0)
    >>> model = AVDL(n_atoms=8).fit(clip)
    >>> model.transform(clip).shape, model.synthesize(60, random_state=0).shape
    ((40, 8), (60, 24, 24))
    """

    _samplers = (*Synthesizer._samplers, "threshold")

    n_atoms: int | None = None
    l1: float | None = None
    l2: float = 0.005
    gamma: float | None = None
    data_weight: float | None = None
    max_iter: int = 30
    _: KW_ONLY
    init_iter: int = 10
    solver: str = "lbfgs"

    def fit(self, video: VideoLike | Iterable[VideoLike], y: None = None) -> Self:
        """Learn the dictionary and its dynamics from one video, or from several of one size.

        Parameters
        ----------
        video : path, Video, ndarray, or iterable of these
            One video or several. An array has shape (T, H, W) or (T, H, W, 3). Each video needs at
            least 4 frames, which are not all the same.
        y : None, default=None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        AVDL
            This estimator, fitted.
        """
        check_choice(self.solver, "solver", SOLVERS)
        max_iter = check_int(self.max_iter, "max_iter", 0)
        init_iter = check_int(self.init_iter, "init_iter", 0)
        clips = self._read_clips(video)
        frames = clips.video.frames
        T, m = len(frames), frames[0].size
        k = min(64, T // 4) if self.n_atoms is None else check_int(self.n_atoms, "n_atoms")
        require_memory(
            frames.nbytes + 8 * (k * m + (4 * T + 16 * k) * min(m, 2 * T) + 10 * k * (k + T)),
            f"Learning {k:,} atoms from {T:,} frames of {m:,} values",
            "use fewer atoms, or read fewer or smaller frames",
        )
        with serial_blas, progress_bar("AVDL", max_iter, self.progress) as advance:
            span = Span(frames.reshape(T, m))
            s = float(np.linalg.norm(span.coordinates) / np.sqrt(T))
            problem = self._problem(span.coordinates, s, clips.lengths)
            point = plain_dictionary(problem, k, init_iter)
            if self.data_weight is None:
                point = Iterate(replace(problem, allowance=point.e_y), point.D, point.X)
            history, steps = [point.cost], islice(SOLVERS[self.solver](point), max_iter)
            for point in steps:
                history.append(point.cost)
                advance()
            self.dictionary_, self.mean_ = span.pixels(point.D), span.mean
            self._finish_fit(clips, _principal_dynamics(span.coordinates / s, clips.lengths))
        self.transition_, self.codes_ = point.A, s * point.X
        self.history_ = s * s * np.array(history)
        self.l1_, self.gamma_ = s * problem.l1, s * s * problem.gamma
        self.e_y_, self.e_x_ = s * point.e_y, s * point.e_x
        return self

    def _problem(self, Y: Array, s: float, lengths: Array) -> Problem:
        """The learning problem, in units of s."""
        if not 0 < s < np.inf:
            raise ValueError("the video's values cannot be squared in float64; rescale them")
        return Problem(
            Y / s,
            transitions_within(lengths),
            l1=0.05 if self.l1 is None else check_float(self.l1, "l1") / s,
            l2=check_float(self.l2, "l2"),
            gamma=0.1 if self.gamma is None else check_float(self.gamma, "gamma") / s**2,
            mu=0 if self.data_weight is None else check_float(self.data_weight, "data_weight"),
            threads=thread_count(self.n_jobs),
        )

    @property
    def spectral_radius_(self) -> float:
        """The largest absolute eigenvalue of the transition matrix."""
        return float(np.abs(np.linalg.eigvals(self.transition_)).max())

    @property
    def compression_rate_(self) -> float:
        """The number of non-zero codes per pixel value of the frames learned from."""
        return np.count_nonzero(self.codes_) / self.frames_.size

    def transform(self, video: VideoLike | Iterable[VideoLike]) -> Array | list[Array]:
        """Compute the sparse codes of a video's frames.

        Parameters
        ----------
        video : path, Video, ndarray, or iterable of these
            One video or several, with frames of the shape that was learned from.

        Returns
        -------
        ndarray of shape (T, k), or list of ndarray
            The code of each frame; a list for several videos.
        """
        if is_one_video(video):
            return self._encode(self._rows(video))
        return [self._encode(self._rows(each)) for each in video_list(video)]

    def inverse_transform(self, codes: ArrayLike) -> Array:
        """Reconstruct frames from their codes.

        Parameters
        ----------
        codes : array-like of shape (T, k)
            One code for each frame, as `transform` gives.

        Returns
        -------
        ndarray of shape (T, H, W) or (T, H, W, 3)
            Frames with the shape, scale and dtype of those learned from.
        """
        check_is_fitted(self)
        codes, k = check_real_array(codes, "codes"), len(self.dictionary_)
        if codes.ndim != 2 or codes.shape[1] != k:
            raise ValueError(f"codes must have shape (frames, {k}), not {codes.shape}")
        return decode_frames(codes, self.dictionary_, self.mean_, self.frames_)

    def errors(self, video: VideoLike) -> tuple[float, float]:
        """Compute the paper's reconstruction and transition errors on one video.

        Parameters
        ----------
        video : path, Video or ndarray
            A video with frames of the shape that was learned from.

        Returns
        -------
        e_y : float
            The sum of `|y - x D|` over the centred frames y, in the units of the training video.
        e_x : float
            The sum of `|x[t+1] - A x[t]|` over their codes x, in the same units.
        """
        rows = self._rows(video)
        X, squares = self._encode(rows), np.zeros(len(rows))
        with serial_blas:
            for columns, block in centred_strips(rows, self.mean_):
                block -= X @ self.dictionary_[:, columns]
                squares += np.vecdot(block, block)
        e_x = np.linalg.norm(X[1:] - X[:-1] @ self.transition_.T, axis=1).sum()
        return float(np.sqrt(squares).sum()), float(e_x)

    def _rows(self, video: VideoLike) -> Array:
        """The video's frames, flattened and on the scale of those learned from."""
        check_is_fitted(self)
        source = self._open(video)
        frames = frames_like(Video(self.frames_, white=self.white_), source.read(), source.name)
        return frames.reshape(len(frames), -1)

    def _encode(self, rows: Array) -> Array:
        with serial_blas:
            Y, atoms = in_span_of(self.dictionary_, rows, self.mean_)
        return elastic_net(Y, atoms, self.l1_, self.l2, n_jobs=self.n_jobs)

    def describe(self) -> dict[str, Any]:
        """Give the facts about this model that `dtcore info` shows, as a dict."""
        return {"atoms": len(self.dictionary_), **self._source_facts()}

    def _dynamics(self) -> Dynamics:
        return Dynamics(self.codes_, self.transition_, self.dictionary_, self.mean_)

    def _state_path(
        self, model: Dynamics, sampler: str, rng: np.random.Generator
    ) -> Iterator[Array]:
        return (
            self._roll_out() if sampler == "threshold" else super()._state_path(model, sampler, rng)
        )

    def _roll_out(self) -> Iterator[Array]:
        """From the first frame, each code is the last one's prediction, soft-thresholded."""
        x, bound = self.codes_[0], 1e3 * np.abs(self.codes_).max()  # A may be unstable
        while True:
            yield x
            x = np.clip(self.transition_ @ x, -bound, bound)
            x -= np.clip(x, -self.l1_, self.l1_)


def _principal_dynamics(Y: Array, lengths: Array) -> Dynamics:
    """For the texture's memory. The sparse codes can forget long before the frames do."""
    clips = np.split(Y, lengths.cumsum()[:-1])
    texture = fit_texture(clips, usual_states(Y), "svd", noise="shared", n_jobs=1, random_state=0)
    return Dynamics.of_texture(texture, Y)
