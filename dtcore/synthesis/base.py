"""What `VideoTexture` and `AVDL` share: reading their clips, and playing a linear model of them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, starmap
from typing import Any, ClassVar, NamedTuple, TypeGuard

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from dtcore.lds.stack import square_root
from dtcore.sparse.cost import ridge_inverse, transitions_within
from dtcore.support.checks import Array, Seed, as_generator, check_choice, check_int
from dtcore.support.resources import require_memory, serial_blas
from dtcore.synthesis.splicing import choose_runs, cross_fade
from dtcore.video.clip import Video
from dtcore.video.reader import VideoReader
from dtcore.video.scale import as_pixels, on_scale_of
from dtcore.video.source import AS_STORED, VideoLike, open_video, video_list

_MIN_FRAMES = 4


class Dynamics(NamedTuple):
    """A clip as `mean + states @ basis`, where `states[t + 1]` is about `A @ states[t]`."""

    states: Array
    A: Array
    basis: Array
    mean: Array


def is_one_video(video: object) -> TypeGuard[VideoLike]:
    if isinstance(video, np.ndarray):
        return video.dtype.kind not in "OU" and (video.ndim <= 3 or video.shape[3:] == (3,))
    return isinstance(video, str | os.PathLike | Video)


@dataclass(eq=False, repr=False, kw_only=True)
class Synthesizer(BaseEstimator):
    """A model of whole frames that can generate new ones without end."""

    _samplers: ClassVar[tuple[str, ...]] = ("splice", "gaussian")
    reader: VideoReader | None = None
    n_jobs: int | None = None
    random_state: Seed = None
    progress: bool | None = None

    def synthesize(
        self, n_frames: int, random_state: Seed = None, *, sampler: str = "splice"
    ) -> Array:
        """Generate new frames as one array.

        They are the first `n_frames` that `iter_frames` gives.

        Parameters
        ----------
        n_frames : int
            The number of frames.
        random_state : int, Generator, RandomState or None, default=None
            The seed. By default the estimator's own `random_state`.
        sampler : {"splice", "gaussian", "threshold"}, default="splice"
            "splice" lets the model choose short runs of the source, and joins them where they look
            alike; it is sharp. "gaussian" drives the states with Gaussian noise; it shows only what
            the model holds, and ghosts where the scene has moving edges. "threshold", for `AVDL`
            only, is the paper's roll-out, which decays to a still frame.

        Returns
        -------
        ndarray of shape (n_frames, H, W) or (n_frames, H, W, 3)
            Frames with the source's size, colour, scale and dtype.
        """
        frames, first = self.iter_frames(random_state, sampler=sampler), self.frames_[0]
        n_frames = check_int(n_frames, "n_frames")
        work = f"Holding {n_frames:,} frames"
        require_memory(n_frames * first.nbytes, work, "stream them with iter_frames")
        return np.fromiter(frames, np.dtype((first.dtype, first.shape)), n_frames)

    def iter_frames(self, random_state: Seed = None, *, sampler: str = "splice") -> Iterator[Array]:
        """Generate new frames without end, in constant memory.

        Parameters
        ----------
        random_state : int, Generator, RandomState or None, default=None
            The seed. By default the estimator's own `random_state`.
        sampler : {"splice", "gaussian", "threshold"}, default="splice"
            "splice" lets the model choose short runs of the source, and joins them where they look
            alike; it is sharp. "gaussian" drives the states with Gaussian noise; it shows only what
            the model holds, and ghosts where the scene has moving edges. "threshold", for `AVDL`
            only, is the paper's roll-out, which decays to a still frame.

        Returns
        -------
        iterator of ndarray of shape (H, W) or (H, W, 3)
            Frames with the source's size, colour, scale and dtype.
        """
        check_is_fitted(self)
        check_choice(sampler, "sampler", self._samplers)
        rng = as_generator(self.random_state if random_state is None else random_state)
        with serial_blas:
            model = self._dynamics()
            if sampler == "splice":
                return self._spliced_frames(model, rng)
            path = self._state_path(model, sampler, rng)
        return self._decoded_frames(model, path)

    def _source_facts(self) -> dict[str, Any]:
        reader = self.reader and vars(self.reader)
        return {"frames": len(self.frames_), "fps": self.fps_, "reader": reader}

    def _dynamics(self) -> Dynamics:
        raise NotImplementedError

    def _spliced_frames(self, model: Dynamics, rng: np.random.Generator) -> Iterator[Array]:
        metric, frames = square_root(model.basis @ model.basis.T), self.frames_
        states, predicted = model.states @ metric, model.states @ model.A.T @ metric
        runs = choose_runs(states, predicted, self.lengths_, self.fps_, rng)
        pairs = ((frames[old], frames[new]) for old, new in runs)
        return chain.from_iterable(starmap(cross_fade, pairs))

    def _state_path(
        self, model: Dynamics, sampler: str, rng: np.random.Generator
    ) -> Iterator[Array]:
        """Gaussian states with the source's covariance.

        Regressing on the covariance of all the states, the last included, makes A a contraction
        in that metric. So it is stable, and the noise that restores the covariance exists.
        """
        Z = model.states - model.states.mean(0)
        scatter, follows = Z.T @ Z, transitions_within(self.lengths_)
        A = Z[1:][follows].T @ Z[:-1][follows] @ ridge_inverse(scatter, 1e-5 * np.trace(scatter))
        noise = square_root((scatter - A @ scatter @ A.T) / len(Z))

        def walk(z: Array) -> Iterator[Array]:
            while True:
                z = A @ z + noise @ rng.standard_normal(len(z))
                yield z

        return walk(Z[rng.integers(len(Z))])

    def _decoded_frames(self, model: Dynamics, path: Iterator[Array]) -> Iterator[Array]:
        count, like = int(np.clip(2**23 // len(model.mean), 1, 64)), self.frames_
        while True:
            with serial_blas:
                frames = decode_frames(
                    np.array(list(islice(path, count))), model.basis, model.mean, like
                )
            yield from frames

    def _read(self, video: VideoLike, name: str | None = None) -> tuple[str, Video]:
        source = open_video(video, self.reader or AS_STORED, name=name, n_jobs=self.n_jobs)
        return source.name, source.read()

    def _read_clips(self, video: VideoLike | Iterable[VideoLike]) -> tuple[Video, Array]:
        """One or several videos, end to end on the scale of the first, and their lengths."""
        if is_one_video(video):
            named = [self._read(video)]
        else:
            named = [self._read(each, f"video {i}") for i, each in enumerate(video_list(video))]
        for name, clip in named:
            if len(clip) < _MIN_FRAMES:
                raise ValueError(
                    f"{name} is too short: it has {len(clip)} of the {_MIN_FRAMES} frames needed"
                )
            if all(np.array_equal(frame, clip[0]) for frame in clip[1:]):
                raise ValueError(f"{name} is still: all its frames are the same")
        first = named[0][1]
        parts = [frames_like(first, clip, name) for name, clip in named]
        # Frames given in memory are copied, because the caller could change them later.
        frames = parts[0] if isinstance(video, str | os.PathLike) else np.concatenate(parts)
        return Video(frames, first.fps, first.white), np.array([len(part) for part in parts])

    def _store_clips(self, clips: Video, lengths: Array) -> None:
        self.frames_, self.lengths_ = clips.frames, lengths
        self.fps_, self.white_ = clips.fps, clips.white


def frames_like(model: Video, clip: Video, name: str) -> Array:
    """The frames of `clip`, which must have the size of `model`'s, at its white level."""
    if clip.shape[1:] != model.shape[1:]:
        raise ValueError(
            f"{name} has frames of shape {clip.shape[1:]}, not {model.shape[1:]}; "
            "read every video at one size, and either all in grey or all in colour"
        )
    return on_scale_of(clip.frames, clip.white, model.frames, model.white)


def centred_blocks(frames: Array, mean: Array) -> Iterator[Array]:
    """Flattened frames less their mean, a bounded number at a time."""
    count = max(8, 2**23 // len(mean))
    for start in range(0, len(frames), count):
        yield frames[start : start + count].reshape(-1, len(mean)) - mean


def decode_frames(states: Array, basis: Array, mean: Array, like: Array) -> Array:
    """States as frames with the shape and dtype of those in `like`."""
    pixels = states @ basis
    pixels += mean
    return as_pixels(pixels, like.dtype).reshape(-1, *like.shape[1:])
