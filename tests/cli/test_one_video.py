import av
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import dtcore
from dtcore.datasets import simulate


def test_info_counts_the_frames_as_they_would_be_read(cli):
    facts = cli.json("info scene.mkv")
    assert [facts[k] for k in ("frames", "height", "width", "color", "fps", "seconds")] == [
        24,
        40,
        48,
        True,
        12,
        2,
    ]
    facts = cli.json("info scene.mkv --gray --start 4 --size 10x12")
    assert [facts[k] for k in ("frames", "height", "width", "color")] == [20, 10, 12, False]


def test_info_describes_models_of_sequences(cli):
    fit = dtcore.fit_mixture(np.random.default_rng(0).random((20, 10, 4)), 2, 3, random_state=0)
    tree = dtcore.build_hierarchy(fit.mixture, [2, 1])
    for model, facts in [
        (fit, {"kind": "Fit", "components": 2, "states": 3, "converged": fit.converged}),
        (fit.mixture, {"kind": "Mixture", "components": 2, "channels": 4}),
        (fit.mixture.components[0], {"kind": "DynamicTexture", "states": 3, "channels": 4}),
        (tree, {"kind": "Hierarchy", "levels": [2, 1]}),
    ]:
        dtcore.save(model, "saved")
        assert cli.json("info saved").items() >= facts.items()


def test_masks_hold_the_exact_labels(cli):
    labels = dtcore.segment("scene.mkv", 2, random_state=0)
    assert cli.json("segment scene.mkv -o a.npy")["shares"][1] == labels.mean()
    cli("segment scene.mkv -o a.tif")
    cli("segment scene.mkv -o a.png --mask")
    for written in (np.load("a.npy"), tifffile.imread("a.tif"), Image.open("a.png")):
        assert_array_equal(np.asarray(written), labels)
    cli("segment scene.mkv -o each.npy --per-frame")
    assert_array_equal(np.load("each.npy"), dtcore.segment("scene.mkv", 2, True, random_state=0))


@pytest.mark.parametrize("options", ["", "--per-frame", "--mask", "--mask --per-frame"])
def test_a_video_of_regions_matches_its_source(cli, options):
    cli(f"segment scene.mkv -o o.mp4 --crop 0,8,32,40 --start 4 {options}")
    video = dtcore.read_video("o.mp4", gray=None)
    assert (video.shape, video.fps) == ((20, 32, 40, 3), 12)


def test_an_overlay_picture(cli):
    cli("segment scene.mkv -o o.JPG")
    with Image.open("o.JPG") as picture:
        assert (picture.format, picture.size, picture.mode) == ("JPEG", (48, 40), "RGB")


@pytest.mark.parametrize("method", ["lds", "avdl"])
def test_synthesis_keeps_size_colour_and_rate(cli, method):
    assert cli(f"synthesize new/flame.mkv --frames 70 -o o.mp4 --method {method}") == ""
    video = dtcore.read_video("o.mp4", gray=None)
    assert (video.shape, video.fps) == ((70, 24, 32, 3), 12)


def test_synthesis_from_a_saved_model(cli):
    dtcore.save(model := dtcore.VideoTexture(5).fit("new/water.mkv"), "t.dtm")
    cli("synthesize t.dtm --frames 30 -o o.npy --sampler gaussian --seed 3")
    assert_array_equal(np.load("o.npy"), model.synthesize(30, 3, sampler="gaussian"))
    assert "--states does not apply" in cli.refusal("synthesize t.dtm -o o.npy --states 3")


def test_info_lists_the_choices_and_options_make_them(cli):
    planes = np.random.default_rng(0).integers(0, 4096, (9, 2, 16, 16), np.uint16)
    notes = {"axes": "TCYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite("cells.tif", planes, ome=True, metadata=notes)
    facts = cli.json("info cells.tif")
    assert (facts["frames"], facts["channels"]) == (9, ["0 (DAPI)", "1 (GFP)"])
    assert "1 (GFP)" in cli.refusal("restore cells.tif -o o.npy")
    for channel in ("1", "GFP"):
        cli(f"restore cells.tif -o o.npy --channel {channel} --series 0 --sigma 0")
        assert_array_equal(np.load("o.npy"), planes[:, 1])


@pytest.mark.parametrize("command", ["synthesize --frames 20", "restore"])
def test_twelve_bits_in_sixteen_stay_as_bright(cli, command):
    clip = simulate("water", 30, (32, 32), random_state=0)
    tifffile.imwrite("in.tif", clip.astype("u2") * 16)
    cli(f"{command} in.tif -o o.mp4")
    assert abs(dtcore.read_video("o.mp4").frames.mean() - clip.mean()) < 5
    cli(f"{command} in.tif -o o.tif")
    assert dtcore.read_video("o.tif").white == 65535


def test_a_variable_rate_keeps_its_times(cli):
    ticks = np.r_[0:30, 30:90:3]  # a second at 30 frames a second, and two at 10
    with av.open("in.mkv", "w") as container:
        stream = container.add_stream("ffv1", 30, width=32, height=32, pix_fmt="gray")
        for tick, frame in zip(ticks, simulate("water", 50, (32, 32), random_state=0), strict=True):
            picture = av.VideoFrame.from_ndarray(frame, "gray")
            picture.pts = tick
            container.mux(stream.encode(picture))
    assert cli.json("info in.mkv")["seconds"] == pytest.approx(3, abs=0.01)
    for command in ("restore", "segment"):
        cli(f"{command} in.mkv -o o.mp4")
        with av.open("o.mp4") as container:
            assert_allclose([frame.time for frame in container.decode()], ticks / 30, atol=2e-3)
