"""Starting EM on time series, whose channels may have gaps and units of their own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.em_settings import SERIES_SETTINGS
from dtcore.lds.em_solver import EMSolver, Solution
from dtcore.lds.sequences import Sequences, as_sequences
from dtcore.lds.stack import Stack, floor_eigenvalues
from dtcore.lds.states import imputed
from dtcore.lds.subspace import Starts, mean_squares, roughly_filled
from dtcore.lds.training_set import MixtureParams, TrainingSet, UpdateRules
from dtcore.support.checks import Array


@dataclass(frozen=True)
class Units:
    """The level and the spread of each channel, and the floors that suit them."""

    center: Array
    scale: Array
    by_channel: bool  # whether each channel has its own noise
    state_scale: float  # the size of a state for which the floor in `rules` is meant
    rules: UpdateRules

    @classmethod
    def of(cls, Y: Sequences, by_channel: bool, floor: float | None) -> Self:
        arrays = Y.excerpts(SERIES_SETTINGS.scale_values // Y.m)
        frames = np.concatenate(arrays, dtype=float)
        if np.isnan(frames).all(axis=0).any():  # the excerpts may have passed over a rare channel
            frames = Y.frames().astype(float)
        seen = np.sum(~np.isnan(frames), axis=0)
        if not seen.all():
            channel = repr(Y.names[seen.argmin()]) if Y.names else seen.argmin()
            raise ValueError(f"channel {channel} of Y has no values: all are missing")
        origin = np.nanmax(frames, axis=0)  # so that a constant channel has no variance at all
        with np.errstate(over="ignore", invalid="ignore"):
            center = origin + np.nansum(frames - origin, axis=0) / seen
            variance = mean_squares(frames - center)
            change = mean_squares(np.concatenate([np.diff(y * 1.0, axis=0) for y in arrays])) / 2
        if not np.isfinite(variance + change).all():
            raise ValueError("Y is too large to square in float64; scale it down")
        if not by_channel:
            variance, change = np.full(Y.m, variance.mean()), np.full(Y.m, change.mean())
        levels = center if by_channel else np.full(Y.m, np.sqrt(np.mean(center**2)))
        floors = np.array(
            [
                lds_core.default_floor(*each)
                for each in zip(change, variance, levels**2, strict=True)
            ]
        )
        scale = np.sqrt(np.where(variance > 0, variance, 1e6 * floors))
        units, state_scale = None, float(np.sqrt(np.mean(scale**2)))
        if floor is None and by_channel:
            floor = float(np.min(floors / scale**2))
            units, state_scale = floors / floor, 1.0
        rules = UpdateRules(floor or floors[0], units, True, SERIES_SETTINGS.starts_per_state)
        return cls(center, scale, by_channel, state_scale, rules)

    @property
    def standard_floor(self) -> float:
        return self.rules.floor / self.state_scale**2

    def standardised(self, Y: Sequences) -> Sequences:
        """A copy with zero mean and unit variance, and with its gaps roughly filled."""
        return roughly_filled([(y - self.center) / self.scale for y in Y.arrays()])

    def restored(self, stack: Stack) -> Stack:
        """Textures for the standardised channels, in the data's own units."""
        size = self.state_scale
        stack = stack.scaled(self.scale, self.center).with_noise(self.by_channel)
        Q, S = floor_eigenvalues(size**2 * np.array([stack.Q, stack.S]), self.rules.floor)
        r = np.maximum(stack.r, self.rules.noise_floor)
        return stack._replace(C=stack.C / size, Q=Q, r=r, mu=stack.mu * size, S=S)


class Identifier:
    """Finds single textures of any size for a few sequences, well enough to compare or refine."""

    def __init__(
        self,
        Y: Sequences,
        units: Units,
        threads: int,
        rng: np.random.Generator,
        advance: Callable[[], None],
    ) -> None:
        self._units, self._rng, self._advance = units, rng, advance
        self.data = replace(TrainingSet.of_sequences(Y, threads), rules=units.rules)
        self._starts = Starts(units.standardised(Y), units.standard_floor, rng)

    def refill(self, model: Stack) -> None:
        """Fills the gaps from a texture, which gives better starts than the first rough filling."""
        Y, units = self.data.Y, self._units
        if Y.missing is not None:
            filled = as_sequences(Y.shaped(imputed(model, Y, self.data.threads)[0]))
            self._starts = Starts(units.standardised(filled), units.standard_floor, self._rng)

    def best(self, n: int, known: Stack | None = None) -> Stack:
        """The most likely texture of n states after some EM. `known` competes with the starts.

        Each kind of start is refined on its own. Principal components often lead at first, and
        then stay on a plateau that the others pass.
        """
        data, starts = self.data, self._starts
        kinds = [starts.random_walks(n)] if data.rules.keep_transition else starts.of_size(n)
        kinds = [*map(self._units.restored, kinds), *([known] if known else [])]
        state = max(map(self._refined, kinds), key=lambda state: state.posterior.objective)
        return data.started_anywhere(state.model, state.posterior.responsibilities).stack

    def _refined(self, starts: Stack) -> Solution:
        """Gives every start a few steps of EM, and the most likely one some more."""
        data = self.data
        if starts.K > 1:
            ones = np.ones((len(data), starts.K))
            for _ in range(SERIES_SETTINGS.trial_steps):
                starts = Stack(
                    *lds_core.update(starts, data.Y, ones, None, data.rules, data.threads)
                )
            starts = starts.take([int(data.scores(starts).sum(axis=0).argmax())])
        limits = SERIES_SETTINGS.start_steps, SERIES_SETTINGS.trial_tolerance
        solver = EMSolver(data, *limits, self._rng, self._advance)
        return solver.climb(MixtureParams(starts, np.ones(1)))


@dataclass(frozen=True)
class SeriesStarter:
    """Makes the starts of one fit."""

    units: Units
    threads: int
    rng: np.random.Generator
    advance: Callable[[], None]

    def for_random_walks(self) -> Self:
        """This starter for random walks with a drift, whose transition EM leaves alone."""
        rules = self.units.rules._replace(keep_transition=True)
        return replace(self, units=replace(self.units, rules=rules))

    def identifier(self, Y: Sequences) -> Identifier:
        Y = as_sequences(excerpts_for_start(Y))
        return Identifier(Y, self.units, self.threads, self.rng, self.advance)

    def start(self, Y: Sequences, n: int, known: Stack | None = None) -> Stack:
        """The best texture of n states for excerpts of Y. `known` competes with the new starts."""
        found = self.identifier(Y)
        if known is None:
            known = found.best(n)
            if found.data.Y.missing is None:
                return known
        found.refill(known)
        return found.best(n, known)

    def restart(self, data: TrainingSet, state: Solution) -> MixtureParams | None:
        """The mixture with a new start for each component whose own sequences prefer that.

        A split inherits its parent's dynamics, which may be far from those of its sequences.
        """
        (stack, weights), posterior = state.model, state.posterior
        parts, changed = [stack.take([k]) for k in range(stack.K)], False
        for k in np.unique(posterior.labels):
            members = np.flatnonzero(posterior.labels == k)
            own = data.take(members)
            found = self.identifier(own.Y)
            found.refill(parts[k])
            fresh = found.best(stack.n)
            gain = own.scores(fresh).sum() - posterior.scores[members, k].sum()
            if gain > SERIES_SETTINGS.restart_gain * own.n_values:
                parts[k], changed = fresh, True
        return MixtureParams(Stack.join(parts), weights) if changed else None


def excerpts_for_start(Y: Sequences, K: int = 1) -> list[Array]:
    """Enough of Y to start K components from."""
    least, most = SERIES_SETTINGS.start_frames
    n_frames = int(np.clip(SERIES_SETTINGS.start_values // Y.m, least, most))
    if K == 1:
        return Y.excerpts(n_frames)
    return Y.excerpts(K * n_frames // 2, SERIES_SETTINGS.order_sequences * K)
