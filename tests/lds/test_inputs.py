from dataclasses import replace

import numpy as np
import pytest
from lds_oracles import assert_close, random_texture

import dtcore
from dtcore import Mixture, fit_mixture, fit_texture, reduce_mixture
from dtcore.lds.sequences import as_sequences

RNG = np.random.default_rng(0)
D = random_texture(RNG, 3, 9)
Y = RNG.integers(0, 30, (21, 6, 9)).astype(float)
WILD = random_texture(RNG, 3, 9, radius=1e3)


def mapped(path):
    np.save(path / "Y.npy", Y)
    return np.load(path / "Y.npy", mmap_mode="r")


LAYOUTS = {
    "Fortran": lambda _: np.asfortranarray(Y),
    "negative strides": lambda _: Y[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "reversed bytes": lambda _: Y[..., ::-1].astype("u1")[..., ::-1],
    "unaligned": lambda _: np.frombuffer(b"x" + Y.tobytes(), offset=1).reshape(Y.shape),
    "mapped": mapped,
    "nested lists": lambda _: Y.tolist(),
    "unmasked": lambda _: np.ma.array(Y),
    **{t: lambda _, t=t: Y.astype(t) for t in (">f8", ">u2", "f2", "f4", "i8", "i1", "u1", "u2")},
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_layout_and_dtype(core, tmp_path, name):
    given = LAYOUTS[name](tmp_path)
    accuracy = 1e-12 if np.asarray(given).itemsize == 8 else 1e-5
    assert_close(D.log_likelihood(given), D.log_likelihood(Y), accuracy)
    assert_close(
        D.smooth(given)[0].means if name == "nested lists" else D.smooth(given).means[0],
        D.smooth(Y[0]).means,
    )
    fits = [fit_mixture(y, 1, 2, max_iter=3, tol=0) for y in (given, Y)]
    assert_close(fits[0].history, fits[1].history, accuracy)


def spoiled(value):
    return np.where(np.arange(Y.size).reshape(Y.shape) == 65, value, Y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: D.log_likelihood(spoiled(-np.inf)), r"-inf at \[1, 1, 2\]"),
        (lambda: D.smooth(list(spoiled(np.inf))), r"Y\[1\] has inf at \[1, 2\]"),
        (lambda: D.filter(Y[0].T), "swap the last two axes"),
        (lambda: fit_texture(Y[:, :1]), r"one frame.*transpose\(0, 2, 1\)"),
        (lambda: fit_texture(np.where(np.arange(9) == 4, np.nan, Y)), "channel 4 .*no values"),
        (lambda: fit_texture(Y, noise="full"), "'channel', 'shared'"),
        (lambda: WILD.sample(500), "unstable mode.*factor of 1000"),
        (lambda: WILD.forecast(Y[0], 500), "unstable mode.*factor of 1000"),
        (lambda: WILD.impute(np.full((500, 9), np.nan)), "unstable"),
        (lambda: WILD.log_likelihood(np.r_[np.full((500, 9), np.nan), Y[0]]), "unstable"),
        (lambda: replace(D, r=np.ones(4)), r"r must have shape \(9,\)"),
        (lambda: replace(D, channel_names=["a"] * 9), "9 different names"),
        (lambda: D.log_likelihood([]), "no sequences"),
        (lambda: D.log_likelihood(Y[:0]), "no sequences"),
        (lambda: D.log_likelihood([Y[0], Y[0, :0]]), r"Y\[1\] has shape \(0, 9\)"),
        (lambda: D.log_likelihood(Y[..., :4]), r"\(21, 6, 4\).*\(\.\.\., 9\)"),
        (lambda: D.log_likelihood(Y + 0j), "real numbers"),
        (lambda: D.log_likelihood(Y * 1e200), "overflows"),
        (lambda: fit_texture(Y[0, 0]), r"Y\[:, None\]"),
        (lambda: fit_texture(Y, method="pca"), "'em', 'svd'"),
        (lambda: fit_texture(Y * 1e200), "too large"),
        (lambda: fit_mixture(Y, 22), "22 components to only 21 sequences"),
        (lambda: fit_mixture(Y, 2.5), "n_components"),
        (lambda: fit_mixture(Y, 2, 0), "n_states"),
        (lambda: fit_mixture(Y, 2, floor=0), "floor"),
        (lambda: fit_mixture(Y, 2, tol=np.nan), "tol"),
        (lambda: fit_mixture(Y, 2, n_jobs=0), "n_jobs"),
        (lambda: fit_mixture(Y, 1, init=Mixture([D, D])), "init has 2 components"),
        (lambda: fit_mixture(Y[..., :4], 1, init=Mixture([D])), "9 channels.* 4"),
        (lambda: reduce_mixture([D, D], 3), "3 components to only 2 base"),
        (lambda: reduce_mixture([D, D], [1, 2]), "n_virtual"),
        (lambda: reduce_mixture([D, WILD], 1, n_frames=200), "use fewer frames"),
        (lambda: dtcore.kl_divergence(WILD, D, 80), "use fewer frames"),
        (lambda: dtcore.build_hierarchy([D] * 4, (2, 3)), "falling"),
        (lambda: dtcore.martin_distance(D, random_texture(RNG, 2, 4)), "9 channels.* 4"),
        (lambda: replace(D, r=0), "r must be positive"),
        (lambda: replace(D, Q=-D.Q), "Q must be positive semidefinite"),
        (lambda: replace(D, S=np.triu(D.S)), "S must be symmetric"),
        (lambda: replace(D, A=np.eye(2)), r"\(3, 3\).*\(2, 2\)"),
        (lambda: Mixture([]), "empty"),
        (lambda: Mixture([D, D], [1, -1]), "negative"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_video_is_not_sequences():
    with pytest.raises(TypeError, match=r"VideoTexture.*PatchExtractor"):
        fit_texture(dtcore.Video(np.zeros((5, 4, 4), np.uint8)))


ENDLESS = np.broadcast_to(np.uint8(0), (1, 10**13, 9))


@pytest.mark.parametrize(
    "call",
    [
        lambda: fit_texture(Y, 10**6),
        lambda: fit_texture(ENDLESS),
        lambda: D.log_likelihood(ENDLESS),
        lambda: D.log_likelihood(ENDLESS.transpose(1, 0, 2)),
        lambda: D.smooth(ENDLESS),
        lambda: reduce_mixture([D], 1, n_states=10**6),
    ],
)
def test_impossible_sizes_are_refused_at_once(call):
    with pytest.raises(MemoryError, match="GB"):
        call()


@pytest.mark.parametrize(
    "change",
    [
        {"offsets": np.full(21, Y.nbytes)},
        {"offsets": np.full(21, -8)},
        {"lengths": np.full(21, 2**62)},
        {"channels": np.arange(9) * 2**40},
        {"frame_stride": -72},
    ],
)
def test_a_view_cannot_leave_its_buffer(change):
    with pytest.raises(ValueError, match="outside its buffer"):
        dtcore._native.lds_core.values64(replace(as_sequences(Y), **change), 1)
