"""Hierarchical EM: reducing a mixture to fewer components without any data."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from dtcore._native import lds_core
from dtcore.lds.distances import negative_entropy
from dtcore.lds.evidence import Evidence, Model
from dtcore.lds.least_squares import least_squares
from dtcore.lds.loop import Fit, Loop, component_counts, initial_model
from dtcore.lds.mixture import Mixture, as_mixture
from dtcore.lds.sequences import as_sequences
from dtcore.support.checks import Seed, as_generator, check_choice, check_float, check_int
from dtcore.support.progress import progress_bar
from dtcore.support.resources import serial_blas, thread_count

_VIRTUAL_PER_BASE = 10.0  # fixed, so that assignments stay sharp as the collection grows
_SEEDING_PAIRS = 100_000  # a budget for trying several candidates for each seed


def reduce_mixture(
    base: Mixture,
    n_components: int | Iterable[int],
    n_states: int | None = None,
    n_frames: int = 20,
    n_virtual: float | None = None,
    init: Mixture | Literal["split"] | None = None,
    max_iter: int = 100,
    tol: float = 1e-3,
    floor: float | None = None,
    *,
    votes: str = "weights",
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool | None = None,
) -> Fit:
    """Clusters the components of `base` into a smaller mixture of new textures, by HEM.

    Args:
        base: A mixture, or a list of textures.
        n_components: A number, or a range from which BIC picks, which needs `n_virtual`.
        n_states: States in each new component; those of `base` by default.
        n_frames: The length of the virtual sequences. Keep it within the length that `base` was
            learned from, since such textures may be unstable beyond it.
        n_virtual: The number of sequences that `base` stands for; 10 a component by default.
        init: A mixture to continue from, or "split" to grow from one component as in the paper.
            By default the start is chosen among the bases, by k-means++ on their KL divergence.
        votes: "weights" keeps the density of `base`. "equal" is the paper's rule, in which each
            base component adds the same amount to the new weights.

    The other options are those of `fit_mixture`.
    """
    base, rng = as_mixture(base), as_generator(random_state)
    counts = component_counts(n_components, len(base), "base components")
    n = base.stack.n if n_states is None else check_int(n_states, "n_states")
    if len(counts) > 1 and n_virtual is None:
        raise ValueError(
            "choosing n_components needs n_virtual, the sequences that base stands for"
        )
    if isinstance(init, str):
        check_choice(init, "init", ("split",))
    with serial_blas, progress_bar("HEM", None, progress) as advance:
        evidence = _evidence(base, n_frames, n_virtual, floor, votes, thread_count(n_jobs))
        start: Any
        if init is None and n == base.stack.n:
            start = partial(_seeds, evidence, rng=rng)
        elif init is None or init == "split":
            draws = as_sequences(base.sample(n_frames, 256, rng))
            start = Model(least_squares(draws, n, evidence.floor, rng)[0], np.ones(1))
        else:
            start = initial_model(init, counts[0], evidence)
        return Loop(evidence, max_iter, tol, rng, advance).best_fit(counts, start)


def assign_textures(mixture: Mixture, textures: Mixture, n_frames: int, threads: int) -> Any:
    """The component of `mixture` that HEM's default E-step gives each of `textures`."""
    scores = Evidence.of_textures(textures.stack, n_frames, threads).scores(mixture.stack)
    return lds_core.posterior(scores, mixture.weights, np.full(len(scores), _VIRTUAL_PER_BASE))[2]


def _evidence(
    base: Mixture, T: int, n_virtual: float | None, floor: float | None, votes: str, threads: int
) -> Evidence:
    check_choice(votes, "votes", ("weights", "equal"))
    evidence = Evidence.of_textures(base.stack, check_int(T, "n_frames"), threads)
    each = _VIRTUAL_PER_BASE
    if n_virtual is not None:
        each = check_float(n_virtual, "n_virtual", positive=True) / len(base)
    # The bases carry noise of their own, so the floor is only there to keep the solves sound.
    floor = (
        1e-3 * base.stack.r.min() if floor is None else check_float(floor, "floor", positive=True)
    )
    relative, equal = np.maximum(base.weights * len(base), 1e-100), np.ones(len(base))
    if votes == "equal":
        return replace(evidence, sharpness=each * relative, floor=floor)
    return replace(evidence, votes=relative, sharpness=each * equal, floor=floor)


def _seeds(evidence: Evidence, K: int, rng: np.random.Generator) -> Model:
    """Greedy k-means++: each seed is the best of a few bases drawn by their divergence."""
    sample = evidence.sample(max(8 * K, 1000), rng)
    assert sample.sources is not None
    stack = sample.sources[0].take(sample.sources[1])
    own = negative_entropy(stack, sample.Y.longest, sample.threads)
    stack, mass = stack.ready_to_learn(evidence.floor), sample.mass
    trials = int(np.clip(_SEEDING_PAIRS // (K * len(sample)), 2, 8))
    seeds: list[int] = []
    nearest = np.full(len(sample), np.inf)
    while len(seeds) < K:
        count = min(1 + len(seeds) // 4, K - len(seeds))  # later seeds hardly compete: batch them
        keys = rng.standard_exponential(len(sample)) / (
            (mass * nearest if seeds else mass) + 1e-200
        )
        keys[seeds] = np.inf
        tried = np.argsort(keys)[: min(trials * count, len(sample) - len(seeds))]
        nearer = partial(np.less, (own - nearest)[:, None])
        divergence = np.maximum(own[:, None] - sample.scores(stack.take(tried), None, [nearer]), 0)
        for _ in range(count):
            np.minimum(divergence, nearest[:, None], out=divergence)
            best = np.argmin(np.where(np.isin(tried, seeds), np.inf, mass @ divergence))
            seeds.append(tried[best])
            nearest = divergence[:, best].copy()
    return Model(stack.take(seeds), np.full(K, 1 / K))
