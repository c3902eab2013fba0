import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from dtcore import AVDLClassifier, Video, VideoReader, load, save, write_video
from dtcore.datasets import make_clips, simulate

CLIPS, KINDS = make_clips(3, 20, (24, 24), random_state=0)
NEW, TRUTH = make_clips(3, 20, (24, 24), random_state=1)


@pytest.fixture(scope="module")
def model():
    return AVDLClassifier().fit(CLIPS, KINDS)


@pytest.mark.parametrize("fill", [None, 0, 255, "texture"])
def test_recognises_clips_behind_a_jumping_block(model, fill):
    rng, clips = np.random.default_rng(2), NEW.copy()
    for frame in [] if fill is None else clips.reshape(-1, 24, 24):
        top, left = rng.integers(0, 14, 2)
        block = rng.integers(0, 256, (11, 11)) if fill == "texture" else fill
        frame[top : top + 11, left : left + 11] = block
    assert model.score(clips, TRUTH) > 0.9


def test_the_papers_rule_uses_both_appearance_and_dynamics():
    rng, (t, y, x) = np.random.default_rng(5), np.mgrid[:40, :12, :12]
    stripes = np.array([x - t, x + t, y - t]) * 0.6
    train, test = (np.sin(stripes + shift) + rng.normal(0, 0.1, stripes.shape) for shift in (0, 2))
    assert AVDLClassifier("src", 6).fit(train, [7, 8, 9]).predict(test).tolist() == [7, 8, 9]


def test_any_size_length_colour_and_depth(model):
    clips = [
        simulate("rain", 130, (40, 30), color=True, random_state=3),
        simulate("water", 9, (17, 33), random_state=4) / 255,
        Video(NEW[3].astype(np.uint16) * 4, white=1020),
    ]
    assert model.predict(clips).tolist() == ["rain", "water", "flame"]


def test_dim_clips_need_no_option():
    dim = AVDLClassifier().fit(CLIPS[::3].astype(np.uint16), KINDS[::3])
    assert dim.score(NEW.astype(np.uint16), TRUTH) > 0.8


def test_copies_and_threads_agree(model, tmp_path):
    save(model, tmp_path / "model")
    for copy in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict(NEW[::3]), model.predict(NEW[::3]))
    one, three = (clone(model).set_params(n_jobs=n).fit(CLIPS[:6:3], [0, 1]) for n in (1, 3))
    assert_array_equal(one.head_.coefficients, three.head_.coefficients)


def test_the_reader_applies_to_paths(tmp_path):
    paths = [tmp_path / f"{i}.npy" for i in range(2)]
    for path, clip in zip(paths, CLIPS[::3], strict=False):
        write_video(path, np.dstack([CLIPS[-1], clip]))
    model = AVDLClassifier(reader=VideoReader(crop=(0, 24, 24, 24))).fit(paths, KINDS[:6:3])
    assert model.predict([paths[1], NEW[0]]).tolist() == ["flame", "water"]


def test_mistakes_are_named(model):
    with pytest.raises(NotFittedError):
        AVDLClassifier().predict(NEW)
    with pytest.raises(ValueError, match="method"):
        AVDLClassifier("best").fit(CLIPS, KINDS)
    faults = {"too short": NEW[0, :2], "still": NEW[0, [0] * 9]}
    for message, clip in faults.items():
        with pytest.raises(ValueError, match=f"video 1 is {message}"):
            model.predict([NEW[0], clip])


def test_large_classes_of_clips_that_differ_in_length():
    clips, kinds = make_clips(20, 20, (24, 24), kinds=("water", "rain"), random_state=2)
    model = AVDLClassifier().fit([clip[: 20 - i % 3 * 4] for i, clip in enumerate(clips)], kinds)
    known = np.isin(TRUTH, kinds)
    assert model.score(NEW[known], TRUTH[known]) == 1
