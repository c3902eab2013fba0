"""Training that is interrupted, repeated or changed."""

import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal

from dtcore import (
    BagOfSystems,
    PatchExtractor,
    VideoClassifier,
    VideoIndex,
    VideoReader,
    write_video,
)
from dtcore.features import clip_models


@pytest.fixture
def learned(monkeypatch):
    """The names of the clips that get learned."""
    names, learn = [], clip_models._learn

    def spy(spec, configs, source):
        names.append(source.name)
        return learn(spec, configs, source)

    monkeypatch.setattr(clip_models, "_learn", spy)
    return names


def codebook(videos, cache=None, **options):
    options = {"n_states": 3, "random_state": 0} | options
    return BagOfSystems(4, cache=cache, **options).fit(videos).codebook_.stack.C


def test_tasks_share_the_cache(files, train, learned, tmp_path):
    VideoClassifier(cache=tmp_path / "cache").fit(files, train[1])
    moved = [path.rename(path.with_stem(f"moved {i}")) for i, path in enumerate(files)]
    VideoIndex(cache=tmp_path / "cache").fit(moved[::-1])
    assert len(learned) == len(files)


def test_nothing_is_served_stale(files, unseen, learned, tmp_path):
    files, cache = files[:3], tmp_path / "cache"
    codebook(files, cache)
    write_video(files[1], unseen[0][0], fps=25, lossless=True)
    learned.clear()
    cached = codebook(files, cache)
    assert learned == [str(files[1])]
    assert_array_equal(cached, codebook(files))
    for change in (
        {"n_states": 2},
        {"n_video_components": 3},
        {"random_state": 1},
        {"reader": VideoReader(start=1)},
        {"patches": PatchExtractor((8, 3, 3))},
    ):
        assert_array_equal(codebook(files, cache, **change), codebook(files, **change))


def test_a_damaged_entry_is_learned_again(files, tmp_path):
    expected = codebook(files[:3], tmp_path / "cache")
    entry = next((tmp_path / "cache").iterdir())
    entry.write_bytes(entry.read_bytes()[:100])
    assert_array_equal(codebook(files[:3], tmp_path / "cache"), expected)


def test_unreadable_clips_are_named_before_any_is_learned(files, learned, tmp_path):
    files[0].write_bytes(b"not a video")
    files[5].unlink()
    with pytest.raises(ValueError, match=r"2 clips.*clip 0\.mkv.*clip 5\.mkv"):
        codebook(files, tmp_path / "cache")
    assert learned == []


def test_a_clip_that_fails_late_loses_no_work(files, train, learned, tmp_path):
    write_video(files[0], train[0][0][:3], fps=25, lossless=True)
    with pytest.raises(ValueError, match=r"clip 0\.mkv has 3 frames"):
        codebook(files, tmp_path / "cache")
    learned.clear()
    codebook(files[1:], tmp_path / "cache")
    assert learned == []


def test_a_file_that_changes_while_it_is_learned_is_not_kept(files, monkeypatch, tmp_path):
    learn = clip_models.learn_clip

    def learn_and_change(*arguments):
        with files[0].open("ab") as file:
            file.write(bytes(1))
        return learn(*arguments)

    monkeypatch.setattr(clip_models, "learn_clip", learn_and_change)
    codebook(files[:3], tmp_path / "cache", n_jobs=1)
    assert len(list((tmp_path / "cache").iterdir())) == 2


KILLED_WHILE_SAVING = """
import os, signal, sys, dtcore
def sync_or_die(file, saves=[]):
    saves.append(file)
    if len(saves) > 5:
        os.kill(os.getpid(), signal.SIGKILL)
os.fsync = sync_or_die
dtcore.BagOfSystems(4, n_states=3, random_state=0, cache=sys.argv[1]).fit(sys.argv[2:])
"""


def test_a_killed_run_resumes(files, learned, tmp_path):
    run = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, tmp_path / "cache", *files])
    assert run.returncode == -9
    resumed = codebook(files, tmp_path / "cache")
    assert len(learned) == len(files) - 5
    assert_array_equal(resumed, codebook(files))
