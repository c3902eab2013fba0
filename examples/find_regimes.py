"""Sorts multichannel recordings by their dynamics, without being told how many kinds there are."""

import numpy as np

import dtcore

RATE = 100  # samples a second
rng = np.random.default_rng(0)
sensors = rng.normal(size=(8, 2))


def oscillator(hertz: float) -> dtcore.DynamicTexture:
    turn = 2 * np.pi * hertz / RATE
    A = 0.97 * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    return dtcore.DynamicTexture(
        A, sensors, np.eye(2), 1.0, np.zeros(2), 17 * np.eye(2), np.zeros(8)
    )


machines = dtcore.Mixture([oscillator(hertz) for hertz in (5, 12, 30)])
recordings = [machines.sample(length, random_state=rng) for length in rng.integers(80, 200, 90)]

fit = dtcore.fit_mixture(recordings, range(1, 7), random_state=0)
for k, texture in enumerate(fit.mixture.components):
    peak = texture.modes(fps=RATE).frequencies[0]
    print(f"{np.sum(fit.labels == k)} recordings ring at {peak:.1f} Hz")
