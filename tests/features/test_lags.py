"""Scores from the products of nearby frames, against dense Gaussians and exact scores."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from small_blocks import only_block

import dtcore
from dtcore._native import patches_core
from dtcore.features.lags import LagForm


@pytest.mark.parametrize("code", "BHfd")
@pytest.mark.parametrize(("size", "depth"), [((8, 3, 3), ()), ((3, 1, 2), (3,))])
@pytest.mark.parametrize("normalize", ["mean", "contrast"])
def test_frames_that_show_the_whole_state_are_scored_exactly(code, size, depth, normalize):
    rng, m = np.random.default_rng(0), size[1] * size[2] * max(depth, default=1)
    video = rng.integers(256, size=(12, 13, 17, *depth)).astype(code)
    block = only_block(video, dtcore.PatchExtractor(size, (4, 2, 2), normalize=normalize))
    zero, eye = np.zeros(m), np.eye(m)
    parts = (rng.normal(size=(3, m, m)) / m for _ in range(13))
    mixture = dtcore.Mixture(
        dtcore.DynamicTexture(A, eye + C, eye + L @ L.T, 1e-8, zero, 2 * eye, zero)
        for A, C, L in parts
    )
    exact = mixture.component_log_likelihood(block.sequences.frames().reshape(-1, size[0], m))
    found = LagForm.of(mixture.stack, size[0], 1).scores(block)
    assert_allclose(found, exact, rtol=2e-5)
    unpack, arrays = block.packed()
    assert_array_equal(LagForm.of(mixture.stack, size[0], 1).scores(unpack(*arrays)), found)


def test_the_default_codebook_shares_patches_nearly_as_exact_scores_do(classifier, unseen):
    scorer = classifier.encoder_.scorers[0]
    assert scorer.n_lags
    for clip in unseen[0][::3]:
        block = only_block(clip, scorer.patches)
        quick, exact = (s.score(block, 1) for s in (scorer, replace(scorer, n_lags=None)))
        assert np.minimum(quick.responsibilities, exact.responsibilities).sum(axis=1).mean() > 0.9


@pytest.mark.parametrize(
    "options", [{"n_states": 3}, {"patches": dtcore.PatchExtractor((8, 3, 3))}]
)
def test_textures_with_hidden_memory_or_a_mean_are_scored_exactly(train, options):
    features = dtcore.TextureFeatures(**options).fit(train[0][:2])
    assert [scorer.n_lags for scorer in features.encoder_.scorers] == [None] * 3


@pytest.mark.parametrize("term", [(-1, 0, 1), (0, 8, 1), (4, 0, 2), (0, 0, 0)])
def test_a_term_outside_the_patch_is_refused(term):
    patch = (np.zeros((2, 2, 2, 1)), np.zeros((1, 3), int), (2, 2, 2)), np.ones(1)
    with pytest.raises(ValueError, match="outside the patch"):
        patches_core.score_by_lags(*patch, np.array([term]), np.ones((1, 1)), np.zeros(1))
