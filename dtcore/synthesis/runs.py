"""Choosing the runs of a source to play, without end or as a loop.

The model does the choosing. A run lasts as long as the model can predict the texture, since a cut
before then would break up something that a viewer is following, such as a wave. The next run is
one whose states are near what the model predicts from the present one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtcore.support.checks import Array
from dtcore.synthesis.settings import SpliceSettings


class Run(NamedTuple):
    """The source's frames from `start` to `stop`. In the first `change`, it takes over.

    The frames after `stop` are shown too, while the next run takes over.
    """

    start: int
    stop: int
    change: int


class RunChooser:
    """Chooses runs of about `run_frames` frames from clips of these `lengths`, laid end to end.

    `predicted[t]` is the model's prediction of `states[t + 1]`. Both must be in a basis where
    distances equal those between the frames.
    """

    def __init__(
        self,
        states: Array,
        predicted: Array,
        lengths: Array,
        run_frames: int,
        fps: float | None,
        settings: SpliceSettings,
    ) -> None:
        # Row t of `_expected` is what the frame before t leads the model to expect at t.
        self._states, self._expected = states, np.roll(predicted, 1, axis=0)
        self._run_frames, self._fps, self._settings = run_frames, fps, settings
        self._change = settings.change_frames(run_frames, fps, int(lengths.max()))
        self._remaining = np.concatenate([np.arange(n, 0, -1) for n in lengths])  # in the clip
        motion = np.linalg.norm(np.diff(states, axis=0, append=0), axis=1) * (self._remaining > 1)
        self._motion = motion / (motion.mean() or 1)
        #: The longest run that leaves frames for the change after it.
        self.longest = int(lengths.max()) - self._change

    def endless(self, rng: np.random.Generator) -> Iterator[Run]:
        """Runs without end. The first serves only to be taken over from."""
        change, shown = self._change, np.zeros(len(self._states))
        usual_hold = self._run_frames - change
        spread = int(self._settings.run_spread * usual_hold)
        start = int(rng.choice(self._starts(2 * change)))
        yield (run := Run(start, start + change, change))
        while True:
            n = int(rng.integers(-(-3 * change // 4), change + 1))
            hold = usual_hold + (int(rng.integers(-spread, spread + 1)) if spread else 0)
            hold = min(hold, self.longest - change)
            start = self._next_start(run.stop, n, hold + 2 * change, shown, rng)
            yield (run := Run(start, start + n + hold, n))

    def loop(self, n_frames: int, n_runs: int, rng: np.random.Generator) -> list[Run]:
        """Runs of `n_frames` in all, of which the first follows on from the last."""
        n_runs = max(n_runs, -(-n_frames // self.longest))
        lengths = np.diff(np.arange(n_runs + 1) * n_frames // n_runs).tolist()
        n, shown = min(self._change, lengths[0]), np.zeros(len(self._states))
        starts = self._starts(lengths[0] + n)
        mismatch = rng.normal(0, self._settings.mismatch_noise, len(starts))
        if n_runs == 1:
            mismatch += self._own_mismatch(starts, n_frames, n)
        first = int(starts[mismatch.argmin()])
        runs = [Run(first, first + lengths[0], n)]
        shown[first : first + lengths[0] + n] += 1
        for length in lengths[1:]:
            then = first if len(runs) == n_runs - 1 else None
            start = self._next_start(runs[-1].stop, n, length + n, shown, rng, then)
            runs.append(Run(start, start + length, n))
        return runs

    def best_loop_length(self) -> int:
        """The length at which one run best leads back into itself, in the upper half of those."""
        most = min(self.longest, self._settings.longest_loop(self._fps))

        def least_mismatch(length: int) -> float:
            n = min(self._change, length)
            return self._own_mismatch(self._starts(length + n), length, n).min()

        return min(range(most, most // 2, -1), key=least_mismatch)

    def _starts(self, n_frames: int) -> Array:
        return np.flatnonzero(self._remaining >= n_frames)

    def _next_start(
        self,
        now: int,
        n: int,
        span: int,
        shown: Array,
        rng: np.random.Generator,
        then: int | None = None,
    ) -> int:
        """Where the `span` frames begin that take over at `now`, in `n` frames.

        With `then`, their last `n` must also lead into the frames there. `shown` counts them.
        """
        starts, settings = self._starts(span), self._settings
        mismatch = _mismatch(self._expected[now : now + n], self._states, starts)
        if then is not None:
            mismatch += _mismatch(self._states[then : then + n], self._expected, starts + span - n)
        mismatch += settings.reuse_penalty * _sums(shown, starts, span) / span
        mismatch += rng.normal(0, settings.mismatch_noise, len(starts))
        # A short jump would match best, but would look like a stutter.
        is_near = abs(starts - now) < max(self._change, self._run_frames // 2)
        start = int(starts[np.lexsort((mismatch, is_near))[0]])
        shown[start : start + span] += 1
        return start

    def _own_mismatch(self, starts: Array, length: int, n: int) -> Array:
        """For runs of this length, how far what follows each is from its own first `n` frames.

        A lull would close best, so the share of the source's motion that a run lacks is added.
        """
        first, after = self._states[:-length], self._expected[length:]
        energy = np.vecdot(first, first) + np.vecdot(after, after)
        mismatch = _relative(_sums(np.vecdot(first, after), starts, n), _sums(energy, starts, n))
        return mismatch + np.maximum(1 - _sums(self._motion, starts, length) / length, 0)


def _mismatch(wanted: Array, series: Array, starts: Array) -> Array:
    """How far the rows of `series` from each start on are from the `wanted` ones."""
    products = np.sum([row[starts + t] for t, row in enumerate(wanted @ series.T)], axis=0)
    energy = _sums(np.vecdot(series, series), starts, len(wanted)) + np.vdot(wanted, wanted)
    return _relative(products, energy)


def _relative(products: Array, energy: Array) -> Array:
    """|a - b| over the root of |a|^2 + |b|^2, from a . b and that sum."""
    return np.sqrt(np.maximum(1 - 2 * products / np.where(energy, energy, 1), 0))


def _sums(values: Array, starts: Array, n: int) -> Array:
    totals = np.r_[0, values.cumsum()]
    return totals[starts + n] - totals[starts]
