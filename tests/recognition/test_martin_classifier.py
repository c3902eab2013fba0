import numpy as np
from sklearn.model_selection import GridSearchCV

from dtcore import MartinClassifier, evaluate, load, save


def waves(speed, seed, size=12):
    """Stripes that look the same at any speed, so that only their dynamics tell them apart."""
    rng, (t, _, x) = np.random.default_rng(seed), np.ogrid[:40, :size, :size]
    stripes = np.sin(4 * np.pi * (x + 0.5) / size - speed * t + rng.uniform(0, 6))
    return 0.5 + 0.3 * stripes + rng.normal(0, 0.02, (40, size, size))


SPEEDS = np.repeat([3, 6, -6], 4)
CLIPS = [waves(speed / 10, seed) for seed, speed in enumerate(SPEEDS)]


def test_tells_clips_apart_by_their_dynamics():
    assert evaluate(MartinClassifier(2), CLIPS, SPEEDS, folds=2).scores["accuracy"] == 1
    search = GridSearchCV(MartinClassifier(), {"n_states": [1, 2]}, cv=2).fit(CLIPS, SPEEDS)
    assert search.best_params_ == {"n_states": 2}


def test_a_saved_model_takes_clips_of_other_sizes(tmp_path):
    save(MartinClassifier(2).fit(CLIPS, SPEEDS), tmp_path / "model")
    others = [waves(0.3, 20, size=30), waves(-0.6, 21, size=100)]
    assert load(tmp_path / "model").predict(others).tolist() == [3, -6]
