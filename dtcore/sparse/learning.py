"""Learning a dictionary: plainly, then together with its dynamics on the product of spheres."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from dtcore.sparse.cost import Iterate, Problem, ridge_inverse, tangent, unit_rows
from dtcore.support.checks import Array

_MEMORY = 8  # pairs that L-BFGS keeps
_ARMIJO = 1e-4  # the fraction of the predicted decrease that a step must achieve
_FIRST_STEP_ANGLE = 0.1  # radians, for the RMS atom
_MAX_BACKTRACKS = 20  # a direction that fails this often is at a kink of the cost


def plain_dictionary(problem: Problem, n_atoms: int, rounds: int) -> Iterate:
    """Start from evenly spaced frames, and alternate coding with least squares for the atoms.

    Atom j's unit norm has the Lagrange multiplier `X[:, j]' R D[j]`, which the codes' optimality
    gives as `l1 |X[:, j]|_1 + l2 |X[:, j]|^2`. It serves as that atom's ridge.
    """
    point = Iterate(problem, _spaced_frames(problem.Y, n_atoms))
    for _ in range(rounds):
        X = point.X
        gram = problem.product(X, X, transposed=True)
        ridge = problem.l1 * np.abs(X).sum(0) + problem.l2 * np.diag(gram)
        D = ridge_inverse(gram, ridge) @ problem.product(X, problem.Y, transposed=True)
        point = Iterate(problem, unit_rows(np.where(D.any(1, keepdims=True), D, point.D)), X)
    return point


def _spaced_frames(Y: Array, n_atoms: int) -> Array:
    """Unit atoms from evenly spaced frames. Zero or repeated ones get random noise."""
    picks = (np.arange(n_atoms) * 2 + 1) * len(Y) // (2 * n_atoms)
    D = Y[picks]
    degenerate = ~D.any(1) | (np.diff(picks, prepend=-1) == 0)
    if degenerate.any():
        D[degenerate] += np.random.default_rng(0).normal(0, Y.std() or 1, D[degenerate].shape)
    return unit_rows(D)


def lbfgs(point: Iterate) -> Iterator[Iterate]:
    """Minimise over D, with A always at its best. Yields the best point after each coding.

    The curvature along an atom grows with the energy of its codes, whose inverse is therefore the
    first guess at the inverse Hessian.
    """
    pairs: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    gradient = point.gradient()
    while gradient.any():
        energy = np.einsum("ij,ij->j", point.X, point.X)[:, None]
        direction = tangent(
            point.D, _two_loop_recursion(gradient, pairs, 1 / (energy + energy.mean() / 10))
        )
        slope = float(np.vdot(gradient, direction))
        for halvings in range(_MAX_BACKTRACKS):
            length = 0.5**halvings
            trial = Iterate(point.problem, unit_rows(point.D + length * direction), point.X)
            if trial.cost < point.cost + _ARMIJO * length * min(slope, 0):
                break
            yield point
        else:
            return
        yield trial
        new_gradient = trial.gradient()
        step, change = _float32(trial.D - point.D), _float32(new_gradient - gradient)
        if (curvature := float(np.vdot(step, change))) > 0:
            pairs.append((step, change, curvature))
        point, gradient = trial, new_gradient


def _float32(array: Array) -> Array:
    """Curvature pairs need few digits, and float32 halves their memory traffic."""
    return array.astype(np.float32)


def _two_loop_recursion(
    gradient: Array, pairs: deque[tuple[Array, Array, float]], scale: Array
) -> Array:
    """The L-BFGS direction, from the steps taken and the changes of gradient that they made."""
    if not pairs:
        direction = scale * gradient
        return direction * (
            -_FIRST_STEP_ANGLE * np.sqrt(len(direction)) / np.linalg.norm(direction)
        )
    direction, scale, weights = -_float32(gradient), _float32(scale), []
    for step, change, curvature in reversed(pairs):
        weights.append(float(np.vdot(step, direction)) / curvature)
        direction -= weights[-1] * change
    _, change, curvature = pairs[-1]
    direction *= scale * (curvature / np.vdot(change, scale * change))
    for step, change, curvature in pairs:
        direction += (weights.pop() - float(np.vdot(change, direction)) / curvature) * step
    return direction


def descent(point: Iterate) -> Iterator[Iterate]:
    """The paper's Algorithm 1: one backtracked gradient step in both A and D at a time."""
    rate = 1 / (np.vdot(point.X, point.X) or 1)
    while True:
        in_D, in_A = point.gradient(), point.transition_gradient()
        slope = np.vdot(in_D, in_D) + np.vdot(in_A, in_A)
        rate *= 2
        for _ in range(_MAX_BACKTRACKS):
            D, A = unit_rows(point.D - rate * in_D), point.A - rate * in_A
            trial = Iterate(point.problem, D, point.X, A)
            if trial.cost < point.cost - _ARMIJO * rate * slope:
                break
            rate /= 2
            yield point
        else:
            return
        yield (point := trial)


SOLVERS = {"lbfgs": lbfgs, "descent": descent}
