"""Time series are fitted rightly without being told how."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lds_oracles import assert_close, random_texture, with_channel_noise
from scipy.linalg import block_diag, solve_discrete_lyapunov
from statsmodels import datasets

import dtcore
from dtcore import DynamicTexture, Mixture, fit_mixture, fit_texture
from dtcore.lds.em_settings import SeriesSettings


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def turn(radius, cycles):
    cos, sin = np.cos(2 * np.pi * cycles), np.sin(2 * np.pi * cycles)
    return radius * np.array([[cos, -sin], [sin, cos]])


@pytest.mark.parametrize("seed", range(3))
def test_one_noisy_sine(seed):
    rng = np.random.default_rng(seed)
    wave = np.sin(2 * np.pi * np.arange(650) / rng.uniform(5, 70))[:, None]
    y = wave[:600] + rng.normal(0, 0.1, (600, 1))
    mixed = fit_mixture(y, 1, random_state=seed).mixture.components[0]
    for model in (mixed, fit_texture(y, 2, random_state=seed)):
        assert rms(model.forecast(y, 50)[0] - wave[600:]) < 0.05
    assert mixed.n_states == 2


@pytest.mark.parametrize("missing", [0, 0.5])
def test_three_modes_seen_by_one_sensor(rng, missing):
    cycles, sizes = np.array([0.11, 0.031, 0.27]), np.array([1, 0.6, 0.3])
    y = np.sin(2 * np.pi * cycles * np.arange(1000)[:, None]) @ sizes + rng.normal(0, 0.2, 1000)
    y[rng.random(1000) < missing] = np.nan
    modes = fit_texture(y[:, None], random_state=0).modes(fps=100)
    np.testing.assert_allclose(modes.frequencies[:3], 100 * cycles, atol=0.02)
    np.testing.assert_allclose(modes.power[:3], sizes**2 / 2, rtol=0.25)


def test_modes_of_a_known_system(rng):
    A, C = (
        block_diag(turn(0.9, 0.2), -0.5, turn(0.95, 0.05)),
        rng.normal(size=(3, 5)) * [9, 9, 1, 2, 2],
    )
    S = solve_discrete_lyapunov(A, np.eye(5))
    modes = DynamicTexture(A, C, np.eye(5), 1, np.zeros(5), S, np.zeros(3)).modes(fps=10)
    assert_close(modes.frequencies, [2, 0.5, 5])
    assert_close(modes.decay, -10 * np.log([0.9, 0.95, 0.5]))
    assert_close(modes.damping, modes.decay / np.hypot(modes.decay, 2 * np.pi * modes.frequencies))
    each = np.sum(C**2, axis=0) * S.diagonal()
    assert_close(modes.power, [each[:2].sum(), each[3:].sum(), each[2]])
    assert_close(modes.shapes[2], C[:, 2] / max(C[:, 2], key=abs))


@pytest.mark.parametrize("noise", ["channel", "shared"])
def test_a_precise_oscillation_that_ends_mid_cycle(rng, noise):
    y = 1000 * np.sin(0.02 * np.arange(1300)[:, None] + np.arange(4)) + rng.normal(size=(1300, 4))
    means, _ = fit_texture(y[:1000], 2, noise=noise, random_state=0).forecast(y[:1000], 300)
    assert rms(means - y[1000:]) < 1.5


def test_bic_and_held_out_frames_find_the_states_of_one_recording(rng):
    y = random_texture(rng, 2, 4, A=turn(0.9, 0.15), Q=np.eye(2)).sample(1000, random_state=0)
    bic = {n: Mixture([fit_texture(y, n, random_state=0)]).bic(y) for n in (1, 2, 4)}
    assert min(bic, key=bic.get) == 2
    model = fit_texture(y, random_state=0)
    assert (model.n_states, list(model.tried)) == (2, [1, 2, 3, 4, 5])
    parameters = 4 * 2 + 2 * 4 + 4 + 4  # C; A, Q, mu and S less the basis; the mean; r
    assert bic[2] == pytest.approx(parameters * np.log(1000) - 2 * model.log_likelihood(y), abs=1)


@pytest.mark.parametrize("seed", range(4))
def test_the_default_fit_predicts_a_new_recording_as_the_true_model_does(seed):
    rng = np.random.default_rng(seed)
    truth = with_channel_noise(random_texture(rng, 1 + 2 * seed, 7 - 2 * seed), rng)
    Y = truth.sample(2000, 2, rng)
    Y[rng.random(Y.shape) < 0.1] = np.nan
    loss = truth.log_likelihood(Y[1]) - fit_texture(Y[0], random_state=0).log_likelihood(Y[1])
    assert loss / np.isfinite(Y[1]).sum() < 0.02


def test_short_trending_series():
    names = ["realgdp", "realcons", "realinv", "cpi", "tbilrate", "unemp"]
    y = datasets.macrodata.load_pandas().data[names].to_numpy()
    model, starts = fit_texture(y[:142], random_state=0), range(142, len(y) - 4, 2)
    means, variances = map(np.array, model.forecast([y[:t] for t in starts], 4))
    errors = means - [y[t : t + 4] for t in starts]
    assert rms(errors / y[:142].std(axis=0)) < 0.45  # a VAR(2)
    assert np.mean(errors**2 < 1.96**2 * variances) > 0.67


@pytest.mark.parametrize("n_states", [None, 3])
def test_units_do_not_matter(rng, n_states):
    y = with_channel_noise(random_texture(rng, 3, 4), rng).sample(500, random_state=0)
    y[rng.random(y.shape) < 0.1] = np.nan
    units, shifts = np.array([1, 1e6, -1, 1e-5]), np.array([0, 0, 1e4, 1])
    plain, moved = (fit_texture(z, n_states, random_state=0) for z in (y, y * units + shifts))
    assert_close(moved.r / units**2, plain.r, 1e-3)
    assert_close(
        (moved.forecast(y * units + shifts, 5)[0] - shifts) / units, plain.forecast(y, 5)[0], 1e-3
    )


@pytest.mark.parametrize("init", [None, "split"])
def test_units_do_not_matter_to_hem_or_the_distances(rng, init):
    base = Mixture(with_channel_noise(random_texture(rng, 2, 3), rng) for _ in range(8))
    units = np.array([1e4, 1, 1e-3])
    scaled = Mixture(
        replace(d, C=d.C * units[:, None], r=d.r * units**2, mean=d.mean * units) for d in base
    )
    plain, moved = (
        dtcore.reduce_mixture(each, 3, init=init, random_state=0) for each in (base, scaled)
    )
    assert np.array_equal(plain.labels, moved.labels)
    assert np.diff(plain.history).min() > -1e-9
    assert_close(moved.mixture.stack.r / units**2, plain.mixture.stack.r, 1e-6)
    assert_close(dtcore.kl_divergence(scaled, scaled, 9), dtcore.kl_divergence(base, base, 9))
    assert_close(dtcore.martin_distance(scaled), dtcore.martin_distance(base), 1e-7)


def test_one_sensor_sorts_recordings_by_their_pitch(rng):
    Y = [
        np.sin(2 * np.pi * cycles * np.arange(T) + rng.uniform(0, 7))[:, None]
        + rng.normal(0, 0.3, (T, 1))
        for cycles in (0.04, 0.12, 0.25)
        for T in rng.integers(40, 80, 20)
    ]
    fit = fit_mixture(Y, range(1, 5), random_state=0)
    assert len(fit.mixture) == len(set(zip(fit.labels, np.arange(60) // 20, strict=True))) == 3
    assert fit.mixture.stack.n in fit.tried


@pytest.mark.parametrize("flaw", ["spike", "late channel", "late switch"])
def test_a_flaw_in_the_held_out_end_does_not_choose_the_size(rng, flaw):
    y = random_texture(rng, 2, 3, A=turn(0.95, 0.1), Q=np.eye(2)).sample(800, random_state=0)
    if flaw == "spike":
        y[700] += 200
    else:
        y[:650, 0] = np.nan if flaw == "late channel" else 1
    assert fit_texture(y, random_state=0).n_states in (2, 3)


def test_precise_sensors_that_are_fewer_than_the_states(rng):
    A = block_diag(turn(0.7, 0.27), turn(0.5, 0.15))
    truth = random_texture(rng, 4, 3, A=A, Q=np.eye(4), r=0.05)
    y = truth.sample(2000, random_state=0)
    assert fit_texture(y, random_state=0).log_likelihood(y) > truth.log_likelihood(y)


def test_running_out_of_iterations_is_reported(rng):
    y = random_texture(rng, 3, 2).sample(300, random_state=0)
    assert not fit_mixture(y, 1, 3, max_iter=2).converged
    with pytest.warns(RuntimeWarning, match="ran out of iterations after 2"):
        fit_texture(y, 3, max_iter=2)


def test_a_caller_who_set_no_limit_is_not_told_to_raise_it(rng, monkeypatch):
    monkeypatch.setattr("dtcore.lds.fitter.SERIES_SETTINGS", SeriesSettings(max_iter=2))
    with pytest.warns(RuntimeWarning, match="after 2, .* nats per value$"):
        fit_texture(random_texture(rng, 3, 2).sample(300, random_state=0), 3)


@pytest.mark.parametrize("T", [2, 3, 5, 9, 40])
@pytest.mark.parametrize("m", [1, 3])
def test_very_little_data_gives_a_valid_model(rng, T, m):
    y = rng.normal(size=(T, m)).cumsum(axis=0)
    for given in (y, np.c_[y, y[:, 0], np.ones(T)], np.r_[y, np.full((2, m), np.nan)]):
        model = fit_texture(given, max_iter=20, tol=0, random_state=0)
        model.stack.checked()
        assert np.isfinite(model.forecast(given, 2)).all()


def test_pixels_share_their_noise_and_sensors_do_not(rng):
    clip = dtcore.datasets.simulate("water", 30, (32, 32), random_state=0)
    patches, frames = dtcore.PatchExtractor((10, 3, 3)).extract(clip), clip.reshape(30, -1)
    for pixels in (patches, frames, frames / 255):
        assert isinstance(fit_texture(pixels, method="svd").r, float)
    for sensors in (patches * np.arange(1, 10), rng.normal(size=(200, 300)), rng.random((200, 30))):
        assert fit_texture(sensors, 2, "svd").r.shape == sensors.shape[-1:]


def test_channels_before_time_are_noticed(rng):
    with pytest.warns(UserWarning, match=r"transpose\(0, 2, 1\)"):
        fit_mixture(rng.normal(size=(10, 3, 60)), 1, 2, max_iter=1)


@pytest.fixture
def table(rng):
    y = with_channel_noise(random_texture(rng, 2, 3), rng).sample(200, random_state=0)
    y[rng.random(y.shape) < 0.1] = np.nan
    return pd.DataFrame(y, pd.date_range("2020", periods=200), ["a", "b", "c"])


def test_columns_are_matched_by_name(table):
    model, other = fit_texture(table, 2), table[["c", "a", "b"]].assign(note="x").convert_dtypes()
    assert model.channel_names == ("a", "b", "c")
    for scorer in (model, Mixture([model]), fit_mixture([table, other], 1, 2).mixture):
        assert scorer.log_likelihood(other) == scorer.log_likelihood(table.to_numpy())
    pd.testing.assert_frame_equal(model.impute(other)[0], model.impute(table)[0][["c", "a", "b"]])
    live = model.online()
    scores = [
        live.update(row if t % 2 else dict(row.fillna(np.nan)))
        for t, (_, row) in enumerate(other.iterrows())
    ]
    assert np.array_equal(scores, model.frame_log_likelihood(table))
    assert fit_texture(table["a"], 1).impute(table["a"])[0].name == "a"


def test_models_with_their_channels_in_another_order_are_matched_too(table):
    one, other = (fit_texture(table[list(order)], 2) for order in ("abc", "cab"))
    assert dtcore.kl_divergence(one, other, 20) < 1e-3
    assert_close(
        Mixture([one, other]).component_log_likelihood(table)[1], other.log_likelihood(table)
    )
    assert dtcore.reduce_mixture([other, one], 1).mixture.channel_names == ("c", "a", "b")


def test_a_bad_column_is_named(table):
    with pytest.raises(ValueError, match="column 'day' of Y holds datetime"):
        fit_texture(table.reset_index(names="day"))
    with pytest.raises(ValueError, match="lacks the channel 'b'"):
        fit_texture(table, 1).smooth(table.rename(columns={"b": "B"}))
    with pytest.raises(ValueError, match="more than one channel named 'a'"):
        fit_texture(table[["a", "b", "a"]])
    with pytest.raises(ValueError, match="channel 'b' of Y has no values"):
        fit_texture(table.assign(b=np.nan))


def test_noise_names_and_what_was_tried_are_stored(table, tmp_path):
    model, fit = fit_texture(table), fit_mixture([table[:99], table[99:]], 2)
    dtcore.save(model, tmp_path / "model"), dtcore.save(fit, tmp_path / "fit")
    stored = dtcore.load(tmp_path / "model"), dtcore.load(tmp_path / "fit")
    for new_model, new_fit in (stored, pickle.loads(pickle.dumps((model, fit)))):
        assert (new_model.tried, new_fit.tried) == (model.tried, fit.tried)
        for new, old in ((new_model, model), (new_fit.mixture, fit.mixture)):
            assert new.log_likelihood(table[["c", "a", "b"]]) == old.log_likelihood(table)


def test_pandas_is_not_imported():
    code = "import sys, dtcore; dtcore.fit_texture([[1], [3], [2]]).online().update([1]);"
    subprocess.run([sys.executable, "-c", code + "assert 'pandas' not in sys.modules"], check=True)
