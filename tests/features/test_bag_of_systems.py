from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from dtcore import BagOfSystems, PatchExtractor, Video
from dtcore.datasets import simulate
from dtcore.features.clip_models import ClipModelConfig, PatchSample
from dtcore.video.patches import patch_blocks
from dtcore.video.source import open_video

PAPER = {"patches": PatchExtractor((12, 5, 5), (6, 3, 3)), "counts": "hard", "n_states": 4}


def test_soft_histogram_is_the_mean_posterior(bag, unseen):
    clip = unseen[0][0]
    scores = bag.codebook_.component_log_likelihood(
        bag.default_patches().extract(clip).astype(float)
    )
    assert_allclose(bag.transform([clip])[0], softmax(scores, axis=1).mean(axis=0), atol=1e-5)


@pytest.mark.parametrize("weighting", ["tf", "tfidf"])
def test_hard_histograms_follow_equation_41(train, weighting):
    clips = train[0]
    bag = BagOfSystems(8, weighting=weighting, random_state=0, **PAPER)
    histograms = bag.fit_transform(clips)
    scores = [bag.codebook_.component_log_likelihood(PAPER["patches"].extract(c)) for c in clips]
    counts = np.array([np.bincount(each.argmax(axis=1), minlength=8) for each in scores], float)
    if weighting == "tfidf":
        counts *= np.log((len(clips) + 2) / ((counts > 0).sum(axis=0) + 1))
    assert_allclose(histograms, counts / counts.sum(axis=1, keepdims=True))
    assert_allclose(bag.transform(clips), histograms)


def test_defaults_fit_in_a_pipeline(train, unseen):
    pipeline = make_pipeline(BagOfSystems(random_state=0), LogisticRegression(C=1e3)).fit(*train)
    assert pipeline[0].codebook_.components[0].A.shape == (10, 10)
    assert len(pipeline[0].get_feature_names_out()) == 4 * len(train[0])
    assert pipeline.score(*unseen) == 1


def test_too_many_codewords(train):
    with pytest.raises(ValueError, match="50 codewords from the 12 components"):
        BagOfSystems(50).fit(train[0][:3])


def test_one_bare_clip_is_refused(bag, train):
    with pytest.raises(ValueError, match="one video"):
        bag.transform(train[0][0])


def test_depths_mix(bag, unseen):
    clip = unseen[0][0]
    same = [clip / 255, clip.astype(np.uint16) * 257, Video(clip.astype(float), white=255)]
    assert_allclose(bag.transform(same), bag.transform([clip] * 3), atol=1e-4)


def test_dim_stacks_need_no_option(train, bag):
    dim = train[0].astype(np.uint16) * 4
    histograms = BagOfSystems(24, n_states=5, random_state=0).fit_transform(dim)
    nearest = np.argsort(-np.sqrt(histograms) @ np.sqrt(histograms).T, axis=1)[:, 1]
    assert (train[1][nearest] == train[1]).all()


@pytest.mark.parametrize("dtype", [float, np.uint16])
def test_raw_patches_refuse_another_scale(train, dtype):
    clips = list(train[0])
    bag = BagOfSystems(8, **PAPER).fit(clips)
    with pytest.raises(ValueError, match=r"video 1 is on another scale.*white"):
        bag.transform([clips[0], clips[1].astype(dtype)])
    with pytest.raises(ValueError, match="video 3 is on another scale"):
        BagOfSystems(**PAPER).fit([*clips[:3], clips[3].astype(dtype)])


def test_sample_is_bounded_and_spread_over_the_whole_clip():
    ramp = np.linspace(0, 1, 3000)[:, None, None] + np.zeros((6, 6))
    patches = PatchExtractor((4, 3, 3), (4, 3, 3))
    sample = PatchSample(config := ClipModelConfig(patches, 1, 1, seed=0, n_patches=600))
    with open_video(ramp).open() as stream:
        for (block,) in patch_blocks([config.scale], stream):
            sample.add(block)
    Y = sample.patches
    assert Y.shape == (600, 4, 9)
    assert np.histogram(Y[:, 0, 0], 5, (0, 1))[0].min() > 90


@pytest.mark.parametrize("normalize", [None, "mean", "contrast"])
def test_sample_holds_the_normalised_patches_with_the_lowest_keys(normalize):
    video = np.random.default_rng(0).integers(256, size=(40, 9, 9, 3), dtype=np.uint8)
    patches = PatchExtractor((4, 3, 2), (2, 2, 2), normalize=normalize)
    sample = PatchSample(config := ClipModelConfig(patches, 1, 1, seed=5, n_patches=70))
    with open_video(video).open() as stream:
        for (block,) in patch_blocks([config.scale], stream, n_frames=7):
            sample.add(block)
    every = patches.extract(video)
    lowest = np.argsort(np.random.default_rng(5).random(len(every)))[:70]
    assert_allclose(sample.patches, every[np.sort(lowest)], atol=1e-5)


def test_thinning_a_long_clip_keeps_its_histogram(bag):
    clip = np.concatenate(
        [simulate(kind, 400, (48, 48), random_state=2) for kind in ("rain", "water")]
    )
    (scale,) = bag.encoder_.scales
    unthinned = replace(scale, scorer=replace(scale.scorer, budget=None))
    whole = bag.encoder_.row(replace(bag.encoder_, scales=(unthinned,)).counts(open_video(clip)))
    assert 0 < np.abs(bag.transform([clip]) - whole).sum() < 0.05
