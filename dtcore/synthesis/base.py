"""What `VideoTexture` and `AVDL` share: reading their clips, and playing a linear model of them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from dtcore.support.checks import Array, Seed, as_generator, check_choice, check_int
from dtcore.support.resources import require_memory, serial_blas
from dtcore.synthesis.clips import check_can_learn, decode_frames, frames_like, is_one_video
from dtcore.synthesis.dynamics import Dynamics
from dtcore.synthesis.gaussian import GaussianStates
from dtcore.synthesis.loops import from_calm_moment
from dtcore.synthesis.runs import RunChooser
from dtcore.synthesis.settings import SpliceSettings
from dtcore.synthesis.splicing import spliced
from dtcore.video.clip import Video
from dtcore.video.look import Look
from dtcore.video.reader import VideoReader
from dtcore.video.source import AS_STORED, VideoLike, VideoSource, open_video, video_list

_BLOCK_BYTES = 2**27  # of frames that are made from states at a time


class Clips(NamedTuple):
    """One or several videos, end to end on the scale of the first, and with its look."""

    video: Video
    lengths: Array
    look: Look


@dataclass(eq=False, repr=False, kw_only=True)
class Synthesizer(BaseEstimator):
    """A model of whole frames that can generate new ones without end."""

    _samplers: ClassVar[tuple[str, ...]] = ("splice", "gaussian")
    reader: VideoReader | None = None
    n_jobs: int | None = None
    random_state: Seed = None
    progress: bool | None = None

    def synthesize(
        self,
        n_frames: int | None = None,
        random_state: Seed = None,
        *,
        loop: bool = False,
        sampler: str = "splice",
        run_frames: int | None = None,
    ) -> Array:
        """Generate new frames as one array.

        They are the first `n_frames` that `iter_frames` gives, or those of `iter_loop`.

        Parameters
        ----------
        n_frames : int or None, default=None
            The number of frames. Only a loop has a default, which is `loop_frames_`.
        random_state : int, Generator, RandomState or None, default=None
            The seed. By default the estimator's own `random_state`.
        loop : bool, default=False
            Whether the last frame leads into the first as smoothly as any frame into the next.
        sampler : {"splice", "gaussian", "threshold"}, default="splice"
            "splice" lets the model choose runs of the source, and joins them where they look alike;
            it is sharp. "gaussian" drives the states with Gaussian noise; it shows only what the
            model holds, and ghosts where the scene has moving edges. "threshold", for `AVDL` only,
            is the paper's roll-out, which decays to a still frame, and cannot loop.
        run_frames : int or None, default=None
            For "splice", about how long each run lasts. By default `run_frames_`, except that a
            loop is a single run if the source is long enough.

        Returns
        -------
        ndarray of shape (n_frames, H, W) or (n_frames, H, W, 3)
            Frames with the source's size, colour, scale and dtype.
        """
        check_is_fitted(self)
        check_choice(loop, "loop", (True, False))
        n_frames = self._loop_length(n_frames) if loop else check_int(n_frames, "n_frames")
        first, work = self.frames_[0], f"Holding {n_frames:,} frames"
        require_memory(n_frames * first.nbytes, work, "stream them with iter_frames or iter_loop")
        if loop:
            frames = self.iter_loop(n_frames, random_state, sampler=sampler, run_frames=run_frames)
        else:
            frames = self.iter_frames(random_state, sampler=sampler, run_frames=run_frames)
        return np.fromiter(frames, np.dtype((first.dtype, first.shape)), n_frames)

    def iter_frames(
        self, random_state: Seed = None, *, sampler: str = "splice", run_frames: int | None = None
    ) -> Iterator[Array]:
        """Generate new frames without end, in constant memory.

        Parameters
        ----------
        random_state : int, Generator, RandomState or None, default=None
            The seed. By default the estimator's own `random_state`.
        sampler : {"splice", "gaussian", "threshold"}, default="splice"
            How to make the frames, as for `synthesize`.
        run_frames : int or None, default=None
            About how long each run of the source lasts, as for `synthesize`.

        Returns
        -------
        iterator of ndarray of shape (H, W) or (H, W, 3)
            Frames with the source's size, colour, scale and dtype.
        """
        rng = self._checked_generator(random_state, sampler, run_frames)
        with serial_blas:
            if sampler == "splice":
                return spliced(self.frames_, self._chooser(run_frames).endless(rng), self.splicing_)
            model = self._dynamics()
            return self._decoded_frames(model, self._state_path(model, sampler, rng))

    def iter_loop(
        self,
        n_frames: int | None = None,
        random_state: Seed = None,
        *,
        sampler: str = "splice",
        run_frames: int | None = None,
    ) -> Iterator[Array]:
        """Generate the frames of a seamless loop, once through, in constant memory.

        Parameters
        ----------
        n_frames : int or None, default=None
            The length of the loop. By default `loop_frames_`.
        random_state : int, Generator, RandomState or None, default=None
            The seed. By default the estimator's own `random_state`.
        sampler : {"splice", "gaussian"}, default="splice"
            How to make the frames, as for `synthesize`.
        run_frames : int or None, default=None
            About how long each run of the source lasts, as for `synthesize`.

        Returns
        -------
        iterator of ndarray of shape (H, W) or (H, W, 3)
            Frames with the source's size, colour, scale and dtype.
        """
        rng = self._checked_generator(random_state, sampler, run_frames)
        n = self._loop_length(n_frames)
        if sampler == "threshold":
            raise ValueError("the threshold sampler decays to a still frame, so it cannot loop")
        with serial_blas:
            if sampler == "splice":
                chooser = self._chooser(run_frames)
                is_one_run = run_frames is None and n <= chooser.longest
                n_runs = 1 if is_one_run else round(n / (run_frames or self.run_frames_))
                runs = chooser.loop(n, n_runs, rng)
                runs.insert(0, runs[-1])
                return from_calm_moment(lambda: spliced(self.frames_, runs, self.splicing_), n)
            model, seed = self._dynamics(), int(rng.integers(2**63))
            states = GaussianStates(model.states, self.lengths_)
        return from_calm_moment(
            lambda: self._decoded_frames(model, states.loop(n, as_generator(seed))), n
        )

    @property
    def loop_frames_(self) -> int:
        """The default length of a loop: where the source best leads back into itself."""
        with serial_blas:
            return self._chooser(None).best_loop_length()

    def _loop_length(self, n_frames: int | None) -> int:
        return self.loop_frames_ if n_frames is None else check_int(n_frames, "n_frames")

    def _checked_generator(
        self, random_state: Seed, sampler: str, run_frames: int | None
    ) -> np.random.Generator:
        check_is_fitted(self)
        check_choice(sampler, "sampler", self._samplers)
        if run_frames is not None and sampler != "splice":
            raise ValueError(f"the {sampler} sampler plays no runs, so it takes no length for them")
        if run_frames is not None and check_int(run_frames, "run_frames") >= self.lengths_.max():
            raise ValueError(
                f"a run of {run_frames} frames is too long: it must be shorter than the source, "
                f"which has {self.lengths_.max()}"
            )
        return as_generator(self.random_state if random_state is None else random_state)

    def _source_facts(self) -> dict[str, Any]:
        height, width = self.frames_.shape[1:3]
        return {
            "holds": f"its source clip, every frame at {height}x{width}",
            "frames": len(self.frames_),
            "fps": self.fps_,
            "run_frames": self.run_frames_,
            "reader": self.reader and vars(self.reader),
        }

    def _dynamics(self) -> Dynamics:
        raise NotImplementedError

    def _chooser(self, run_frames: int | None) -> RunChooser:
        model = self._dynamics()
        metric, run_frames = model.metric(), int(run_frames or self.run_frames_)
        states, predicted = model.states @ metric, model.states @ model.A.T @ metric
        return RunChooser(states, predicted, self.lengths_, run_frames, self.fps_, self.splicing_)

    def _state_path(
        self, model: Dynamics, sampler: str, rng: np.random.Generator
    ) -> Iterator[Array]:
        return GaussianStates(model.states, self.lengths_).endless(rng)

    def _decoded_frames(self, model: Dynamics, path: Iterator[Array]) -> Iterator[Array]:
        count = int(np.clip(_BLOCK_BYTES // self.frames_[0].nbytes, 1, 64))
        while True:
            with serial_blas:
                if not (states := list(islice(path, count))):
                    return
                frames = self._decode(model, np.array(states))
            yield from map(np.copy, frames)  # a view would keep the whole block alive
            del frames

    def _decode(self, model: Dynamics, states: Array) -> Array:
        return decode_frames(states, model.basis, model.mean, self.frames_)

    def _open(self, video: VideoLike, name: str | None = None) -> VideoSource:
        return open_video(video, self.reader or AS_STORED, name=name, n_jobs=self.n_jobs)

    def _read_clips(self, video: VideoLike | Iterable[VideoLike]) -> Clips:
        if is_one_video(video):
            sources = [self._open(video)]
        else:
            sources = [self._open(each, f"video {i}") for i, each in enumerate(video_list(video))]
        named = [(source.name, source.read(self.progress)) for source in sources]
        for name, clip in named:
            check_can_learn(clip, name)
        first = named[0][1]
        parts = [frames_like(first, clip, name) for name, clip in named]
        # Frames given in memory are copied, because the caller could change them later.
        frames = parts[0] if isinstance(video, str | os.PathLike) else np.concatenate(parts)
        lengths = np.array([len(part) for part in parts])
        return Clips(Video(frames, first.fps, first.white), lengths, sources[0].look())

    def _finish_fit(self, clips: Clips, model: Dynamics) -> None:
        """Keeps the clips, and takes the length of a run from a model of them."""
        self.frames_, self.lengths_, self.look_ = clips.video.frames, clips.lengths, clips.look
        self.fps_, self.white_ = clips.video.fps, clips.video.white
        self.splicing_ = settings = SpliceSettings()
        longest = int(self.lengths_.max())
        # Runs of more than half the clip would leave too few to choose from.
        lasts = model.memory(settings.forgotten_share, longest // 2)
        self.run_frames_ = max(lasts, settings.shortest_change(self.fps_, longest))
