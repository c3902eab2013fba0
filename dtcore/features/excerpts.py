"""What the AVDL paper's classifiers see of a clip: a few small, grey excerpts."""

from dataclasses import dataclass

import numpy as np

from dtcore.features.reading import ReadSpec
from dtcore.support.checks import Array
from dtcore.video.framing import Framing
from dtcore.video.source import VideoSource

_LEAST_SHAPE = (4, 5, 5)  # frames, rows, columns


@dataclass(frozen=True)
class Excerpts:
    """Up to `most` stretches of `n_frames` frames that have motion, spread evenly over a clip."""

    spec: ReadSpec
    n_frames: int
    most: int = 4
    most_gain: float = 8

    def read(self, source: VideoSource) -> Array:
        """(excerpts, frames, H, W), in float32 with white at 1."""
        kept, stride = list[Array](), 1
        with self.spec.open(source) as stream:
            for i, (frames, _) in enumerate(stream.blocks(self.n_frames)):
                moves = (frames != frames[0]).any()
                if moves and (not kept or (i % stride == 0 and len(frames) == len(kept[0]))):
                    kept.append(frames)
                if len(kept) > self.most:
                    kept, stride = kept[::2], 2 * stride
        if not kept:
            raise ValueError(f"{source.name} is still: it has no motion to recognise")
        if np.less(kept[0].shape, _LEAST_SHAPE).any():
            raise ValueError(
                f"{source.name} is too short or too small: its frames, rows and columns are "
                f"{kept[0].shape}, and must be at least {_LEAST_SHAPE}"
            )
        return self.on_scale((np.stack(kept) / stream.white).astype(np.float32))

    def on_scale(self, clip: Array) -> Array:
        """The clip, brought to the training clips' level if no change of light explains its own."""
        gain = (self.spec.peak or 0) / level_of(clip)
        is_far = gain > self.most_gain or 0 < gain < 1 / self.most_gain
        return clip * np.float32(gain) if is_far else clip


def level_of(clip: Array) -> float:
    """Nearly the brightest value, which a stuck pixel cannot raise."""
    return float(np.quantile(np.abs(clip[:, ::4]), 0.99) or np.abs(clip).max())


def whole_frames(clip: Array, size: tuple[int, int]) -> Array:
    """A clip's excerpts at this size, as (excerpts, frames, pixels)."""
    frames = clip.reshape(-1, *clip.shape[2:])
    if clip.shape[2:] != size:
        resize = Framing((0, 0, clip.shape[2], clip.shape[3]), size, color=False)
        frames = np.array([resize.apply(frame) for frame in frames])
    return frames.reshape(*clip.shape[:2], -1).astype(float)
