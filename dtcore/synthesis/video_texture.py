"""One linear dynamical system for the whole frame."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from dtcore.lds.em import fit_texture
from dtcore.storage import storable
from dtcore.synthesis.base import Dynamics, Synthesizer, centred_blocks
from dtcore.video.source import VideoLike


@storable
@dataclass(eq=False, repr=False)
class VideoTexture(Synthesizer):
    """Learns a whole-frame dynamic texture from a clip, and synthesises more of it.

    Args:
        n_states: By default 50, or half the number of frames if that is less.
        method: "svd" is principal components, then regression. "em" goes on from there.
        reader: How to read a path. By default as stored, colour included.

    Attributes:
        texture_: The `DynamicTexture`, over flattened frames in the video's own units.
    """

    n_states: int | None = None
    method: str = "svd"

    def fit(self, video: VideoLike | Iterable[VideoLike], y: None = None) -> Self:
        """Learn from one video, or from a list of videos of one size."""
        clips, lengths = self._read_clips(video)
        rows = clips.frames.reshape(len(clips), -1)
        default = min(50, len(rows) // 2, rows.shape[1])
        self.texture_ = fit_texture(
            rows if len(lengths) == 1 else np.split(rows, lengths.cumsum()[:-1]),
            default if self.n_states is None else self.n_states,
            self.method,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            progress=self.progress,
        )
        self._store_clips(clips, lengths)
        return self

    def _dynamics(self) -> Dynamics:
        C, mean = self.texture_.C, self.texture_.mean
        projections = np.vstack([block @ C for block in centred_blocks(self.frames_, mean)])
        return Dynamics(projections @ np.linalg.pinv(C.T @ C), self.texture_.A, C.T, mean)
