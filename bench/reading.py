"""The cost of reading video, against PyAV's bare decoding, on one thread by CPU time.

python -m bench.reading [--data FOLDER] [--stack-gb 10]
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import av
import numpy as np
import tifffile

import dtcore
from bench.timing import cpu_seconds, decode
from dtcore.datasets import simulate
from dtcore.video.source import open_video

TARGET = 1.3  # for 1080p as grey at full size
N_FRAMES = 60


def make_clip(path: Path, frames: np.ndarray, size: tuple[int, int], pix_fmt: str) -> Path:
    """H.264 at its usual quality, tagged BT.709 as cameras do."""
    with av.open(path, "w") as container:
        options = {"crf": "23", "preset": "veryfast"}
        stream = container.add_stream("libx264", 30, options, height=size[0], width=size[1])
        stream.codec_context.pix_fmt, stream.codec_context.colorspace = pix_fmt, 1
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return path


def read(path: Path, reader: dtcore.VideoReader) -> None:
    open_video(path, reader, n_jobs=1).read()


def report(name: str, path: Path, repeats: int, **options: object) -> float:
    works = partial(read, path, dtcore.VideoReader(**options)), partial(decode, path)
    ours, bare = np.min([[cpu_seconds(work) for work in works] for _ in range(repeats)], axis=0)
    print(f"{name:34} {1000 * ours:8.1f} ms, bare {1000 * bare:8.1f} ms: {ours / bare:.2f} times")
    return ours / bare


def stream_a_stack(path: Path, gigabytes: float) -> None:
    """The file is sparse, so it takes no room. A fresh process shows the peak memory."""
    shape = (round(gigabytes * 1e9 / 2**21), 1024, 1024)
    tifffile.imwrite(path, shape=shape, dtype=np.uint16, imagej=True, truncate=True)
    script = (
        "import sys, dtcore; sum(1 for _ in dtcore.VideoReader().iter_frames(sys.argv[1]));"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peak_kb = int(subprocess.check_output([sys.executable, "-c", script, path]))
    print(f"a stack of {gigabytes:g} GB streams in {peak_kb / 1000:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="without it, the footage is simulated")
    parser.add_argument("--stack-gb", type=float, help="also stream a TIFF this large (Linux)")
    arguments = parser.parse_args()
    if arguments.data:
        source = arguments.data / "clips" / "sea.avi"
        frames = dtcore.read_video(source, gray=False, stop=N_FRAMES).frames
    else:
        frames = simulate("water", N_FRAMES, (288, 352), color=True, random_state=0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        large = make_clip(folder / "large.mp4", frames, (1080, 1920), "yuv420p")
        ratio = report("1080p, grey", large, 5)
        report("1080p, grey, shrunk to 90x160", large, 3, size=(90, 160))
        deep = make_clip(folder / "deep.mp4", frames, (1080, 1920), "yuv420p10le")
        report("1080p of 10 bits, grey", deep, 3)
        small = make_clip(folder / "small.mp4", frames, (120, 160), "yuv420p")
        for color, gray in (("grey", True), ("colour", False)):
            report(f"120x160, {color}", small, 30, gray=gray)
            report(f"120x160, {color}, shrunk to 72x96", small, 30, gray=gray, size=(72, 96))
        if arguments.stack_gb:
            stream_a_stack(folder / "stack.tif", arguments.stack_gb)
    print(f"The target of {TARGET} for 1080p as grey is {'met' if ratio <= TARGET else 'missed'}.")


if __name__ == "__main__":
    main()
