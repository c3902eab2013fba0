import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtcore import Video, VideoReader, write_video
from dtcore.video.source import AS_STORED, open_video, video_list


@pytest.fixture
def path(tmp_path, clip):
    write_video(tmp_path / "a.mkv", clip, fps=30, lossless=True)
    return tmp_path / "a.mkv"


def test_an_array_is_not_copied_and_ignores_the_reader(clip):
    source = open_video(clip, VideoReader(size=(4, 4)), gray=False, max_side=64, fps=5)
    assert source.read().frames is clip
    assert (source.name, source.path, source.fps, source.white) == ("the video", None, None, 255)
    assert all(np.shares_memory(block, clip) for block in source.blocks(10))


@pytest.mark.parametrize("options", [{}, {"gray": True}, {"max_side": 27}, {"fps": 12}])
def test_files_and_arrays_agree(path, clip, options):
    file, array = open_video(path, AS_STORED, **options), open_video(Video(clip, 30), **options)
    assert_allclose(file.read().frames, array.read().frames, atol=2)
    for source in (file, array):
        video = source.read()
        assert (source.n_frames, *source.frame_shape) == video.shape
        assert source.fps == video.fps == options.get("fps", 30)
        assert_array_equal(list(source), video)
        assert_array_equal(np.concatenate(list(source.blocks(7))), video)
        assert len(next(source.blocks(7))) == 7


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i8", "f2", "f8"])
def test_shrinking_averages_areas_in_any_dtype(clip, dtype):
    small = open_video(clip.astype(dtype), max_side=16).read()
    assert small.dtype.name == np.dtype(dtype).name
    assert_allclose(small.frames, clip.reshape(24, 12, 4, 16, 4, 3).mean((2, 4)), atol=0.5)


def test_keywords_apply_after_the_reader(path):
    reader = VideoReader(size=(20, 40), fps=15)
    source = open_video(path, reader, gray=False, max_side=10, fps=5)
    assert source.read().shape == (4, 5, 10, 3)
    assert np.ptp(source.read().frames, axis=-1).max() == 0
    assert open_video(path, fps=29.97).fps == 30


def test_a_path_is_lazy_and_pickles_small(path, monkeypatch):
    assert open_video("missing.mp4").name == "missing.mp4"
    monkeypatch.chdir(path.parent)
    source = open_video("a.mkv")
    video, pickled = source.read(), pickle.dumps(source)
    monkeypatch.chdir(path.parent.parent)
    assert len(pickled) < 2000
    assert_array_equal(pickle.loads(pickled).read(), video)


def test_digest_follows_content(path, clip, tmp_path):
    before = open_video(path).digest()
    assert open_video(path.rename(tmp_path / "b.mkv")).digest() == before
    write_video(path, clip[1:])
    assert open_video(path).digest() != before
    assert open_video(np.asfortranarray(clip)).digest() == open_video(clip).digest()
    variants = [clip, clip[::-1], clip.reshape(24, 64, 48, 3), Video(clip, 5), Video(clip, white=9)]
    assert len({open_video(video).digest() for video in variants}) == 5

    (folder := tmp_path / "frames").mkdir()
    write_video(folder / "1.tif", clip[:1])
    before = open_video(folder).digest()
    (folder / "notes.txt").write_text("no frame")
    assert open_video(folder).digest() == before
    write_video(folder / "2.tif", clip[:1])
    assert open_video(folder).digest() != before


@pytest.mark.parametrize(
    "bad",
    [
        np.zeros((4, 4)),
        np.zeros((0, 4, 4)),
        np.zeros((2, 4, 4, 4)),
        np.full((2, 4, 4), np.inf),
        np.zeros((2, 4, 4), complex),
        np.ma.masked_all((2, 4, 4)),
        [np.zeros((4, 4)), np.zeros((4, 5))],
        None,
    ],
)
def test_a_bad_array_is_named(bad):
    with pytest.raises(ValueError, match="video 3"):
        open_video(bad, name="video 3")


def test_video_list_takes_any_collection(clip):
    names = ["a.mp4", "b.mp4"]
    for videos in (names, tuple(names), np.array(names), pd.Series(names, [7, 3]), iter(names)):
        assert video_list(videos) == names
    for stacked in (np.stack([clip, clip]), np.stack([clip, clip])[..., 0]):
        assert_array_equal(video_list(stacked), stacked)


def test_video_list_refuses_one_clip_and_none(clip):
    for one in ("a.mp4", Video(clip), clip, clip[..., 0], list(clip)):
        with pytest.raises(ValueError, match=r"\[video\]"):
            video_list(one)
    for bad in ([], None, {"a.mp4"}, pd.DataFrame({"file": ["a.mp4"]})):
        with pytest.raises(ValueError, match="videos"):
            video_list(bad)


def test_arrays_need_no_heavy_import():
    script = (
        "import sys, dtcore.storage, dtcore.video.writer as w, dtcore.datasets as d;"
        "w.open_video(d.simulate('rain', color=True), gray=True, max_side=9).read();"
        "assert not {'av', 'sklearn', 'scipy', 'PIL', 'tifffile'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
