"""What a written movie keeps of the file that its frames were made from."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from dtcore import VideoReader, read_video, write_video
from dtcore.video.backends.decoding import Decoder
from dtcore.video.source import open_video
from dtcore.video.writer import write_source

RATE, FLASH = 48_000, 40


def film(path, codecs=("aac",), picture_start=0.0, sound_start=0.0):
    """Three seconds, with a flash at frame `FLASH` and a beep in each track at the same moment."""
    with av.open(path, "w") as container:
        video = container.add_stream("mpeg4", 25, width=32, height=32)
        tracks = [container.add_stream(codec, RATE, layout="mono") for codec in codecs]
        for track in tracks:
            track.metadata["language"] = "fra"
        for i in range(75):
            frame = av.VideoFrame.from_ndarray(np.full((32, 32), 255 * (i == FLASH), "u1"), "gray")
            frame.pts = i + round(25 * picture_start)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        since = sound_start + np.arange(3 * RATE) / RATE - picture_start - FLASH / 25
        beep = np.float32(0.5 * np.sin(3000 * since) * ((since >= 0) & (since < 0.2)))
        for track in tracks:
            frame = av.AudioFrame.from_ndarray(beep[None], "flt", "mono")
            frame.rate, frame.time_base = RATE, Fraction(1, RATE)
            frame.pts = round(sound_start * RATE)
            container.mux(track.encode(frame) + track.encode())
    return path


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = film(tmp_path / "a.mkv")
    path.write_bytes(
        path.read_bytes().replace(b"Lavf", b"L\xe9\xff\xfe").replace(b"fra", b"f\xe9a")
    )
    write_video(tmp_path / "b.mkv", path)
    assert len(read_video(tmp_path / "b.mkv")) == 75
    assert heard(tmp_path / "b.mkv") == pytest.approx(heard(path), abs=0.03)


def heard(path, track=0):
    """The seconds from the flash to the beep, to the start of the sound, and to its end."""
    with av.open(path) as container:
        flash = max(container.decode(video=0), key=lambda f: f.to_ndarray(format="gray").mean())
    with av.open(path) as container:
        frames = list(container.decode(audio=track))
    level = np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames]), dtype=float)
    samples = np.array([np.argmax(level > level.max() / 4), 0, len(level)])
    return frames[0].time + samples / frames[0].rate - flash.time


def remake(path, original, **options):
    """Writes frames that come from an iterator, as a command does."""
    source = open_video(original, VideoReader(**{"gray": None} | options), n_jobs=1)
    with source.open() as stream:
        return write_source(path, open_video(iter(stream)), like=source)


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "webm", "avi"])
@pytest.mark.parametrize(
    ("options", "span"),
    [({}, (-1.6, 1.4)), ({"start": 20, "stop": 60}, (-0.8, 0.8)), ({"fps": 50}, (-1.6, 1.4))],
)
def test_every_track_stays_in_step(tmp_path, suffix, options, span):
    original = film(tmp_path / "a.mov", ("aac", "pcm_s16le"))
    path = tmp_path / f"b.{suffix}"
    assert remake(path, original, **options) == []
    for track in (0, 1):
        beep, *found = heard(path, track)
        assert abs(beep) < 0.003
        assert_allclose(found, span, atol=0.05)


@pytest.mark.parametrize("suffix", ["mp4", "webm", "avi"])
@pytest.mark.parametrize("late", ["picture_start", "sound_start"])
def test_sound_may_start_before_or_after_the_pictures(tmp_path, suffix, late):
    write_video(path := tmp_path / f"b.{suffix}", film(tmp_path / "a.mkv", **{late: 0.6}))
    beep, start, end = heard(path)
    assert abs(beep) < 0.003
    assert end == pytest.approx(heard(tmp_path / "a.mkv")[2], abs=0.05)
    assert suffix == "avi" or start < heard(tmp_path / "a.mkv")[1] + 0.05


def test_sound_follows_a_clock_that_is_reset(tmp_path):
    part = film(tmp_path / "a.ts", ("mp2",)).read_bytes()
    (tmp_path / "twice.ts").write_bytes(2 * part)
    source = open_video(tmp_path / "twice.ts", VideoReader(start=90))
    source = replace(source, on_damage=lambda _: None)
    write_source(tmp_path / "b.mkv", source, like=source)
    assert abs(heard(tmp_path / "b.mkv")[0]) < 0.04


def test_sound_is_copied_with_its_language(tmp_path):
    def packets(path):
        with av.open(path) as container:
            language = container.streams.audio[0].language
            return language, [bytes(packet) for packet in container.demux(audio=0)]

    write_video(tmp_path / "b.mp4", original := film(tmp_path / "a.mkv"))
    assert packets(tmp_path / "b.mp4") == packets(original)


@pytest.mark.parametrize("suffix", ["gif", "tif", "npy"])
def test_the_caller_learns_that_the_sound_is_left_out(tmp_path, suffix):
    assert remake(tmp_path / f"b.{suffix}", film(tmp_path / "a.mp4")) == ["the sound"]


@pytest.mark.parametrize(("fps", "n_tracks"), [(25, 1), (10, 0)])
def test_another_speed_has_no_sound(tmp_path, fps, n_tracks):
    write_video(tmp_path / "b.mp4", film(tmp_path / "a.mp4"), fps)
    with av.open(tmp_path / "b.mp4") as container:
        assert len(container.streams.audio) == n_tracks
        assert container.streams.video[0].average_rate == fps


def stretched(stream, degrees=0):
    stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
    stream.set_display_rotation(degrees)


def shape_shown(path):
    with av.open(path) as container:
        stream = container.streams.video[0]
        stored = stream.codec_context
        return stored.width * (stream.sample_aspect_ratio or 1) / stored.height


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "avi", "gif"])
@pytest.mark.parametrize(
    ("degrees", "options", "shape"),
    [
        (0, {}, 16 / 9),
        (90, {}, 9 / 16),
        (0, {"size": (32, 32)}, 16 / 9),
        (0, {"crop": (0, 0, 48, 36), "size": (20, 40)}, 1),
    ],
)
def test_the_picture_keeps_its_shape(encode, tmp_path, clip, suffix, degrees, options, shape):
    original = encode("a.mp4", clip, "libx264", prepare=lambda stream: stretched(stream, degrees))
    path = tmp_path / f"b.{suffix}"
    assert remake(path, original, **options) == []
    assert shape_shown(path) == pytest.approx(shape, rel=0.01)


def test_a_lossless_copy_keeps_its_shape_and_values(encode, tmp_path, clip):
    original = encode("a.mp4", clip, "libx264", prepare=stretched)
    write_video(path := tmp_path / "b.mkv", original, lossless=True)
    assert shape_shown(path) == Fraction(16, 9)
    assert np.array_equal(read_video(path, gray=False), read_video(original, gray=False))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "avi"])
@pytest.mark.parametrize(
    ("tags", "pix_fmt"),
    [
        ((1, 1, 1, 1), "yuv420p"),
        ((5, 5, 6, 2), "yuv420p"),
        ((2, 2, 2, 1), "yuv420p"),
        ((9, 9, 18, 1), "yuv420p10le"),
        ((1, 1, 1, 1), "yuv444p12le"),
    ],
)
def test_colours_tags_and_depth_are_kept(encode, tmp_path, suffix, tags, pix_fmt):
    names = "colorspace", "color_primaries", "color_trc", "color_range"

    def tag(stream):
        for name, value in zip(names, tags, strict=True):
            setattr(stream.codec_context, name, value)

    frames = np.zeros((3, 64, 64, 3), np.uint8) + np.uint8([190, 90, 60])
    original = encode("a.mkv", frames, "ffv1", pix_fmt, prepare=tag)
    remake(path := tmp_path / f"b.{suffix}", original)
    before, after = (read_video(each, gray=False) for each in (original, path))
    assert_allclose(after.frames / after.white, before.frames / before.white, atol=2.5 / 255)
    assert after.white == (before.white if suffix in ("mp4", "mkv") else 255)
    if suffix != "avi":
        with av.open(path) as container:
            frame = next(container.decode(video=0))
        assert tuple(getattr(frame, name) or 1 for name in names) == tags


@pytest.mark.parametrize("suffix", ["mp4", "avi", "tif"])
@pytest.mark.parametrize("ticks", [np.r_[0:60], np.r_[0:90:3, 90:120]], ids=["even", "uneven"])
def test_the_source_is_decoded_once(encode, tmp_path, numbered, monkeypatch, suffix, ticks):
    original, decode, decoded = encode("a.mkv", numbered, "ffv1", times=ticks), Decoder.frames, []

    def counting(decoder):
        for frame in decode(decoder):
            decoded.append(frame.pts)
            yield frame

    monkeypatch.setattr(Decoder, "frames", counting)
    remake(path := tmp_path / f"b.{suffix}", original)
    assert sum(pts > 0 for pts in decoded) == 59  # opening a file decodes its first frame
    if suffix != "tif":
        with open_video(path).open() as stream:
            assert_allclose(list(stream.times()), ticks / 30, atol=0.003)


def test_stamps_are_found_for_frames_that_were_read_apart(encode, tmp_path, numbered):
    original = encode("a.mkv", numbered, "ffv1", times=(ticks := np.r_[0:30, 30:120:3]))
    like = open_video(original, VideoReader(start=10))
    write_source(tmp_path / "b.mp4", open_video(numbered[10:]), like=like)
    with open_video(tmp_path / "b.mp4").open() as stream:
        assert_allclose(list(stream.times()), (ticks[10:] - 10) / 30, atol=0.002)
