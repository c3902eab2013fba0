"""A call decodes each file once, and its answers do not depend on that."""

import errno
import os
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dtcore
from dtcore.datasets import make_clips, simulate
from dtcore.features import reading, store


@pytest.fixture
def passes(monkeypatch):
    """How often each clip has been cut into patches."""
    counts, cut = Counter(), reading.patch_blocks

    def spy(scales, stream):
        counts[stream.name] += 1
        return cut(scales, stream)

    monkeypatch.setattr(reading, "patch_blocks", spy)
    return counts


@pytest.fixture
def colour_files(tmp_path):
    """The last is several blocks long, and some of those have no patch."""
    clips = list(make_clips(1, 24, (32, 48), color=True, random_state=0)[0])
    clips.append(np.concatenate([clips[0], clips[0][-1:].repeat(600, axis=0), clips[1]]))
    paths = [tmp_path / f"{i}.mkv" for i in range(len(clips))]
    for path, clip in zip(paths, clips, strict=True):
        dtcore.write_video(path, clip, fps=25, lossless=True)
    return paths


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("patches", [None, dtcore.PatchExtractor((6, 3, 2), (3, 2, 2))])
def test_training_reads_once_and_counts_as_prediction_does(colour_files, passes, patches, n_jobs):
    features = dtcore.TextureFeatures(patches=patches, n_jobs=n_jobs)
    rows = features.fit_transform(colour_files)
    assert list(passes.values()) == [1] * len(colour_files)
    assert_array_equal(rows, features.transform(colour_files))


def test_folds_share_the_reading_and_nothing_else(files, passes):
    y, folds = np.arange(16) % 3, np.arange(16) % 4  # labels without meaning, so answers are frail
    model = dtcore.VideoClassifier(random_state=0)
    found = dtcore.evaluate(model, files, y, folds).predictions
    assert list(passes.values()) == [1] * len(files)
    for test in (folds == fold for fold in range(4)):
        model.fit(np.array(files)[~test], y[~test])
        assert_array_equal(found[test], model.predict(np.array(files)[test]))


def full_disk(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    "trouble",
    [
        (store, "temporary_room", lambda: 0),
        (store, "TemporaryFile", full_disk),
        (os, "pwritev", full_disk),
        (os, "pwritev", lambda *arguments: 100),
    ],
)
def test_without_room_files_are_read_again(files, passes, monkeypatch, trouble):
    expected = dtcore.TextureFeatures(random_state=0).fit_transform(files[:3])
    passes.clear()
    monkeypatch.setattr(*trouble)
    assert_array_equal(dtcore.TextureFeatures(random_state=0).fit_transform(files[:3]), expected)
    assert list(passes.values()) == [2, 2, 2]


def test_another_file_reader_or_rate_is_not_served_old_patches(files):
    features = dtcore.TextureFeatures(random_state=0)
    slow = files[0].with_name("slow.mkv")
    dtcore.write_video(slow, simulate("rain", 24, (24, 24), random_state=0), fps=12)

    def rows():
        yield features.set_params(reader=dtcore.VideoReader(start=5)).fit_transform(files[:3])
        yield features.set_params(reader=None).fit_transform([*files[:3], slow])
        yield features.fit_transform(files[:3])

    with store.reading_once():
        features.fit_transform(files[:3])
        dtcore.write_video(files[1], simulate("flame", 30, (24, 24), random_state=5), fps=25)
        shared = list(rows())
    for found, expected in zip(shared, rows(), strict=True):
        assert_array_equal(found, expected)
