"""Looks for cliffs: varies one size at a time, beside the NumPy baseline where that runs.

Each cell has our time and, in brackets, how many times as fast as the baseline that is.
`DTCORE_ISA` picks the instruction set, or `--every-isa` tries them all.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import dtcore
from bench import numpy_baseline as baseline
from bench.environment import pin
from bench.timing import seconds
from bench.workloads import baseline_iteration, random_texture, theirs, time_major
from dtcore import _native

K = 4
Work = Callable[[], object]


class Case(NamedTuple):
    n: int = 10
    m: int = 25
    T: int = 20
    N: int = 1000
    dtype: str = "uint8"
    ragged: bool = False


AXES = {
    "n": [Case(n=n, m=81) for n in (1, 2, 3, 5, 7, 11, 13, 16, 24, 33, 64)],
    "m": [Case(m=m, N=16) for m in (1, 10, 11, 100, 1000, 10_000, 100_000)],
    "T": [Case(T=T, N=1) for T in (2, 10, 100, 1000, 10_000, 100_000)],
    "N": [Case(N=10**k, T=10, m=12, n=4) for k in range(7)],
    "dtype": [Case(dtype=t) for t in ("u1", "u2", "i2", "i8", "f2", "f4", "f8", ">f8")],
    "ragged": [Case(T=T, ragged=r) for T in (20, 200, 2000) for r in (False, True)],
}


def jobs(p: Case) -> Iterator[tuple[Work, Work | None]]:
    """Ours and the baseline's: scoring, an EM iteration, smoothing, the SVD fit, HEM's E-step."""
    rng = np.random.default_rng(0)
    mixture = dtcore.Mixture([random_texture(rng, p.n, p.m) for _ in range(K)])
    array = np.resize(
        mixture.sample(p.T, min(p.N, 256), rng).clip(0, 255).astype(p.dtype), (p.N, p.T, p.m)
    )
    Y = [y[: rng.integers(1, p.T + 1)] for y in array] if p.ragged else array
    runs = 1 < p.n < p.m and not p.ragged and p.T <= 10_000
    Z, textures = time_major(array) if runs else None, theirs(mixture)

    count, fresh = min(K, p.N), partial(dtcore.Mixture.from_stack, mixture.stack)
    init = dtcore.Mixture(mixture.components[:count])
    em = partial(
        dtcore.fit_mixture, Y, count, init=init, max_iter=1, floor=baseline.FLOOR, noise="shared"
    )
    yield (
        lambda: fresh().component_log_likelihood(Y),
        partial(baseline.scores, textures, Z) if runs else None,
    )
    yield em, partial(baseline_iteration, Z, init) if runs else None
    yield partial(mixture.components[0].smooth, Y), None
    start = (
        partial(baseline.least_squares, Z, p.n) if runs and p.m <= 1000 and p.T * p.N > 2 else None
    )
    yield partial(dtcore.fit_texture, Y, p.n, "svd", noise="shared"), start
    yield (
        partial(dtcore.expected_log_likelihood, mixture, mixture, p.T),
        (lambda: baseline.expected_scores(baseline.Sources(textures, p.T), textures))
        if runs
        else None,
    )


def best(work: Work) -> float:
    """The best of as many runs as fit in a twentieth of a second, and of at least two."""
    times = [seconds(work), seconds(work)]
    while sum(times) < 0.05:
        times.append(seconds(work))
    return min(times)


def cell(ours: Work, peer: Work | None) -> str:
    time = best(ours)
    return f"{1e3 * time:,.2f}" + ("" if peer is None else f" ({best(peer) / time:.1f}x)")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.sweep", description=__doc__)
    parser.add_argument("--only", action="append", choices=AXES, help="may be repeated")
    parser.add_argument("--every-isa", action="store_true")
    options = parser.parse_args()
    pin()
    axes = options.only or AXES
    if options.every_isa:
        command = [sys.executable, "-m", "bench.sweep", *(f"--only={axis}" for axis in axes)]
        for isa in _native.AVAILABLE:
            subprocess.run(command, env=os.environ | {"DTCORE_ISA": isa}, check=True)
        return
    print(f"\n| {_native.ISA}, ms | Score | EM iteration | Smooth | SVD fit | HEM scores |")
    print("|---|--:|--:|--:|--:|--:|")
    for p in (p for axis in axes for p in AXES[axis]):
        name = f"n={p.n} m={p.m} T={p.T} N={p.N} {np.dtype(p.dtype)}{' ragged' * p.ragged}"
        print(f"| {name} | {' | '.join(cell(*job) for job in jobs(p))} |", flush=True)


if __name__ == "__main__":
    main()
