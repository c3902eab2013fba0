from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import dtcore
from dtcore.datasets import simulate

CLEAN = simulate("smoke", 40, (32, 32), random_state=0)
NOISY = np.random.default_rng(0).normal(CLEAN, 15).clip(0, 255).astype(np.uint8)


def error(frames):
    return np.mean((frames - CLEAN.astype(float)) ** 2)


def test_restore_removes_noise_or_occlusions(cli):
    hidden = CLEAN.copy()
    hidden[20, 10:17, 10:17] = 255
    for damaged, options in [(NOISY, ""), (NOISY, "--sigma 15"), (hidden, "--occlusions")]:
        dtcore.write_video("in.tif", damaged, fps=7, white=255)
        cli(f"restore in.tif -o out.tif {options}")
        restored = dtcore.read_video("out.tif")
        assert error(restored.frames) < error(damaged) / 2
        assert restored.fps == 7


def test_it_reports_what_it_found(cli):
    np.save("in.npy", NOISY.repeat(2, 0))
    _, _, said = cli.run("restore in.npy -o out.npy")
    found, removed = (float(said.split()[i]) for i in (3, 6))
    assert found == pytest.approx(15, rel=0.1)
    assert removed == pytest.approx(np.std(np.load("out.npy")[::2] - NOISY.astype(float)), rel=0.1)
    assert "50% of the frames repeat" in said
    np.save("in.npy", CLEAN)
    assert "Found no occluder" in cli.run("restore in.npy -o out.npy --occlusions")[2]


def test_a_mask_is_a_rectangle_a_picture_or_a_video(cli):
    logo = np.zeros((32, 32), np.uint8)
    logo[4:12, 6:16] = 255
    np.save("in.npy", NOISY | logo)
    Image.fromarray(logo).save("logo.png")
    dtcore.write_video("logo.mkv", [logo] * 40, lossless=True)
    expected, _ = dtcore.remove_occlusions(NOISY, logo)
    for mask in ("4,6,8,10", "logo.png", "logo.mkv"):
        assert "Filled in 7.8%" in cli.run(f"restore in.npy -o out.npy --mask {mask}")[2]
        assert_array_equal(np.load("out.npy"), expected)
    cli("restore in.npy -o out.npy --mask logo.png --noise")
    assert_array_equal(np.load("out.npy"), dtcore.denoise(expected))


def test_a_bad_mask_is_named_and_nothing_is_lost(cli):
    np.save("in.npy", CLEAN)
    np.save("short.npy", np.zeros((39, 32, 32), bool))
    Path("out.npy").write_text("older")
    Path("broken.png").write_text("no picture")
    for mask, words in {
        "1,2,3": "TOP,LEFT,H,W",
        "30,0,5,5": "outside",
        "missing.png": "no such file",
        "broken.png": "cannot read the mask broken.png",
        "short.npy": "has 39 frames",
        "out.npy": "is the input",
    }.items():
        assert words in cli.refusal(f"restore in.npy -o out.npy --mask {mask}")
    assert Path("out.npy").read_text() == "older"


@pytest.mark.parametrize("options", ["", "--occlusions"])
def test_sound_and_shape_survive(cli, options):
    with av.open("in.mp4", "w") as container:
        video = container.add_stream("libx264", 40, width=32, height=32)
        video.codec_context.sample_aspect_ratio = Fraction(16, 9)
        audio = container.add_stream("aac", 8000, layout="mono")
        tone = av.AudioFrame.from_ndarray(np.sin(np.arange(8000, dtype="f4"))[None], "flt", "mono")
        tone.rate = 8000
        pictures = [av.VideoFrame.from_ndarray(frame, "gray") for frame in NOISY]
        for stream, frames in ((video, pictures), (audio, [tone])):
            for frame in [*frames, None]:
                container.mux(stream.encode(frame))
    cli(f"restore in.mp4 -o out.mp4 {options}")
    with av.open("out.mp4") as out:
        assert out.streams.video[0].sample_aspect_ratio == Fraction(16, 9)
        assert sum(frame.samples for frame in out.decode(audio=0)) >= 8000
    assert "Left out the sound" in cli.run(f"restore in.mp4 -o out.gif {options}")[2]
