import numpy as np
import pytest
from matplotlib.figure import Figure

import dtcore
from dtcore.datasets import make_clips


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="session")
def collection():
    kinds = ("flame", "rain", "water")
    return make_clips(3, 24, (32, 32), color=True, kinds=kinds, random_state=0)


@pytest.fixture(scope="session")
def clustering(collection):
    features = dtcore.BagOfSystems(9, 5, 2)
    return dtcore.VideoClustering((5, 3), features=features, random_state=0).fit(collection[0])


@pytest.fixture
def evaluation():
    """Of nine clips, with labels that mean something to matplotlib, HTML or a terminal."""
    classes = np.array(["$x^$", "<script>alert(1)</script>", '_"é\x1b'])
    truth, given = np.repeat([0, 1, 2], 3), np.array([0, 0, 1, 1, 1, 1, 0, 0, 2])
    confusion = np.eye(3, dtype=int)[truth].T @ np.eye(3, dtype=int)[given]
    per_class = dict.fromkeys(("precision", "recall", "f"), np.full(3, 0.5))
    answers = classes[truth], classes[given], np.arange(9) % 3
    return dtcore.Evaluation({"accuracy": 6 / 9}, per_class, classes, confusion, *answers)
