"""The choices that come before EM: the kind of noise, the number of states and the start."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from dtcore.lds.data_kinds import check_axes, default_noise, is_shaped_like_video
from dtcore.lds.em_settings import EM_SETTINGS, SERIES_SETTINGS
from dtcore.lds.em_solver import EMSolver, Fit, checked_floor, initial_model
from dtcore.lds.least_squares import least_squares
from dtcore.lds.mixture import Mixture
from dtcore.lds.order import Learner, Order, choose_order
from dtcore.lds.sequences import Sequences
from dtcore.lds.series import SeriesStarter, Units, excerpts_for_start
from dtcore.lds.stack import Stack
from dtcore.lds.training_set import MixtureParams, TrainingSet, UpdateRules
from dtcore.support.checks import check_choice, check_int


class Fitter:
    """One fit to sequences.

    Video with shared noise is fitted as in the papers, from principal components. Anything else is
    a time series, and has a `SeriesStarter`.
    """

    def __init__(
        self,
        Y: Sequences,
        noise: str | None,
        init: Mixture | None,
        floor: float | None,
        threads: int,
        rng: np.random.Generator,
        advance: Callable[[], None],
    ) -> None:
        check_choice(noise, "noise", ("channel", "shared", None))
        check_axes(Y, noise_given=noise is not None or init is not None)
        self.Y, self.init, self.floor = Y, init, checked_floor(floor)
        self.threads, self.rng, self.advance = threads, rng, advance
        if noise is None and init is not None:
            self.by_channel = init.stack.has_channel_noise
        else:
            self.by_channel = (noise or default_noise(Y)) == "channel"
        self.series: SeriesStarter | None = None

    def _measure_series(self) -> None:
        """Gives a time series its starter, which takes longer than a small SVD fit does."""
        if self.by_channel or not is_shaped_like_video(self.Y):
            units = Units.of(self.Y, self.by_channel, self.floor)
            self.series = SeriesStarter(units, self.threads, self.rng, self.advance)

    def without_em(self, n_states: int | None) -> tuple[Stack, dict[int, float] | None]:
        """One texture, and the sizes that were tried."""
        if n_states is None or self.by_channel or self.Y.missing is not None:
            self._measure_series()
        if n_states is not None:
            return self._by_components(self.Y)(check_int(n_states, "n_states")).stack, None
        order = self._order(self._by_components)
        return self._by_components(self.Y)(order.n).stack, order.tried

    def _by_components(self, Y: Sequences) -> Callable[[int], MixtureParams]:
        """Fits of any size by principal components and regression."""
        one = np.ones(1)
        if self.series is None or not (self.by_channel or Y.missing is not None):
            return lambda n: MixtureParams(least_squares(Y, n, self.floor, self.rng)[0], one)
        units = self.series.units
        Z, floor = units.standardised(Y), units.standard_floor
        return lambda n: MixtureParams(units.restored(least_squares(Z, n, floor, self.rng)[0]), one)

    def by_em(
        self, counts: list[int], n_states: int | None, max_iter: int | None, tol: float
    ) -> Fit:
        self._measure_series()
        if max_iter is None:
            max_iter = (SERIES_SETTINGS if self.series else EM_SETTINGS).max_iter
        if self.init is not None:
            return self._solve(self.Y, counts, self.init.stack.n, None, max_iter, tol)
        if n_states is not None:
            return self._solve(self.Y, counts, check_int(n_states, "n_states"), None, max_iter, tol)
        if counts[-1] > 1 and self.series:
            order, known = self._order(partial(self._learner, K=counts[-1]), counts[-1]), None
        else:
            order = self._or_random_walks(self._order(self._learner))
            known = order.model.stack if order.model else None
        return replace(
            self._solve(self.Y, counts, order.n, known, max_iter, tol), tried=order.tried
        )

    def _order(self, learner: Learner, K: int = 1, sizes: Iterable[int] | None = None) -> Order:
        settings, m = SERIES_SETTINGS, self.Y.m
        if sizes is None and self.series is None:
            least = settings.least_frame_states if m >= settings.frame_channels else 1
            sizes = [n for n in settings.orders if least <= n < m]
        excerpts = excerpts_for_start(self.Y, K)
        return choose_order(excerpts, K, learner, sizes or settings.orders, self.threads)

    def _learner(self, Y: Sequences, K: int = 1) -> Callable[[int], MixtureParams]:
        """Quick fits of any size. For video they are principal components alone."""
        series = self.series
        if series is None:
            return self._by_components(Y)
        if K == 1:
            found = series.identifier(Y)
            return lambda n: MixtureParams(found.best(n), np.ones(1))

        def mixture(n: int) -> MixtureParams:
            limits = SERIES_SETTINGS.start_steps, SERIES_SETTINGS.trial_tolerance
            found = self._solve(Y, [min(K, len(Y))], n, None, *limits).mixture
            return MixtureParams(found.stack, found.weights)

        return mixture

    def _or_random_walks(self, free: Order) -> Order:
        """Turns to random walks if the series trends, and they predict it better.

        A short record holds too few swings of a trend to learn a transition from. The chance ties
        between its channels that a free one learns then break as soon as the record ends.
        """
        series = self.series
        if series is None or free.model is None:
            return free
        slowest = np.abs(1 - np.linalg.eigvals(free.model.stack.A[0])).min()
        if slowest > SERIES_SETTINGS.trend_swings / max(self.Y.longest, 100):
            return free
        self.series = series.for_random_walks()
        walks = self._order(self._learner, sizes=[min(self.Y.m + 1, SERIES_SETTINGS.orders[-1])])
        n, score = walks.n, walks.tried[walks.n]
        tried = dict(sorted((free.tried | {n: max(score, free.tried.get(n, score))}).items()))
        if score > free.tried[free.n]:
            return walks._replace(tried=tried)
        self.series = series
        return free._replace(tried=tried)

    def _solve(
        self,
        Y: Sequences,
        counts: list[int],
        n: int,
        known: Stack | None,
        max_iter: int,
        tol: float,
    ) -> Fit:
        """EM with n states. `known` is a texture of that size that was already fitted."""
        init, series, floor = self.init, self.series, self.floor
        if series and init is None:
            stack = series.start(Y, n, known)
        elif not series and (init is None or floor is None):
            few = Y.spread_sample(max(int(EM_SETTINGS.start_frames / Y.lengths.mean()), 32))
            stack, floor = least_squares(few, n, floor, self.rng)
        rules = series.units.rules if series else UpdateRules(floor or 0.0)
        data = replace(TrainingSet.of_sequences(Y, self.threads), rules=rules)
        start = (
            MixtureParams(stack, np.ones(1))
            if init is None
            else initial_model(init, counts[0], data, self.by_channel)
        )
        restart = series.restart if series and init is None else None
        names = Y.names or (init.channel_names if init else None)
        solver = EMSolver(data, max_iter, tol, self.rng, self.advance, restart, names)
        return solver.best_fit(counts, start)
