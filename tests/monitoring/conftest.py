import numpy as np
import pytest

import dtcore
from dtcore.datasets import make_clips, simulate


@pytest.fixture(scope="session")
def tagged():
    clips, kinds = make_clips(3, 40, (32, 32), random_state=0)
    return [dtcore.Video(clip, 25) for clip in clips], kinds


@pytest.fixture(scope="session")
def tagger(tagged):
    features = dtcore.TextureFeatures(24, coarse_sides=())
    model = dtcore.VideoAnnotator(features=features, n_jobs=1, random_state=0)
    return model.fit(tagged[0], [[kind] for kind in tagged[1]])


@pytest.fixture(scope="session")
def camera():
    """Six seconds of water at 25 frames a second, with a flame at (40, 56, 32, 32) from 2 to 4."""
    frames = np.array(simulate("water", 150, (80, 96), random_state=1))
    frames[50:100, 40:72, 56:88] = simulate("flame", 50, (32, 32), random_state=2)
    frames.flags.writeable = False
    return frames
