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


def read(video, reader=None, **options):
    with open_video(video, reader).open(**options) as stream:
        return stream.read()


def test_an_array_is_not_copied_and_ignores_the_reader(clip):
    source = open_video(clip, VideoReader(size=(4, 4)))
    assert source.read().frames is clip
    with source.open(color=True, max_side=64) as stream:
        assert (stream.name, stream.fps, stream.white) == ("the video", None, 255)
        assert all(np.shares_memory(block.frames, clip) for block in stream.blocks(10))


@pytest.mark.parametrize("options", [{}, {"color": False}, {"max_side": 27}, {"fps": 12}])
def test_files_and_arrays_agree(path, clip, options):
    file, array = open_video(path, AS_STORED), open_video(Video(clip, 30))
    assert_allclose(read(path, AS_STORED, **options), read(Video(clip, 30), **options), atol=2)
    for source in (file, array):
        with source.open(**options) as stream:
            video = stream.read()
        assert (stream.n_frames, *stream.frame_shape) == video.shape
        assert stream.fps == video.fps == options.get("fps", 30)
        with source.open(**options) as stream:
            frames, times = zip(*stream.blocks(7), strict=True)
        assert_array_equal(np.concatenate(frames), video)
        assert_allclose(np.concatenate(times), np.arange(len(video)) / video.fps, atol=1e-3)
        assert (len(frames[0]), stream.n_read) == (7, len(video))


def test_an_iterator_is_read_lazily_and_may_reuse_its_buffer(clip):
    def camera(buffer):
        for buffer[:] in clip:
            yield buffer

    frames = camera(np.empty_like(clip[0]))
    with open_video(frames).open(fps=10) as stream:
        block = next(stream.blocks(5))
    assert_array_equal(block.frames, clip[:5])
    assert_allclose(block.times, np.arange(5) / 10)
    assert len(list(frames)) == len(clip) - 5


def test_an_iterators_own_error_passes_through(clip):
    def camera():
        yield clip[0]
        raise ConnectionError("unplugged")

    with pytest.raises(ConnectionError, match="unplugged"):
        read(camera())


def test_times_come_from_the_stamps(encode, numbered):
    ticks = np.r_[0:30, 30:120:3]
    with open_video(encode("a.mkv", numbered, "ffv1", "gray", times=ticks + 90)).open() as stream:
        assert_allclose(next(stream.blocks(100)).times, ticks / 30, atol=1e-3)


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i8", "f2", "f8"])
def test_shrinking_averages_areas_in_any_dtype(clip, dtype):
    small = read(clip.astype(dtype), max_side=16)
    assert small.dtype.name == np.dtype(dtype).name
    assert_allclose(small.frames, clip.reshape(24, 12, 4, 16, 4, 3).mean((2, 4)), atol=0.5)


def test_keywords_apply_after_the_reader(path):
    video = read(path, VideoReader(size=(20, 40), fps=15), color=True, max_side=10, fps=5)
    assert video.shape == (4, 5, 10, 3)
    assert read(path, fps=29.97).fps == 30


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
        open_video(bad, name="video 3").read()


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
        "w.open_video(d.simulate('rain', color=True)).read();"
        "assert not {'av', 'sklearn', 'scipy', 'PIL', 'tifffile'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
