from fractions import Fraction

import av
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dtcore
from dtcore.cli import synthesize
from dtcore.datasets import simulate
from dtcore.video.look import Look
from dtcore.video.source import open_video
from dtcore.video.writer import write_source


@pytest.fixture
def wide(cli):
    """Ten-bit BT.709 footage with wide pixels."""
    clip = simulate("water", 60, (32, 48), color=True, random_state=0).astype("u2") * 4
    look = Look(4 / 3, matrix=1, primaries=1, transfer=1, depth=10)
    write_source("wide.mp4", open_video(clip), 20, 1023, like=look)
    return "wide.mp4"


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_aspect_tags_and_depth_are_kept(cli, wide, is_saved):
    dtcore.save(dtcore.VideoTexture().fit(wide), "t.dtm")
    cli(f"synthesize {'t.dtm' if is_saved else wide} --frames 9 -o o.mp4")
    with av.open("o.mp4") as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)
        frame = next(container.decode())
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (1, 1, 1)
    assert frame.format.name == "yuv420p10le"


def test_a_loop_as_a_gif(cli, wide):
    cli(f"synthesize {wide} --loop -o o.gif")
    video = dtcore.read_video("o.gif")
    assert video.shape == (dtcore.VideoTexture().fit(wide).loop_frames_, 32, 64)
    assert video.fps == pytest.approx(20)
    steps = np.square(np.roll(video.frames, -1, axis=0) - video.frames.astype(float)).sum((1, 2))
    assert steps[-1] <= np.percentile(steps[:-1], 90)


def test_a_loop_of_given_lengths_is_the_librarys(cli, wide):
    cli(f"synthesize {wide} --loop --frames 90 --run-frames 15 --seed 2 -o o.npy")
    model = dtcore.VideoTexture().fit(wide)
    assert_array_equal(np.load("o.npy"), model.synthesize(90, 2, loop=True, run_frames=15))


def test_a_large_source_is_cut_unless_a_stop_is_given(cli, wide, monkeypatch):
    monkeypatch.setattr(synthesize, "_HELD_BYTES", 1)
    command = f"synthesize {wide} --frames 5 --run-frames 55 -o o.npy"
    *_, said = cli.run(command)
    assert "the frames before 50" in said and "which has 50" in said
    cli(f"{command} --stop 60")


def test_info_says_that_a_model_holds_its_clip(cli, wide):
    dtcore.save(dtcore.AVDL(4).fit(wide), "t.dtm")
    assert "its source clip, every frame at 32x48" in cli("info t.dtm")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--loop --method avdl --sampler threshold", "cannot --loop"),
        ("--run-frames 9 --sampler gaussian", "needs --sampler splice"),
        ("--run-frames 60", "too long"),
    ],
)
def test_mistakes_are_named(cli, wide, options, message):
    assert message in cli.refusal(f"synthesize {wide} -o o.mp4 {options}")
