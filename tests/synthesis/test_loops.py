from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtcore import AVDL, VideoTexture
from dtcore.datasets import simulate
from dtcore.synthesis.gaussian import GaussianStates

# It brightens, so that a plain cut from any frame back to an earlier one is a large step.
CLIP = simulate("smoke", 120, (12, 14), random_state=0) + np.linspace(0, 60, 120)[:, None, None]


@pytest.fixture(scope="module", params=[VideoTexture, AVDL])
def model(request):
    return request.param().fit(CLIP)


def steps(frames):
    """From each frame to the next, and lastly from the last to the first."""
    return np.linalg.norm((np.roll(frames, -1, axis=0) - frames).reshape(len(frames), -1), axis=1)


@pytest.mark.parametrize("sampler", ["splice", "gaussian"])
@pytest.mark.parametrize("n_frames", [2, 7, 40, None, 119, 120, 1001])
def test_a_loop_closes_and_has_no_cut_elsewhere(model, sampler, n_frames):
    usual = steps(model.synthesize(1000, 0, sampler=sampler))[:-1].max()
    for seed in range(3):
        frames = model.synthesize(n_frames, seed, loop=True, sampler=sampler)
        assert frames.shape == (n_frames or model.loop_frames_, 12, 14)
        found = steps(frames)
        assert 0 < found[-1] <= np.percentile(found[:-1], 90)
        assert found.max() < 1.5 * usual < steps(CLIP)[-1] / 2
    assert_array_equal(list(model.iter_loop(n_frames, 2, sampler=sampler)), frames)


def test_the_default_loop_is_a_whole_number_of_periods():
    t, x = np.ogrid[:200, :30]
    clip = np.sin(2 * np.pi * (t / 37 - x / 30))[:, None].repeat(4, 1)
    model = VideoTexture(2).fit(clip)
    assert model.loop_frames_ in (111, 148)
    assert_allclose(steps(model.synthesize(loop=True)), steps(clip)[0], rtol=1e-6)


def test_a_loop_is_not_taken_from_a_lull():
    clip = simulate("water", 160, (12, 14), random_state=0)
    clip[80:] = clip[80]
    model = VideoTexture().fit(clip)
    for n_frames in (30, None):
        assert (
            steps(model.synthesize(n_frames, 0, loop=True) * 1.0).mean() > steps(clip * 1.0).mean()
        )


@pytest.mark.parametrize("lengths", [[4], [5, 4], [4, 30, 6]])
@pytest.mark.parametrize("run_frames", [None, 1, 3])
def test_the_shortest_clips_loop_at_any_length(lengths, run_frames):
    model = VideoTexture().fit([CLIP[:n] for n in lengths])
    for n in range(1, 40):
        assert len(list(model.iter_loop(n, n, run_frames=run_frames))) == n
    assert len(list(islice(model.iter_frames(0, run_frames=run_frames), 99))) == 99


def test_a_gaussian_loop_is_the_free_path_given_that_it_returns():
    n, rng = 5, np.random.default_rng
    process = GaussianStates(rng(0).normal(size=(40, 2)).cumsum(0), np.array([40]))
    A, S = process._A, process._covariance
    power = [np.linalg.matrix_power(A, k) for k in range(n + 1)]
    joint = np.block(
        [
            [power[s - t] @ S if s >= t else S @ power[t - s].T for t in range(n + 1)]
            for s in range(n + 1)
        ]
    )
    gap = np.hstack([-np.eye(2), np.zeros((2, 2 * n - 2)), np.eye(2)])
    free = np.ravel(list(islice(process.endless(rng(1)), n + 1)))
    expected = free - joint @ gap.T @ np.linalg.solve(gap @ joint @ gap.T, gap @ free)
    assert_allclose(np.ravel(list(process.loop(n, rng(1)))), expected[:-2])


def test_the_papers_roll_out_cannot_loop():
    with pytest.raises(ValueError, match="cannot loop"):
        AVDL().fit(CLIP[:20]).synthesize(9, loop=True, sampler="threshold")
