"""Time series: how right the default fit is, and how fast gaps and live updates are.

Run `python -m bench.series --data FOLDER`, where FOLDER holds skab/.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag, solve_discrete_lyapunov

import dtcore
from bench.environment import pin
from dtcore import DynamicTexture


def random_system(rng: np.random.Generator, n: int, m: int) -> DynamicTexture:
    """A stable system. Half have a Gaussian transition, and half have modes that ring or decay."""
    A = rng.normal(size=(n, n))
    if rng.random() < 0.5:
        A *= rng.uniform(0.5, 0.99) / np.abs(np.linalg.eigvals(A)).max()
    else:
        turns = [
            rng.uniform(0.5, 0.99) * np.array([[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]])
            for a in rng.uniform(0, np.pi, n // 2)
        ]
        A = block_diag(*turns, *rng.uniform(-0.99, 0.99, n % 2))
    G, units = rng.normal(size=(n, n + 2)), 10 ** rng.uniform(-2, 2, m)
    Q = G @ G.T / (n + 2)
    C, r = rng.normal(size=(m, n)) * units[:, None], 10 ** rng.uniform(-1.5, 0.5, m) * units**2
    S = solve_discrete_lyapunov(A, Q)
    return DynamicTexture(A, C, Q, r, np.zeros(n), S, rng.normal(0, 10, m) * units)


def with_gaps(Y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(Y.shape) < 0.1, np.nan, Y)


def shortfall(seed: int) -> tuple[float, float]:
    """The default fit's held-out loss to the true model in nats per value, and its CPU seconds."""
    rng = np.random.default_rng(seed)
    truth = random_system(rng, rng.integers(1, 9), rng.integers(1, 11))
    train, test = with_gaps(truth.sample(2000, 2, rng), rng)
    start = time.process_time()
    model = dtcore.fit_texture(train, n_jobs=1, random_state=seed, progress=False)
    seconds = time.process_time() - start
    loss = truth.log_likelihood(test) - model.log_likelihood(test)
    return loss / np.isfinite(test).sum(), seconds


def random_systems(_: Path | None) -> None:
    losses, seconds = np.array([shortfall(seed) for seed in range(200)]).T
    print(
        f"200 random systems: {np.mean(losses < 0.02):.1%} within 0.02 nats per value (target 95%),"
        f" median loss {np.median(losses):.4f}, worst {losses.max():.3f};"
        f" median fit {np.median(seconds):.2f} s (target 0.5), slowest {seconds.max():.2f} s"
    )


def pump(data: Path | None) -> None:
    """SKAB's protocol: fit each run's first 400 samples, flag the rest, and pool the counts."""
    if data is None:
        print("SKAB: needs --data")
        return
    flags, truth = [], []
    for path in sorted((data / "skab").glob("*_*.npz")):
        run = np.load(path)
        y = run["x"].astype(float)
        model = dtcore.fit_texture(y[:400], n_jobs=1, random_state=0, progress=False)
        surprise = np.convolve(-model.frame_log_likelihood(y), np.ones(20) / 20)[: len(y)]
        normal = surprise[20:400]
        flags.append(surprise[400:] > normal.mean() + 5 * normal.std())
        truth.append(run["anomaly"][400:])
    flagged, faulty = np.concatenate(flags), np.concatenate(truth)
    f1 = 2 * np.sum(flagged & faulty) / (flagged.sum() + faulty.sum())
    print(
        f"SKAB, {len(flags)} runs: F1 {f1:.3f} (target 0.78), false alarms"
        f" {flagged[~faulty].mean():.1%}, missed alarms {1 - flagged[faulty].mean():.1%}"
    )


def cpu_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=9))


def speed_problem() -> tuple[DynamicTexture, np.ndarray]:
    rng = np.random.default_rng(0)
    d = random_system(rng, 4, 20)
    d = replace(d, C=rng.normal(size=(20, 4)), r=rng.uniform(0.2, 2, 20), mean=np.zeros(20))
    return d, with_gaps(d.sample(5000, random_state=rng), rng)


def smoothing(_: Path | None) -> None:
    """statsmodels is tried with each way of filtering, and asked for less than `smooth` gives."""
    from statsmodels.tsa.statespace import kalman_smoother as ks

    d, y = speed_problem()
    means, times = d.smooth(y).means, {}
    for univariate in (False, True):
        for collapsed in (False, True):
            peer = ks.KalmanSmoother(
                20, 4, smoother_output=ks.SMOOTHER_STATE | ks.SMOOTHER_STATE_COV
            )
            peer.bind(y.copy())
            peer["design"], peer["obs_cov"], peer["transition"] = d.C, np.diag(d.r), d.A
            peer["selection"], peer["state_cov"] = np.eye(4), d.Q
            peer.initialize_known(d.mu.copy(), d.S.copy())
            peer.filter_univariate, peer.filter_collapsed = univariate, collapsed
            np.testing.assert_allclose(peer.smooth().smoothed_state.T, means, atol=1e-6)
            # `_smooth` is the compiled work alone, without the results object that `smooth` builds.
            name = f"{univariate=}, {collapsed=}"
            times[name] = cpu_seconds(lambda peer=peer: (peer._filter(), peer._smooth()))
    ours, fastest = cpu_seconds(lambda: d.smooth(y, n_jobs=1)), min(times, key=times.__getitem__)
    print(
        f"smooth, 5,000 frames, m=20, n=4, 10% missing: {1e3 * ours:.2f} ms,"
        f" {times[fastest] / ours:.1f} times as fast as statsmodels with {fastest} (target 10)"
    )


def live(_: Path | None) -> None:
    """Neither peer takes a frame that is partly missing, so theirs are complete."""
    from filterpy.kalman import KalmanFilter as Filterpy
    from pykalman import KalmanFilter as Pykalman

    d, gapped = speed_problem()
    complete, R = list(d.impute(gapped)[0][:500]), np.diag(d.r)

    def ours(frames: list[np.ndarray]) -> np.ndarray:
        online = d.online()
        for y in frames:
            online.update(y)
        return online.mean

    def filterpy() -> np.ndarray:
        peer = Filterpy(4, 20)
        peer.x, peer.P, peer.F, peer.H, peer.Q, peer.R = d.mu, d.S, d.A, d.C, d.Q, R
        for y in complete:
            peer.predict()
            peer.update(y)
        return peer.x

    def pykalman() -> np.ndarray:
        peer, x, P = Pykalman(d.A, d.C, d.Q, R, np.zeros(4), d.mean), d.mu, d.S
        for y in complete:
            x, P = peer.filter_update(x, P, y)
        return x

    frames = list(gapped)
    each = cpu_seconds(lambda: ours(frames)) / len(frames)
    print(f"online().update, m=20, n=4, 10% missing: {1e6 * each:.2f} us (target 3)")
    for peer in (filterpy, pykalman):
        np.testing.assert_allclose(peer(), ours(complete), atol=1e-8)
        ratio = cpu_seconds(peer) / len(complete) / each
        print(f"  {ratio:.0f} times as fast as {peer.__name__} (target 10)")


PARTS = {part.__name__: part for part in (random_systems, pump, smoothing, live)}


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.series", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with skab/")
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    options = parser.parse_args()
    pin()
    for name in options.only or PARTS:
        PARTS[name](options.data)


if __name__ == "__main__":
    main()
