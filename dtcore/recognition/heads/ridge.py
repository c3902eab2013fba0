"""Ridge regression with Gaussian kernels: the default head for classes and tags.

Features come in blocks, and no one block suits every subject. So there is a regression on all the
blocks together and one on each alone, and the head is the blend of those that best predicts groups
of clips that were left out. That error has a closed form, so tuning, blending and calibration need
no refitting, and work however few the clips are.
"""

from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from dtcore.features.encoder import Blocks
from dtcore.recognition.heads.head import Examples, Trained
from dtcore.recognition.heads.kernels import squared_distance
from dtcore.support.checks import Array
from dtcore.support.lazy import lazy
from dtcore.support.resources import require_memory


@dataclass(frozen=True)
class RidgeSettings:
    """The constants of training.

    Attributes
    ----------
    class_locality, tag_locality
        The mean exponent of the kernel. That for tags is nearly linear, so that they add up in
        scenes that training never paired.
    penalties
        Those that are tried, times the locality. Ties go to the first.
    trust
        How much the blend leans to the regression on all blocks, in groups' worth of evidence.
    most_centres
        Beyond this many clips the kernels are centred on a sample, so that time grows linearly.
    """

    class_locality: float = 0.5
    tag_locality: float = 0.05
    penalties: tuple[float, ...] = (1.0, 1e-1, 1e-2, 1e-3)
    trust: float = 0.3
    most_centres: int = 1500


SETTINGS = RidgeSettings()


@dataclass(frozen=True, eq=False)
class Ridge:
    """Kernel k is `exp(-sum_b gammas[k, b] |point - centre|^2)`, with distances within block b."""

    centres: Array
    widths: tuple[int, ...]
    gammas: Array  # (kernels, blocks)
    coefficients: Array  # (kernels, centres, outputs)
    offset: float

    def scores(self, points: Array) -> Array:
        batches = np.array_split(points, 1 + len(points) // 256)  # to bound the kernels' memory
        return (
            np.vstack([np.sum(self.kernels(each) @ self.coefficients, 0) for each in batches])
            + self.offset
        )

    def gradient(self, point: Array) -> Array:
        """Of the scores of one point, (columns, outputs)."""
        terms = self.kernels(point[None]).mT * self.coefficients
        pulls = np.tensordot(self.gammas.T, terms, 1)  # (blocks, centres, outputs)
        towards = _split(self.centres - point, self.widths)
        return np.vstack([2 * each.T @ pull for each, pull in zip(towards, pulls, strict=True)])

    def kernels(self, points: Array) -> Array:
        """(kernels, points, centres)."""
        distances = _distances(points, self.centres, self.widths, self._squares)
        return np.exp(-np.tensordot(self.gammas, distances, 1))

    @lazy
    def _squares(self) -> list[Array]:
        """The centres' squared lengths in each block, which are half the work for one point."""
        return [np.vecdot(each, each) for each in _split(self.centres, self.widths)]


def train_ridge_classifier(examples: Examples) -> Trained:
    """Classes count equally, however many clips they have."""
    y = examples.labels
    problem = _Problem.of(np.eye(y.max() + 1)[y], examples.groups, 1 / np.bincount(y)[y])
    return _train(examples.points, examples.blocks, problem, SETTINGS.class_locality)


def train_ridge_tagger(points: Array, blocks: Blocks, targets: Array, groups: Array) -> Trained:
    """`targets` is 0/1, (clips, tags)."""
    return _train(
        points, blocks, _Problem.of(targets, groups, np.ones(len(points))), SETTINGS.tag_locality
    )


class _Problem(NamedTuple):
    """What all the regressions share. Rows are multiplied by `scale`, the root of their weight."""

    targets: Array
    scale: Array  # (clips, 1)
    wanted: Array  # the targets less their mean, scaled
    groups: list[Array]  # for each size of group, the clips of those groups, (groups, size)
    fair: Array  # whether other groups hold any of a clip's outputs, or it has none
    bias: Array  # what leaving a group out takes from the mean of each output, scaled

    @classmethod
    def of(cls, targets: Array, groups: Array, weights: Array) -> "_Problem":
        weights = weights / weights.mean()
        scale, sizes = np.sqrt(weights)[:, None], np.bincount(groups)
        order = np.argsort(groups, kind="stable")
        by_size = [
            order[sizes[groups[order]] == n].reshape(-1, n) for n in np.unique(sizes[sizes > 0])
        ]
        own = np.zeros((len(sizes), targets.shape[1]))
        np.add.at(own, groups, weights[:, None] * targets)
        others = (own.sum(axis=0) - own)[groups]
        fair = (np.vecdot(targets, others) > 1e-9) | ~targets.any(axis=1)
        weight_of_others = np.maximum(len(weights) - np.bincount(groups, weights), 1e-9)[
            groups, None
        ]
        bias = own.sum(axis=0) / len(weights) - others / weight_of_others
        return cls(targets, scale, scale * (targets - targets.mean()), by_size, fair, scale * bias)


def _train(points: Array, blocks: Blocks, problem: _Problem, locality: float) -> Trained:
    n_clips, n_blocks, fair = len(points), len(blocks.widths), problem.fair
    n_bytes = 8.0 * (n_blocks + 4) * n_clips * min(n_clips, SETTINGS.most_centres)
    require_memory(n_bytes, f"Training on {n_clips:,} clips", "use the nb method")
    # Centres are drawn by weight, so that rare classes keep theirs.
    draws = np.random.default_rng(0).standard_exponential(n_clips) / problem.scale[:, 0] ** 2
    centres = np.sort(np.argsort(draws)[: SETTINGS.most_centres])
    distances = _distances(points, points[centres], blocks.widths)

    # A block in which all clips are alike, to within rounding, counts for nothing.
    spreads = distances.mean(axis=(1, 2))
    varies = spreads > [
        1e-12 * np.mean(np.vecdot(each, each)) for each in _split(points, blocks.widths)
    ]
    together = np.divide(blocks.shares, np.sum(blocks.shares))
    alone = np.eye(n_blocks)[varies & (n_blocks > 1)]
    gammas = np.vstack([together, alone]) * locality / np.where(varies, spreads, np.inf)

    kernels = (np.exp(-np.tensordot(gamma, distances, 1)) for gamma in gammas)
    fits = [_regress(kernel, centres, problem, locality) for kernel in kernels]
    coefficients, held_out = map(np.array, zip(*fits, strict=True))
    blend, offset = _blend(held_out, problem), float(problem.targets.mean())
    coefficients *= blend[:, None, None]
    head = Ridge(points[centres], blocks.widths, gammas[blend > 0], coefficients[blend > 0], offset)
    scores = np.tensordot(blend, held_out, 1) / problem.scale[fair] + offset
    return Trained(head, scores, problem.targets[fair])


def _regress(
    kernel: Array, centres: Array, problem: _Problem, locality: float
) -> tuple[Array, Array]:
    """The coefficients under the best penalty, and the fair clips' scaled held-out scores."""
    wanted, fair, scale = problem.wanted, problem.fair, problem.scale
    # In `basis` the penalty is the identity, and the scaled features are orthogonal.
    energies, basis = np.linalg.eigh(scale[centres] * kernel[centres] * scale[centres].T)
    kept = energies > 1e-10 * energies[-1]
    energies, basis = energies[kept], scale[centres] * basis[:, kept] / np.sqrt(energies[kept])
    features = scale * kernel @ basis
    if len(centres) < len(kernel):
        energies, rotation = np.linalg.eigh(features.T @ features)
        basis, features = basis @ rotation, features @ rotation

    def solve(penalty: float) -> tuple[Array, Array]:
        shrunk = features / (energies + penalty * locality)
        solution = shrunk.T @ wanted
        errors = wanted - features @ solution
        for rows in problem.groups:
            leverage = shrunk[rows] @ features[rows].mT
            errors[rows] = np.linalg.solve(np.eye(rows.shape[1]) - leverage, errors[rows])
        return basis @ solution, (wanted - errors + problem.bias)[fair]

    return min(map(solve, SETTINGS.penalties), key=lambda fit: np.sum((fit[1] - wanted[fair]) ** 2))


def _blend(held_out: Array, problem: _Problem) -> Array:
    """Weights for the regressions that sum to one: non-negative least squares, with a prior."""
    n_groups, first = sum(map(len, problem.groups)), np.eye(len(held_out))[0]
    strength = np.sqrt(SETTINGS.trust * np.sum(problem.wanted**2) / n_groups)
    design = np.vstack([held_out.reshape(len(held_out), -1).T, strength * np.eye(len(held_out))])
    weights = nnls(design, np.r_[problem.wanted[problem.fair].ravel(), strength * first])[0]
    return weights / weights.sum() if weights.any() else first


def _split(points: Array, widths: tuple[int, ...]) -> list[Array]:
    return np.split(points, np.cumsum(widths)[:-1], axis=1)


def _distances(
    points: Array, centres: Array, widths: tuple[int, ...], squares: list[Array] | None = None
) -> Array:
    """Squared distances within each block, (blocks, points, centres)."""
    blocks = _split(points, widths), _split(centres, widths), squares or repeat(None)
    return np.array(list(map(squared_distance, *blocks)))
