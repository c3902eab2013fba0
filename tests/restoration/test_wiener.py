"""The compiled filter and membrane, against dense algebra."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtcore._native import restoration_core as core
from dtcore.restoration.spectra import sample_spectra
from dtcore.restoration.wiener import OPPONENT


def transform(n):
    places = np.arange(n) + 0.5
    waves = np.exp(-2j * np.pi * np.outer(places, np.arange(n)) / n)
    return waves * np.sin(np.pi * places / n) * np.sqrt(2 / n)


def gain(noise, observed):
    share = noise / (observed + 1e-30)
    return np.maximum(1 - share - 2 * share**3, 0)


def dense_filter(volume, moving, still, levels):
    """One channel, box by box. The spectra here are whole, so the halves are mirrored in."""
    side, hop = len(still[0]), len(still)
    moving = np.concatenate([moving, moving[::-1, ::-1, ::-1]]).T
    still = np.concatenate([still, still[::-1, ::-1]]).T
    slices, rows, columns = levels.shape
    padded = np.pad(volume, [(4, 12), (side, 3 * side), (hop, 2 * side)], "symmetric")
    mean = padded[4 : 4 + len(volume)].mean(0)
    Ft, Fs, out = transform(8), transform(side), np.zeros(padded.shape)

    def box(s, row, column):
        return (
            slice(4 * s, 4 * s + 8),
            slice(hop * (row + 1), hop * (row + 3)),
            slice(hop * column, hop * (column + 2)),
        )

    def spectrum(s, row, column):
        where = box(min(max(s, 0), slices - 1), row, column)
        return np.tensordot(Ft, Fs @ (padded[where] - mean[where[1:]]) @ Fs.T, 1)

    for row, column in product(range(rows), range(columns)):
        M = [Fs @ mean[box(0, row + step, column)[1:]] @ Fs.T for step in (-1, 0, 1)]
        kept = M[1] * gain(still * levels[:, row, column].mean(), np.mean(np.abs(M) ** 2, 0))
        out[:, *box(0, row, column)[1:]] += (Fs.conj().T @ kept @ Fs.conj()).real / 4
        for s in range(slices):
            X = [spectrum(s + a, row + b, column) for a, b in product((-1, 0, 1), repeat=2)]
            kept = X[4] * gain(moving * levels[s, row, column], np.mean(np.abs(X) ** 2, 0))
            back = np.tensordot(Ft.conj().T, Fs.conj().T @ kept @ Fs.conj(), 1)
            out[box(s, row, column)] += back.real / 8
    return out[4:, side:, hop:][tuple(map(slice, volume.shape))]


def random_noise(rng, shape, side):
    boxes = [
        -(-size // hop) + 1 for size, hop in zip(shape, (4, side // 2, side // 2), strict=False)
    ]
    moving = rng.uniform(100, 900, (shape[3], side // 2, side, 8))
    return moving, moving[..., 0] / shape[0], rng.uniform(0.5, 1.5, boxes)


@pytest.mark.parametrize(
    ("shape", "side"),
    [((9, 13, 70, 1), 8), ((5, 150, 9, 1), 16), ((3, 5, 130, 3), 16), ((1, 1, 1, 3), 8)],
)
def test_the_filter_matches_one_made_box_by_box(shape, side):
    rng = np.random.default_rng(0)
    frames = rng.normal(120, 30, shape).clip(50, 190).round()
    mixing = OPPONENT if shape[3] == 3 else np.ones((1, 1))
    moving, still, levels = random_noise(rng, shape, side)
    channels = (frames + 9 * (frames == 190) - 7 * (frames == 50)) @ mixing.T
    parts = [dense_filter(channels[..., c], moving[c], still[c], levels) for c in range(shape[3])]
    expected = (np.stack(parts, -1) @ mixing).clip(50, 190)

    arguments = mixing, moving, still, levels, (50, 190), (43, 199)
    for dtype, tolerance in (("f4", 2e-3), ("u1", 0.502), ("u2", 0.502)):
        filtered = core.wiener_filter(frames.astype(dtype), *arguments, 1)
        assert_allclose(filtered, expected, atol=tolerance)
        assert_array_equal(core.wiener_filter(frames.astype(dtype), *arguments, 3), filtered)


def test_sampled_powers_are_those_of_the_filter():
    frames = np.random.default_rng(1).normal(size=(8, 16, 16, 3))
    Ft, Fs = transform(8), transform(16)
    power = np.abs(np.einsum("at,by,cx,tyxk->kacb", Ft, Fs, Fs, frames @ OPPONENT.T, optimize=True))
    power **= 2
    for axis in (1, 2, 3):
        power = (power + np.flip(power, axis)) / 2
    sampled = sample_spectra(frames, OPPONENT, (-9, 9), 16).powers[0]
    assert_allclose(sampled, power[:, :4, :8, :8], rtol=1e-3)


def test_the_membrane_is_near_the_solution_of_laplaces_equation():
    y, x = np.mgrid[:30, :41]
    harmonic = np.stack([x**2 - y**2 + 3 * x * y, 50 * x - 20 * y], -1)
    known = np.hypot(y - 14, x - 22) > 12
    solved = core.membrane(np.where(known[..., None], harmonic, np.nan), known)
    assert_array_equal(solved[known], harmonic[known])
    assert np.abs(solved - harmonic).max() < 0.02 * np.ptp(harmonic[~known])
    assert not core.membrane(harmonic, np.zeros_like(known)).any()
