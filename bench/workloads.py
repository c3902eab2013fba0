"""Patches and models for the LDS benchmarks, in our form and in the NumPy baseline's."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

import dtcore
from bench import numpy_baseline as baseline
from dtcore.datasets import simulate
from dtcore.lds.stack import Stack

TUNING_CLIPS = ("sea", "flag", "fountain")
OTHER_CLIPS = ("boiling", "grass", "highway")  # the solver's constants are not tuned on these


@cache
def clips(data: Path | None, names: tuple[str, ...] = TUNING_CLIPS) -> dict[str, np.ndarray]:
    """8-bit grey clips of the HEM paper's size, 50x192x240."""
    if data is None:
        return {kind: simulate(kind, 50, (192, 240), random_state=0) for kind in ("water", "flame")}
    reader = dtcore.VideoReader(crop=(48, 56, 192, 240), stop=50)
    return {name: reader.read(data / "clips" / f"{name}.avi").frames for name in names}


def patches(clip: np.ndarray, side: int = 7, T: int = 20, step: tuple = (10, 4, 4)) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(clip, (T, side, side))
    return windows[:: step[0], :: step[1], :: step[2]].reshape(-1, T, side * side)


def small_sets(data: Path | None, count: int) -> list[np.ndarray]:
    """Sets of 300 patches of 5x5x20, each from a random 41x41 crop."""
    rng, videos = np.random.default_rng(0), list(clips(data).values())
    return [
        patches(videos[i % len(videos)][:, y : y + 41, x : x + 41], 5, step=(15, 4, 4))
        for i, (y, x) in enumerate(rng.integers((152, 200), size=(count, 2)))
    ]


def fit(Y: np.ndarray, K: int, n: int = 10, **options: object) -> dtcore.Fit:
    """`fit_mixture` at the baseline's floor."""
    defaults = {"floor": baseline.FLOOR, "random_state": 0, "n_jobs": 1, "progress": False}
    return dtcore.fit_mixture(Y, K, n, noise="shared", **defaults | options)


def random_texture(rng: np.random.Generator, n: int, m: int) -> dtcore.DynamicTexture:
    """A stable texture whose frames lie about mid-grey."""
    A = 0.9 * np.linalg.qr(rng.normal(size=(n, n)))[0]
    C = rng.normal(size=(m, n)) / np.sqrt(n)
    return dtcore.DynamicTexture(
        A, C, 50 * np.eye(n), 20, np.zeros(n), 250 * np.eye(n), np.full(m, 128)
    )


def baseline_iteration(Z: np.ndarray, start: dtcore.Mixture) -> np.ndarray:
    """The baseline's scores after one EM iteration: the work of our `max_iter=1`."""
    return baseline.scores(baseline.em(Z, theirs(start), start.weights, 1, 0)[0], Z)


def time_major(Y: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(Y.transpose(1, 0, 2), dtype=np.float64)


def theirs(textures: Iterable[dtcore.DynamicTexture]) -> list[baseline.Texture]:
    return [
        baseline.Texture(**{name: getattr(d, name) for name in Stack._fields}) for d in textures
    ]
