import subprocess
import sys

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from dtcore import read_video, write_video
from dtcore.video.source import open_video

RNG = np.random.default_rng(0)
TZC = RNG.integers(0, 2**16, (5, 3, 2, 6, 7), np.uint16)
TC, T = TZC[:, 0], TZC[:, 0, 0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "zstd", "packbits", "lzma"])
def test_every_compression_and_dtype_is_exact(path, compression, byteorder):
    for dtype in ("u1", "u2", "i2", "u4", "f4", "f8"):
        for color, photometric in (((), "minisblack"), ((3,), "rgb")):
            top = 255 if dtype == "u1" else 30000
            frames = (top * RNG.random((5, 6, 7, *color))).astype(dtype)
            options = {"predictor": compression == "lzw", "photometric": photometric}
            tifffile.imwrite(path, frames, compression=compression, byteorder=byteorder, **options)
            assert_array_equal(read_video(path, gray=None).frames, frames, strict=True)


def test_packed_negative_indexed_and_jpeg_pages(path):
    tifffile.imwrite(path, T >> 4, bitspersample=12)
    assert_array_equal(video := read_video(path), T >> 4)
    assert video.white == 4095
    tifffile.imwrite(path, T, photometric="miniswhite")
    assert_array_equal(read_video(path), 65535 - T)
    colors = RNG.integers(0, 256, (256, 3), np.uint16)
    tifffile.imwrite(path, T.astype("u1"), photometric="palette", colormap=colors.T * 257)
    assert_array_equal(read_video(path, gray=None), colors[T.astype("u1")])
    flat = np.zeros((2, 16, 16, 3), np.uint8) + np.uint8([200, 90, 30])
    tifffile.imwrite(path, flat, compression="jpeg")
    assert_allclose(read_video(path, gray=None).frames, flat, atol=3)


@pytest.mark.parametrize(
    ("kind", "metadata", "fps"),
    [
        ("imagej", {"finterval": 40, "tunit": "ms"}, 25),
        ("imagej", {"finterval": 500, "tunit": "\\u00B5s"}, 2000),
        ("imagej", {"finterval": 2, "tunit": "min"}, 1 / 120),
        ("imagej", {"finterval": 0.5, "tunit": "Seconds", "fps": 7}, 2),
        ("imagej", {"finterval": 1, "tunit": "frame"}, None),
        ("imagej", {"fps": 7}, 7),
        ("ome", {"TimeIncrement": 0.04}, 25),
        ("ome", {"TimeIncrement": 500, "TimeIncrementUnit": "µs"}, 2000),
        ("ome", {"Plane": {"DeltaT": [5, 55, 105, 155, 205], "DeltaTUnit": ["ms"] * 5}}, 20),
        ("ome", {}, None),
    ],
)
def test_the_rate_follows_its_unit(path, kind, metadata, fps):
    tifffile.imwrite(path, T, metadata={"axes": "TYX", **metadata}, **{kind: True})
    assert read_video(path).fps == (fps and pytest.approx(fps))


def test_the_times_of_planes_are_stamps(path):
    times = [0, 1, 2, 10, 11]
    tifffile.imwrite(path, T, ome=True, metadata={"axes": "TYX", "Plane": {"DeltaT": times}})
    with open_video(path).open() as stream:
        assert list(stream.times()) == times


@pytest.mark.parametrize(
    "options",
    [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True}, {"compression": "zstd"}],
)
def test_channels_and_slices_are_chosen(path, options):
    tifffile.imwrite(path, TZC, metadata={"axes": "TZCYX"}, **options)
    assert_array_equal(read_video(path, channel=1, series=2, start=1), TZC[1:, 2, 1])
    with pytest.raises(ValueError, match=r"a\.tif.*3 series.*z0.*z2"):
        read_video(path, channel=1)
    with pytest.raises(ValueError, match=r"a\.tif.*2 channels.*0, 1"):
        read_video(path, series=0)
    with pytest.raises(ValueError, match="no channel 2"):
        read_video(path, series=0, channel=2)


def test_positions_have_their_own_names_and_rates(path):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for k, name in enumerate(["left", "right"]):
            notes = {"Name": name, "TimeIncrement": 1 + k, "Channel": {"Name": ["DAPI", "GFP"]}}
            tiff.write(TZC[:, k].swapaxes(0, 1), metadata={"axes": "CTYX", **notes})
    assert open_video(path).choices() == {"series": ["left", "right"], "channel": ["DAPI", "GFP"]}
    assert_array_equal(video := read_video(path, series="right", channel="gfp"), TZC[:, 1, 1])
    assert video.fps == 0.5


def test_channels_within_a_page(path):
    samples = np.moveaxis(TC, 1, -1)
    tifffile.imwrite(path, samples, photometric="minisblack", planarconfig="contig")
    assert_array_equal(read_video(path, channel=1), TC[:, 1])
    with pytest.raises(ValueError, match="2 channels"):
        read_video(path)


def test_a_stack_saved_bit_by_bit(path):
    for frame in T:
        tifffile.imwrite(path, frame, append=True)
    assert_array_equal(read_video(path), T)
    with tifffile.TiffWriter(path) as tiff:
        for part in (T, T[:2]):
            tiff.write(part)
    assert_array_equal(read_video(path, series=1), T[:2])
    assert_array_equal(read_video(path, series="all"), [*T, *T[:2]])


@pytest.mark.parametrize(
    ("pattern", "option", "name"),
    [
        ("scan_Cycle00001_Ch{k}_{t:06d}.ome.tif", "channel", "Ch2"),
        ("C{k}-cells{t:04d}.png", "channel", "C2"),
        ("t{t:03d}xy01c{k}.tif", "channel", "c2"),
        ("exp_w{k}{dye}_s1_t{t}.TIF", "channel", "w2GFP"),
        ("img_{t:09d}_{dye}_000.tif", "channel", "GFP"),
        ("img_channel000_position00{k}_time{t:09d}_z000.tif", "series", "position002"),
        ("exp_s{k}_t{t}.tif", "series", "s2"),
    ],
)
def test_channels_and_positions_by_file_name(tmp_path, pattern, option, name):
    for t, k in np.ndindex(5, 2):
        file = pattern.format(t=t, k=k + 1, dye=["DAPI", "GFP"][k])
        Image.fromarray(TC[t, k]).save(tmp_path / file)
    with pytest.raises(ValueError, match=rf"choose its {option}.*1 \({name}\)"):
        read_video(tmp_path)
    for choice in (1, name):
        assert_array_equal(read_video(tmp_path, **{option: choice}), TC[:, 1])


@pytest.mark.parametrize(
    "pattern", ["c{i}.png", "s{i}_Ch1.png", "z{i:03d}.png", "part{k}_{t}.png", "p{k}_{i}.png"]
)
def test_a_counter_is_no_channel(tmp_path, pattern):
    for i, (k, t) in enumerate(np.ndindex(2, 5)):
        Image.fromarray(TC[t, k]).save(tmp_path / pattern.format(i=i, k=k, t=t))
    assert_array_equal(read_video(tmp_path), [*TC[:, 0], *TC[:, 1]])


def test_a_file_of_channels_for_each_time(tmp_path):
    for t, planes in enumerate(TC):
        tifffile.imwrite(tmp_path / f"{t}.tif", planes, imagej=True)
    assert_array_equal(read_video(tmp_path, channel=1), TC[:, 1])


def test_a_choice_that_is_not_there_is_refused(tmp_path, clip):
    write_video(tmp_path / "a.mp4", clip)
    assert len(read_video(tmp_path / "a.mp4", channel=0, series=0)) == 24
    with pytest.raises(ValueError, match=r"a\.mp4.*no channel 1"):
        read_video(tmp_path / "a.mp4", channel=1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
def test_a_large_stack_is_not_held_in_memory(tmp_path, name):
    path, shape = tmp_path / name, (200, 1024, 1024)  # 400 MB, as a sparse file
    if name == "a.npy":
        np.lib.format.open_memmap(path, "w+", np.uint16, shape)
    else:
        tifffile.imwrite(path, shape=shape, dtype=np.uint16, imagej=True, truncate=True)
    script = (
        "import sys, dtcore;"
        "print(sum(1 for _ in dtcore.VideoReader().iter_frames(sys.argv[1])));"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    count, peak_kb = map(int, subprocess.check_output([sys.executable, "-c", script, path]).split())
    assert count == 200 and peak_kb < 200_000
