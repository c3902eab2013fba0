import av
import numpy as np
import pytest

from dtcore import read_video, write_video
from dtcore.video.source import open_video

FORMATS = [
    ("a.mp4", "libx264", {}),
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


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(("name", "codec", "options"), FORMATS)
def test_truncation_is_named(encode, tmp_path, clip, name, codec, options, n_jobs):
    path = tmp_path / name
    if codec:
        encode(name, clip, codec, **options)
    else:
        write_video(path, clip)
    assert len(open_video(path, n_jobs=n_jobs).read()) == 24
    whole = path.read_bytes()
    for share in (0.01, 0.3, 0.5, 0.7, 0.85):
        path.write_bytes(whole[: int(share * len(whole)) | 1])
        with pytest.raises(ValueError, match=name):
            open_video(path, n_jobs=n_jobs).read()


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mp4"])
def test_a_hole_in_the_middle_is_named(tmp_path, clip, name):
    write_video(path := tmp_path / name, clip)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = bytes(2000)
    path.write_bytes(data)
    with pytest.raises(ValueError, match=f"{name}.*damaged"):
        read_video(path)


def test_stop_recovers_the_frames_before_a_cut(tmp_path, clip):
    write_video(path := tmp_path / "a.mkv", clip, lossless=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    np.testing.assert_array_equal(read_video(path, gray=False, stop=4), clip[:4])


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
    path = encode("a.avi", clip, "mpeg4", prepare=lambda stream: setattr(stream, "gop_size", 1))
    with av.open(path) as container:
        first = next(container.demux())
        middle = first.pos + first.size // 2
    with path.open("rb+") as file:
        file.seek(middle)
        file.write(bytes(100))
    with pytest.raises(ValueError, match=r"frame 0 is damaged.*start="):
        read_video(path)
    assert len(read_video(path, start=1)) == 23
