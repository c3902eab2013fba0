"""The native half of dtcore.lds. Per-frame results list the sequences one after another."""

from typing import Any, TypeAlias

from numpy.random import Generator

from dtcore.lds.em_solver import EMSolver
from dtcore.lds.sequences import Sequences
from dtcore.lds.stack import Stack
from dtcore.lds.training_set import MixtureParams, TrainingSet, UpdateRules
from dtcore.support.checks import Array

# HEM's base textures, and for each sequence the index of the one whose mean video it is.
_Sources: TypeAlias = tuple[Stack, Array]
# The fields of an `EStep`.
_EStep: TypeAlias = tuple[Array, Array, Array, Array, float]
# The fields of a `Stack` with the weights, then the E-step, the history and whether it converged.
_Solution: TypeAlias = tuple[tuple[Any, Array], _EStep, Array, bool]

class Plans:
    """What scoring needs of the models, for complete sequences of these lengths."""

    def __init__(self, models: Stack, lengths: Array, threads: int, /) -> None: ...
    def covers(self, lengths: Array, /) -> bool: ...
    def score(
        self, Y: Sequences, wanted: Array | None, contenders_only: bool, threads: int, /
    ) -> Array:
        """Log-likelihoods (N, K); see csrc/lds/score.hpp."""

    def audit(self, Y: Sequences, /) -> Array:
        """Each way of scoring, with its estimated error, (N, K, 7); see csrc/lds/score.hpp."""

def log_normalizers(models: Stack, frames: int, threads: int, /) -> Array:
    """Each model's log normalising constant, which is its log-density at its own mean video."""

def values32(Y: Sequences, threads: int, /) -> Array: ...
def values64(Y: Sequences, threads: int, /) -> Array: ...
def filter(model: Stack, Y: Sequences, threads: int, /) -> tuple[Array, Array]:
    """Filtered means, and the covariances for the longest sequence."""

def smooth(
    model: Stack, Y: Sequences, threads: int, /
) -> tuple[Array, dict[int, tuple[Array, Array]]]:
    """Smoothed means, and covariances and cross-covariances for each length."""

def filter_frames(
    model: Stack, Y: Sequences, states: bool, threads: int, /
) -> tuple[Array, Array, Array]:
    """Each frame's log-density and, with `states`, its mean and covariance. Y may have gaps."""

def smooth_frames(model: Stack, Y: Sequences, threads: int, /) -> tuple[Array, Array, Array]:
    """Each frame's padded moments, as in csrc/lds/frame_smoother.hpp. Y may have gaps."""

class LiveFilter:
    """The filter of csrc/lds/frame_filter.hpp."""

    def __init__(self, model: Stack, /) -> None: ...
    def update(self, y: Array, /) -> float | None:
        """The log-density; or None, and no change, unless y is m float64s and none is infinite."""

    def state(self) -> tuple[Array, Array]: ...

def posterior(
    scores: Array, weights: Array, inverse_temperature: Array, /
) -> tuple[Array, Array, Array]:
    """Responsibilities (N, K), log-sum-exps and labels; see csrc/lds/posterior.hpp."""

def softmax(scores: Array, inverse_temperature: float, /) -> Array:
    """Responsibilities (N, K) in float32, for equal weights; see csrc/lds/softmax.hpp."""

def statistics(
    models: Stack, Y: Sequences, weights: Array, sources: _Sources | None, threads: int, /
) -> dict[str, Array]:
    """The fields of csrc/lds/statistics.hpp, with the model as the first axis."""

def update(
    models: Stack,
    Y: Sequences,
    weights: Array,
    sources: _Sources | None,
    rules: UpdateRules,
    threads: int,
    /,
) -> tuple[Array, ...]:
    """The M-step on those statistics: the fields of a new `Stack`."""

def least_squares(
    Y: Sequences,
    n: int,
    floor: float | None,
    components: tuple[Array, Array, float] | None,
    /,
) -> tuple[tuple[Array, ...], float]:
    """The fields of a `Stack` of up to n states, and its floor; see csrc/lds/least_squares.hpp.

    The principal components are found here, unless their mean, scores and unexplained variance
    are given. C then has no rows.
    """

def default_floor(change: float, variance: float, mean_square: float, /) -> float:
    """The least variance for such data; see csrc/lds/least_squares.hpp."""

def scores(data: TrainingSet, models: Stack, least: Array | None, /) -> Array: ...
def e_step(data: TrainingSet, model: MixtureParams, /) -> _EStep: ...
def draw(data: TrainingSet, count: int, rng: Generator, /) -> tuple[Array, Array]:
    """The indices and the weights of a sample; see csrc/lds/training_set.hpp."""

def converge(solver: EMSolver, start: MixtureParams, K: int, /) -> _Solution:
    """Grows `start` to K components, and iterates; see csrc/lds/solver.hpp."""

def climb(solver: EMSolver, start: MixtureParams, /) -> _Solution: ...
