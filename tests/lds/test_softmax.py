import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax


@pytest.mark.parametrize("n_components", [1, 3, 16, 37, 96])
@pytest.mark.parametrize("inverse_temperature", [0.01, 1, 50])
def test_softmax_matches_scipy(core, rng, n_components, inverse_temperature):
    scores = rng.normal(-1e4, 10, (200, n_components))
    scores[::7, 1:2] = -np.inf
    expected = softmax(inverse_temperature * scores, axis=1)
    assert_allclose(core.softmax(scores, inverse_temperature), expected, rtol=1e-5, atol=1e-12)
    single = scores.astype(np.float32)
    expected = softmax(inverse_temperature * single.astype(float), axis=1)
    assert_allclose(core.softmax(single, inverse_temperature), expected, rtol=1e-5, atol=1e-12)
