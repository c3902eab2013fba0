"""`dtcore foreground`."""

from pathlib import Path

import numpy as np
import pytest

import dtcore
from dtcore.datasets import simulate


@pytest.fixture
def expected(cli):
    """Writes river.mkv, where a box crosses water, and returns the library's masks of it."""
    frames = simulate("water", 70, (49, 65), color=True, random_state=1)
    for t in range(55, 70):
        frames[t, 12:34, 2 * (t - 55) :][:, :22] = 250, 200, 40
    dtcore.write_video("river.mkv", frames, fps=12, lossless=True)
    subtractor = dtcore.BackgroundSubtractor()
    masks = np.array([subtractor.apply(frame) for frame in frames])
    assert masks[-1, 22, 38]
    return masks


@pytest.mark.parametrize("suffix", ["tif", "mkv", "AVI"])
def test_exact_masks_keep_the_rate_and_size(cli, expected, suffix):
    cli(f"foreground river.mkv -o masks.{suffix}")
    masks = dtcore.read_video(f"masks.{suffix}")
    assert masks.fps == 12
    np.testing.assert_array_equal(masks.frames, expected * 255)


def test_an_array_holds_booleans(cli, expected):
    _, out, err = cli.run("foreground river.mkv -o masks.npy")
    np.testing.assert_array_equal(np.load("masks.npy"), expected, strict=True)
    assert (out, err) == ("", f"Wrote 70 masks to masks.npy; {expected.mean():.2%} is foreground\n")


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_other_formats_play(cli, expected, suffix):
    cli(f"foreground river.mkv -o masks.{suffix}")
    masks = dtcore.read_video(f"masks.{suffix}")
    assert masks.fps == 12
    assert np.mean((masks.frames > 127) != expected) < 1e-3


def test_options_reach_the_reader_and_the_subtractor(cli, expected):
    options = "--crop 4,0,40,60 --start 10 --gray --history 30 --threshold 2 --max-side 20"
    cli(f"foreground river.mkv -o masks.npy {options}")
    frames = dtcore.read_video("river.mkv", crop=(4, 0, 40, 60), start=10, gray=True).frames
    subtractor = dtcore.BackgroundSubtractor(30, 2, max_side=20)
    np.testing.assert_array_equal(np.load("masks.npy"), [subtractor.apply(f) for f in frames])


def test_mistakes_get_one_line_and_write_nothing(cli):
    assert "is the input" in cli.refusal("foreground scene.mkv -o scene.mkv")
    assert "suffix" in cli.refusal("foreground scene.mkv -o masks.txt")
    assert "no such file" in cli.refusal("foreground missing.mkv -o masks.npy")
    assert "below 12" in cli.refusal("foreground scene.mkv -o masks.npy --threshold 16")
    assert not list(Path().glob("*masks*"))
