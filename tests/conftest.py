import pytest

import dtcore
from dtcore.datasets import make_clips


@pytest.fixture(scope="session")
def train():
    return make_clips(4, 24, (24, 24), random_state=0)


@pytest.fixture(scope="session")
def unseen():
    return make_clips(3, 24, (24, 24), random_state=1)


@pytest.fixture(scope="session")
def bag(train):
    return dtcore.BagOfSystems(24, n_states=5, random_state=0).fit(train[0])


@pytest.fixture(scope="session")
def classifier(train):
    return dtcore.VideoClassifier(random_state=0).fit(*train)


@pytest.fixture
def files(tmp_path, train):
    """The training clips, saved exactly."""
    paths = [tmp_path / f"clip {i}.mkv" for i in range(len(train[0]))]
    for path, clip in zip(paths, train[0], strict=True):
        dtcore.write_video(path, clip, fps=25, lossless=True)
    return paths
