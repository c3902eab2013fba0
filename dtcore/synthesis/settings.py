"""The tuning constants of splicing, and the lengths that follow from them."""

from dataclasses import dataclass

_USUAL_FPS, _SLOWEST_FPS = 25, 10  # for an untimed clip, and the least that a timed one counts as


@dataclass(frozen=True)
class SpliceSettings:
    """A run's mismatch with the prediction is from 0 to 1.4.

    Attributes
    ----------
    forgotten_share
        The texture's memory ends when the model predicts only this share of its variance. The
        default is where the prediction's size has fallen to 1 / e.
    change_seconds, change_share
        A change from one run to the next takes this long, or this share of a run if that is more.
    fade_frames, fade_share
        The same for one pixel, as a share of the change.
    run_spread
        Runs vary by up to this share of the time between their changes.
    reuse_penalty
        What each earlier showing adds to a run's mismatch, so that all of the source gets used.
    mismatch_noise
        The standard deviation of the noise on each mismatch, which keeps the output from cycling.
    seam_side
        Seams are found in frames subsampled to about this many pixels on their shorter side.
    loop_seconds
        The longest loop that is made when no length is given.
    """

    forgotten_share: float = 0.135
    change_seconds: float = 0.48
    change_share: float = 0.25
    fade_frames: int = 3
    fade_share: float = 0.25
    run_spread: float = 0.2
    reuse_penalty: float = 0.15
    mismatch_noise: float = 0.04
    seam_side: int = 64
    loop_seconds: float = 10.0

    def shortest_change(self, fps: float | None, clip_frames: int) -> int:
        return max(1, min(int(self.change_seconds * _rate(fps)), clip_frames // 5))

    def change_frames(self, run_frames: int, fps: float | None, clip_frames: int) -> int:
        wanted = max(self.shortest_change(fps, clip_frames), int(self.change_share * run_frames))
        return min(wanted, run_frames, clip_frames - run_frames)

    def longest_loop(self, fps: float | None) -> int:
        return round(self.loop_seconds * _rate(fps))


def _rate(fps: float | None) -> float:
    return max(fps or _USUAL_FPS, _SLOWEST_FPS)
