import io

import av
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from dtcore import read_video, write_video
from dtcore.video.damage import warning_once
from dtcore.video.source import open_video

FORMATS = [
    ("fast.mp4", "libx264", {"movflags": "faststart"}),
    ("fragments.mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
    ("a.avi", "mpeg4", {}),
    ("a.mkv", "libx264", {}),
    ("live.webm", "libvpx", {"live": "1"}),
    ("a.ts", "libx264", {}),
    ("a.m2ts", "libx264", {}),
    ("a.flv", "flv", {}),
    ("a.y4m", "rawvideo", {}),
    ("a.gif", None, {}),
    ("a.tif", None, {}),
    ("a.npy", None, {}),
]


def read_damaged(path, n_jobs=1):
    """The frames, after checking that one warning names the file and the place."""
    with pytest.warns(UserWarning, match=rf"{path.name} is damaged .*\d") as caught:
        video = open_video(path, n_jobs=n_jobs).read()
    assert len(caught) == 1
    return video.frames


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size) | 1])


@pytest.fixture(scope="module")
def noise():
    """Every frame takes about as many bytes, so a share of the file is that share of the frames."""
    return np.random.default_rng(0).integers(0, 256, (24, 48, 64), np.uint8)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(("name", "codec", "options"), FORMATS)
def test_a_cut_recording_gives_its_frames(encode, tmp_path, noise, name, codec, options, n_jobs):
    path = tmp_path / name
    if codec:
        encode(
            name, noise, codec, prepare=lambda s: setattr(s.codec_context, "gop_size", 1), **options
        )
    else:
        write_video(path, noise)
    whole, data = open_video(path, n_jobs=n_jobs).read().frames, path.read_bytes()
    assert len(whole) == 24
    for share in (0.31, 0.54, 0.85):
        path.write_bytes(data)
        cut(path, share)
        frames = read_damaged(path, n_jobs)
        assert 24 * share - 8 < len(frames) < 24
        assert_array_equal(frames[:-1], whole[: len(frames) - 1])
        with pytest.raises(UserWarning, match=name):  # these tests make the warning an error
            read_video(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.tif", "a.npy", "a.gif"])
def test_no_usable_frame_is_an_error(tmp_path, noise, name):
    write_video(path := tmp_path / name, noise)
    path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(ValueError, match=name):
        read_video(path)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mp4", "a.ts"])
def test_reading_goes_on_after_a_hole(encode, noise, name, n_jobs):
    options = {"cluster_size_limit": "5000"} if name == "a.mkv" else {}
    path = encode(
        name, noise, "libx264", prepare=lambda s: setattr(s.codec_context, "gop_size", 4), **options
    )
    whole, data = read_video(path), bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    path.write_bytes(data)
    assert_array_equal(read_damaged(path, n_jobs)[-3:], whole[-3:])


@pytest.mark.parametrize(
    "options",
    [{"imagej": True}, {"compression": "zlib"}, {"compression": "lzw", "metadata": None}],
)
def test_a_cut_stack_gives_its_whole_pages(tmp_path, noise, options):
    tifffile.imwrite(path := tmp_path / "a.tif", noise, **options)
    cut(path, 0.52)
    assert_array_equal(read_damaged(path), noise[: 13 if "imagej" in options else 12])


def test_a_cut_hyperstack_keeps_its_channels_apart(tmp_path, noise):
    path, planes = tmp_path / "a.tif", noise.reshape(12, 2, 48, 64)
    tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "TCYX"})
    cut(path, 0.5)
    with pytest.warns(UserWarning, match="frame 6, where it is cut off"):
        assert_array_equal(read_video(path, channel=1), planes[:6, 1])


def test_a_broken_page_is_left_out(tmp_path, noise):
    tifffile.imwrite(path := tmp_path / "a.tif", noise, compression="zlib")
    with tifffile.TiffFile(path) as tiff, path.open("rb+") as file:
        file.seek(tiff.pages[5].dataoffsets[0])
        file.write(bytes(50))
    assert_array_equal(read_damaged(path), np.delete(noise, 5, 0))


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "pgm"])
def test_broken_pictures_in_a_folder_are_left_out(tmp_path, noise, suffix):
    for i, frame in enumerate(noise[:6]):
        Image.fromarray(frame).save(tmp_path / f"{i}.{suffix}")
    whole = read_video(tmp_path)
    cut(tmp_path / f"0.{suffix}", 0.5)
    (tmp_path / f"3.{suffix}").write_bytes(b"")
    assert_array_equal(read_damaged(tmp_path), whole[[1, 2, 4, 5]])
    assert_array_equal(read_video(tmp_path, start=4), whole[4:])


def test_passes_and_folds_share_one_warning(tmp_path, noise):
    write_video(path := tmp_path / "a.npy", noise)
    cut(path, 0.5)
    with pytest.warns(UserWarning) as caught:
        source = open_video(path)
        source.read(), source.read()
        assert len(caught) == 1
        with warning_once():
            read_video(path), read_video(path, start=2)
        assert len(caught) == 2
        read_video(path)
        assert len(caught) == 3


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize("kind", ["avi", "matroska", "flv", "nut", "asf", "mpegts"])
@pytest.mark.parametrize("to_pipe", [False, True])
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, noise, kind, to_pipe):
    with av.open(file := Pipe() if to_pipe else io.BytesIO(), "w", kind) as container:
        stream = container.add_stream("libx264", 30, width=64, height=48)
        sound = container.add_stream("aac", 44100, layout="mono")
        for frame in noise:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 88200), np.float32), "fltp", "mono")
        silence.rate, silence.pts = 44100, 0
        container.mux(stream.encode() + sound.encode(silence) + sound.encode())
    (tmp_path / "a.video").write_bytes(file.getvalue())
    assert len(read_video(tmp_path / "a.video")) == 24


def test_a_header_alone_refuses_nothing(tmp_path, noise):
    write_video(path := tmp_path / "a.mkv", noise)
    data = bytearray(path.read_bytes())
    duration = data.index(b"\x44\x89\x88") + 3
    data[duration : duration + 8] = np.array(1e12, ">f8").tobytes()  # 30 years, in milliseconds
    path.write_bytes(data)
    assert len(read_damaged(path)) == 24


def test_stop_recovers_the_frames_before_a_cut(tmp_path, clip):
    write_video(path := tmp_path / "a.mkv", clip, lossless=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert_array_equal(read_video(path, gray=False, stop=4), clip[:4])


@pytest.mark.parametrize("suffix", [".mp4", ".tif", ".npy", ".mat", ".txt"])
@pytest.mark.parametrize("content", [b"", b"not a video\n" * 200], ids=["empty", "text"])
def test_other_files_are_named(tmp_path, suffix, content):
    (path := tmp_path / f"odd{suffix}").write_bytes(content)
    with pytest.raises(ValueError, match=path.name):
        read_video(path)


def test_missing_and_audio_only_files_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"gone\.mp4"):
        read_video(tmp_path / "gone.mp4")
    with av.open(tmp_path / "sound.mkv", "w") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        silence.rate = 8000
        container.mux(stream.encode(silence))
    with pytest.raises(ValueError, match=r"sound\.mkv.*no video"):
        read_video(tmp_path / "sound.mkv")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile a.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_is_not_followed(encode, tmp_path, clip, name, text):
    encode("a.ts", clip, "libx264")
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match="not a video"):
        read_video(tmp_path / name)


def test_start_skips_a_garbled_first_frame(encode, clip):
    path = encode("a.avi", clip, "mpeg4", prepare=lambda s: setattr(s.codec_context, "gop_size", 1))
    with av.open(path) as container:
        first = next(container.demux())
        middle = first.pos + first.size // 2
    with path.open("rb+") as file:
        file.seek(middle)
        file.write(bytes(100))
    with pytest.warns(UserWarning, match="frame 0 .*conceals"):
        assert len(read_video(path)) == 24
    assert len(read_video(path, start=1)) == 23
