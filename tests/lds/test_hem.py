from dataclasses import replace

import numpy as np
import pytest
from lds_oracles import nasty_texture, random_texture, rebased
from scipy.special import logsumexp
from sklearn.metrics import adjusted_rand_score

from dtcore import Mixture, build_hierarchy, expected_log_likelihood, kl_divergence, reduce_mixture
from dtcore.lds.training_set import MixtureParams, TrainingSet


def relative(d, rng, distance=0.03):
    return rebased(replace(d, C=d.C + distance * rng.standard_normal(d.C.shape)), rng)


def families(rng, sizes, distance=0.03):
    heads = [random_texture(rng, 3, 8, mean=np.zeros(8), mu=np.zeros(3)) for _ in sizes]
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return Mixture([relative(heads[k], rng, distance) for k in labels]), labels


@pytest.mark.parametrize("options", [{}, {"init": "split"}, {"n_states": 4}])
@pytest.mark.parametrize("sizes", [[6, 6], [20, 5, 2], [9, 7, 5, 3, 3], [4] * 13])
def test_regroups_families_whatever_their_state_bases(rng, sizes, options):
    base, labels = families(rng, sizes)
    fit = reduce_mixture(base, len(sizes), random_state=0, **options)
    assert adjusted_rand_score(labels, fit.labels) == 1
    assert fit.converged
    assert np.diff(fit.history).min() > -1e-9
    np.testing.assert_allclose(np.sort(fit.mixture.weights), np.sort(sizes) / sum(sizes))
    log_odds = 10 * expected_log_likelihood(base, fit.mixture, 20) + np.log(fit.mixture.weights)
    assert np.array_equal(log_odds.argmax(axis=1), fit.labels)


@pytest.mark.parametrize(
    ("votes", "expected"), [("weights", [0.9, 0.1]), ("equal", [1 / 3, 2 / 3])]
)
def test_weights_keep_the_density_or_follow_the_paper(rng, votes, expected):
    first, second = random_texture(rng, 3, 8), random_texture(rng, 3, 8)
    base = Mixture([first, second, relative(second, rng)], [0.9, 0.05, 0.05])
    fit = reduce_mixture(base, 2, votes=votes, random_state=0)
    assert fit.labels[1] == fit.labels[2]
    np.testing.assert_allclose(fit.mixture.weights[fit.labels[:2]], expected)


def test_copies_of_one_texture_reduce_to_it(rng):
    d = random_texture(rng, 3, 8)
    fit = reduce_mixture([rebased(d, rng) for _ in range(5)], 2, random_state=0)
    assert kl_divergence(d, fit.mixture, 20).max() < 1e-8


def test_history_is_the_objective_on_all_the_bases(rng):
    base, _ = families(rng, [150] * 8, distance=0.3)
    fit = reduce_mixture(base, 14, n_frames=6, n_virtual=2 * len(base), random_state=0)
    joint = 2 * expected_log_likelihood(base, fit.mixture, 6) + np.log(fit.mixture.weights)
    assert fit.history[-1] == pytest.approx(logsumexp(joint, axis=1).mean() / (2 * 6 * 8), rel=1e-9)
    assert np.array_equal(fit.labels, joint.argmax(1))
    assert np.diff(fit.history).min() > -1e-9


@pytest.mark.parametrize("inverse_temperature", [0.01, 10])
def test_pairs_that_the_e_step_skips_have_no_weight(core, rng, inverse_temperature):
    pool = [nasty_texture(rng) for _ in range(300)]
    for m in (2, 12, 25):
        textures = [d for d in pool if d.n_channels == m]
        stack = Mixture(textures + [relative(d, rng, 1e-4) for d in textures]).stack
        data = TrainingSet.of_textures(stack, 5, 1)
        data = replace(data, inverse_temperature=np.full(stack.K, inverse_temperature))
        model = MixtureParams(stack.take(slice(20)), rng.dirichlet(np.full(20, 0.1)))
        exact = core.posterior(data.scores(model.stack), model.weights, data.inverse_temperature)
        posterior = data.e_step(model)
        np.testing.assert_allclose(posterior.objective_terms, exact[1], rtol=1e-8)
        np.testing.assert_allclose(posterior.responsibilities, exact[0], atol=1e-5)


def test_bic_finds_the_planted_number():
    found = 0
    for seed in range(10):
        K = 2 + seed % 4
        base, _ = families(np.random.default_rng(seed), [6] * K)
        fit = reduce_mixture(base, range(1, 8), n_virtual=60 * K, random_state=seed)
        found += len(fit.mixture) == K
    assert found >= 9


@pytest.mark.parametrize("options", [{}, {"votes": "equal", "init": "split"}])
def test_bases_of_mixed_sizes_and_zero_weight(rng, options):
    base = Mixture([random_texture(rng, n, 6) for n in (1, 2, 3, 8)], [1, 0, 1, 1])
    for K in (1, 3, 4):
        fit = reduce_mixture(base, K, random_state=0, **options)
        assert len(fit.mixture.stack.checked().r) == K
        assert np.diff(fit.history).min() > -1e-9


def test_hierarchy_is_a_tree(rng):
    heads = [random_texture(rng, 3, 8) for _ in range(2)]
    middles = [relative(head, rng, 0.3) for head in heads for _ in range(3)]
    tree = build_hierarchy([relative(d, rng) for d in middles for _ in range(4)], (6, 2, 1))
    assert [len(mixture) for mixture in tree.mixtures] == [6, 2, 1]
    for level, size in enumerate((4, 12, 24)):
        assert adjusted_rand_score(tree.labels[level], np.arange(24) // size) == 1
    for level, parents in enumerate(tree.parents):
        assert np.array_equal(parents[tree.labels[level]], tree.labels[level + 1])
