"""Sparse coding beside SPAMS, and the whole-frame fit beside SciPy's SVD, on one thread each."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_limits

import dtcore
from bench.timing import Row, race, seconds
from dtcore._native import ISA
from dtcore.datasets import simulate

L2 = 0.005


def planted(N: int, m: int, k: int, non_zeros: int) -> tuple[np.ndarray, np.ndarray]:
    """Noisy signals that each use `non_zeros` of k random unit atoms, and those atoms."""
    rng = np.random.default_rng(0)
    D = rng.normal(size=(k, m))
    D /= np.linalg.norm(D, axis=1, keepdims=True)
    used = rng.permuted(np.broadcast_to(np.arange(k) < non_zeros, (N, k)), axis=1)
    return (rng.normal(size=(N, k)) * used) @ D + rng.normal(0, 0.05, (N, m)), D


def fastest_spams(Y: np.ndarray, D: np.ndarray, l1: float) -> Callable[[], object]:
    """The quicker of SPAMS's two LARS solvers, among those whose codes equal ours."""
    # Its own OpenBLAS is too old to know recent CPUs, and would fall back to SSE on them.
    kernels = {"avx2": "Haswell", "avx512": "SkylakeX"}
    with patch.dict(os.environ, {"OPENBLAS_CORETYPE": kernels[ISA]} if ISA in kernels else {}):
        import spams

    options = {"D": D.T, "lambda1": l1, "lambda2": L2, "mode": 2, "numThreads": 1}
    solvers = [partial(spams.lasso, Y.T, cholesky=choice, **options) for choice in (False, True)]
    ours = dtcore.elastic_net(Y, D, l1, L2)
    exact = [solve for solve in solvers if np.allclose(solve().toarray().T, ours, 0, 1e-6 * l1)]
    assert exact, "SPAMS and dtcore disagree"
    return min(exact, key=seconds)


def coding_row(
    Y: np.ndarray, D: np.ndarray, l1: float, target: float, atoms: str = "random"
) -> Row:
    ours = partial(dtcore.elastic_net, Y, D, l1, L2, n_jobs=1)
    non_zeros = np.count_nonzero(ours()) / len(Y)
    size = f"{len(Y):,} x {Y.shape[1]}, {len(D)} {atoms} atoms"
    work = f"elastic_net, {size}, {non_zeros:.0f} non-zeros"
    return Row(work, "SPAMS", *race(ours, fastest_spams(Y, D, l1)), target)


def learned_row(clip: np.ndarray, share: float) -> Row:
    """Frames in a dictionary that was learned from them, with l1 a share of their RMS norm."""
    l1 = share * float(np.linalg.norm(clip.std(0)))
    model = dtcore.AVDL(450, l1, L2, max_iter=0, init_iter=3, n_jobs=1, progress=False).fit(clip)
    Y = clip.reshape(len(clip), -1) - model.mean_
    return coding_row(Y, model.dictionary_, l1, 3.5, "learned")


def learning_row(clip: np.ndarray, l1: float | None) -> Row:
    """Everything in a fit that codes the clip 50 times, against the codings alone."""
    model = dtcore.AVDL(512, l1, L2, max_iter=38, init_iter=10, n_jobs=1, progress=False).fit(clip)
    assert 1 + model.init_iter + len(model.history_) == 50, "the fit stopped early"
    Y = clip.reshape(len(clip), -1) - model.mean_
    ours, peer = race(partial(model.fit, clip), fastest_spams(Y, model.dictionary_, model.l1_), 2)
    non_zeros = np.count_nonzero(model.codes_) / len(Y)
    work = f"AVDL.fit, 1,024 frames of 32x32, 512 atoms, {non_zeros:.0f} non-zeros"
    return Row(work, "50 SPAMS codings", ours, 50 * peer, 1)


def whole_frame_row(clip: np.ndarray) -> Row:
    Y = clip.reshape(len(clip), -1)
    fit = partial(dtcore.fit_texture, Y, 50, "svd", noise="shared", n_jobs=1)
    svd = partial(linalg.svd, (Y - Y.mean(0)).T, full_matrices=False, check_finite=False)
    cosines = linalg.svdvals(svd()[0][:, :50].T @ fit().C)
    assert np.allclose(cosines, 1), "the two span different spaces"
    work = "fit_texture by SVD, 100 frames of 352x288, n = 50"
    return Row(work, "scipy.linalg.svd", *race(fit, svd), 10)


def rows(data: Path | None) -> Iterator[Row]:
    if data is None:
        small = simulate("flame", 1024, (32, 32), random_state=0)
        large = simulate("water", 100, (288, 352), random_state=0)
    else:
        small = dtcore.read_video(data / "clips" / "highway.avi", size=(32, 32), stop=1024).frames
        large = dtcore.read_video(data / "clips" / "sea.avi", stop=100).frames
    with threadpool_limits(1):
        yield coding_row(*planted(1024, 1024, 512, 35), l1=0.15, target=2.5)
        yield coding_row(*planted(10_000, 64, 256, 10), l1=0.3, target=2.5)
        for non_zeros, l1 in ((5, 0.2), (30, 0.15), (120, 0.1)):
            yield coding_row(*planted(600, 900, 450, non_zeros), l1, target=3.5)
        yield coding_row(*planted(601, 899, 449, 15), l1=0.15, target=3.5)
        for share in (0.05, 0.003):
            yield learned_row(small[:600, 1:31, 1:31], share)
        yield learning_row(small, None)
        yield learning_row(small, 0.011 * float(np.linalg.norm(small.std(0))))
        yield whole_frame_row(large)
