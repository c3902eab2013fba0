import av
import numpy as np
import pytest
import scipy.io
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from dtcore import read_video
from dtcore.video.backends import npy

DEEP = np.random.default_rng(0).integers(0, 2**16, (5, 6, 7, 3), np.uint16)
GREY = DEEP[..., 0].copy()


def test_frames_go_in_numeric_order_past_junk(tmp_path, numbered):
    for i, frame in enumerate(numbered[:12]):
        Image.fromarray(frame).save(tmp_path / (f"f{i}.png" if i % 2 else f"F{i}.PNG"))
    for junk in ("Thumbs.db", ".DS_Store", "._f1.png", "notes.txt"):
        (tmp_path / junk).write_text("junk")
    assert read_video(tmp_path).fps is None
    video = read_video(tmp_path, fps=4, white=11)
    assert_array_equal(video, numbered[:12])
    assert (video.fps, video.white) == (4, 11)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bit_frames_are_exact(tmp_path, suffix):
    for i, frame in enumerate(GREY):
        Image.fromarray(frame).save(tmp_path / f"{i}.{suffix}")
    video = read_video(tmp_path)
    assert_array_equal(video, GREY)
    assert video.white == 65535


def test_sixteen_bit_colour_png_is_exact(tmp_path):
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width, encoder.pix_fmt = 6, 7, "rgb48be"
    (packet,) = encoder.encode(av.VideoFrame.from_ndarray(DEEP[0], "rgb48be")) + encoder.encode()
    (tmp_path / "1.png").write_bytes(bytes(packet))
    assert_array_equal(read_video(tmp_path, gray=None), DEEP[:1])


def test_photos_are_turned_upright_and_lose_alpha(tmp_path, clip):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be shown turned clockwise
    Image.fromarray(clip[0]).convert("RGBA").save(tmp_path / "1.png", exif=exif)
    assert_array_equal(read_video(tmp_path, gray=None)[0], np.rot90(clip[0], -1))


def test_a_bad_frame_is_named(tmp_path, clip):
    with pytest.raises(ValueError, match="without frames"):
        read_video(tmp_path)
    Image.fromarray(clip[0]).save(tmp_path / "1.jpg")
    Image.fromarray(clip[0, :9]).save(tmp_path / "2.jpg")
    with pytest.raises(ValueError, match=r"2\.jpg is 9x64.*1\.jpg is 48x64"):
        read_video(tmp_path)


@pytest.mark.parametrize("white", [1023, 65535])
@pytest.mark.parametrize("kind", ["P2", "P3", "P5", "P6"])
def test_deep_pnm_is_exact(tmp_path, kind, white):
    frames = (DEEP if kind in ("P3", "P6") else GREY) & white
    for i, frame in enumerate(frames):
        text = " ".join(map(str, frame.flat)).encode()
        data = text if kind in ("P2", "P3") else frame.astype(">u2").tobytes()
        (tmp_path / f"{i}.pnm").write_bytes(f"{kind}\n# a note\n7 6\n{white}\n".encode() + data)
    assert_array_equal((video := read_video(tmp_path, gray=None)).frames, frames, strict=True)
    assert video.white == white


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"bigtiff": True},
        {"compression": "zlib"},
        {"metadata": None},
        {"imagej": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
    ],
)
def test_tiff_stacks_are_exact(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", GREY, **options)
    assert_array_equal(read_video(tmp_path / "a.tif", start=1).frames, GREY[1:], strict=True)


def test_lzw_and_planar_tiff(tmp_path):
    first, *rest = map(Image.fromarray, GREY)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    assert_array_equal(read_video(tmp_path / "a.tif"), GREY)
    planes = np.moveaxis(DEEP, -1, 1)
    tifffile.imwrite(tmp_path / "b.tif", planes, photometric="rgb", planarconfig="separate")
    assert_array_equal(read_video(tmp_path / "b.tif", gray=None), DEEP)


def test_npy_of_any_layout(tmp_path, monkeypatch):
    monkeypatch.setattr(npy, "_BLOCK_BYTES", 700)  # two frames
    np.save(tmp_path / "a.npy", np.asfortranarray(GREY.astype(">f8")))
    assert_array_equal(read_video(tmp_path / "a.npy").frames, GREY.astype(float), strict=True)


@pytest.mark.parametrize(
    "array", [GREY[0], GREY[:0], GREY * np.nan, GREY.astype(object), DEEP[..., :2]]
)
def test_npy_that_is_no_video_is_named(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=r"a\.npy"):
        read_video(tmp_path / "a.npy")


def test_matlab_has_frames_last(tmp_path):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {"clip": np.moveaxis(GREY, 0, -1), "fps": 25})
    assert_array_equal(read_video(path), GREY)
    scipy.io.savemat(path, {"data": {"clip": np.moveaxis(DEEP, 0, -1)}})
    assert_array_equal(read_video(path, gray=None), DEEP)
    scipy.io.savemat(path, {"one": GREY, "two": np.moveaxis(GREY, 0, -1)})
    with pytest.raises(ValueError, match=r"a\.mat.*one.*two"):
        read_video(path)
    assert_array_equal(read_video(path, series="two"), GREY)
