"""Restoration: denoising beside FFmpeg, occlusions, and the command's time and memory.

Denoising needs the `ffmpeg` program, since PyAV's build has no `hqdn3d`.
"""

import argparse
import subprocess
from collections.abc import Callable
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import dtcore
from bench.avdl_paper import covered, noisy, psnr, show, small_clips
from bench.memory import measured
from bench.synthesis import own_size_clips
from dtcore.cli.app import run
from dtcore.video.scale import as_pixels

N_FRAMES = 40
STORAGE = {
    "lossless": None,
    "H.264": "-pix_fmt yuv420p -crf 23 -f matroska",
    "MJPEG": "-c:v mjpeg -pix_fmt yuvj420p -q:v 5 -f matroska",
}
# Each filter's options at a strength of about 1 for noise of 10 levels.
FILTERS: dict[str, Callable[[float], str]] = {
    "hqdn3d": lambda x: f"{12 * x}:0:{30 * x}:0",
    "atadenoise": lambda x: f"0a={min(0.12 * x, 0.3)}:0b={min(0.8 * x, 5)}:s=33:a=s",
    "fftdnoiz": lambda x: f"sigma={min(35 * x, 100)}:block=16:prev=1:next=1",
}


def ffmpeg(frames: np.ndarray, options: str) -> bytes:
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    command = f"ffmpeg -v error -f rawvideo -pix_fmt gray -s {size} -i - -threads 1 {options} -"
    return subprocess.run(
        command.split(), input=frames.tobytes(), capture_output=True, check=True
    ).stdout


def best_strength(score: Callable[[float], float]) -> tuple[float, float]:
    """The best score and its strength, by climbing from 1 in steps of a quarter."""
    at, step = cache(lambda step: score(1.25**step)), 0
    while (better := max(step, step - 1, step + 1, key=at)) != step and abs(better) < 12:
        step = better
    return at(step), 1.25**step


def best_ffmpeg(damaged: np.ndarray, clean: np.ndarray, sigma: float) -> float:
    """The best filter, at the strength that suits the middle of the clip best.

    Stronger noise is first scaled down to 10 levels, since the options stop short of more.
    """
    scale = min(10 / sigma, 1)

    def score(name: str, part: tuple[slice, ...], strength: float) -> float:
        frames = as_pixels(128 + (damaged[part] - 128.0) * scale, np.uint8)
        options = FILTERS[name](strength * sigma * scale / 10)
        made = ffmpeg(frames, f"-vf {name}={options} -f rawvideo -pix_fmt gray")
        return psnr(128 + (np.frombuffer(made, np.uint8) - 128.0) / scale, clean[part].ravel())

    def tuned(name: str) -> float:
        middle = (slice(max(n // 2 - 144, 0), n // 2 + 144) for n in clean.shape[1:])
        part = slice(6 if name == "fftdnoiz" else None), *middle
        return score(name, (), best_strength(partial(score, name, part))[1])

    return max(map(tuned, FILTERS))


def best_given(damaged: np.ndarray, clean: np.ndarray, sigma: float) -> float:
    return best_strength(lambda x: psnr(dtcore.denoise(damaged, x * sigma), clean))[0]


def denoising(data: Path | None, folder: Path) -> None:
    paths = own_size_clips(data, folder)
    clips = {name: dtcore.read_video(path, stop=N_FRAMES).frames for name, path in paths.items()}
    rows = {name: [psnr(dtcore.denoise(clip), clip)] for name, clip in clips.items()}
    show("A clean clip after denoising", ["dB"], rows)
    for sigma in (5, 10, 25):
        for storage, options in STORAGE.items():
            rows = {}
            for name, clean in clips.items():
                damaged = as_pixels(noisy(clean, sigma), np.uint8)
                if options:
                    (folder / "stored.mkv").write_bytes(ffmpeg(damaged, options))
                    damaged = dtcore.read_video(folder / "stored.mkv").frames
                before, blind = psnr(damaged, clean), psnr(dtcore.denoise(damaged), clean)
                peer = np.nan if options else best_ffmpeg(damaged, clean, sigma)
                given = best_given(damaged, clean, sigma)
                rows[name] = before, blind, blind - before, blind - given, blind - peer
            columns = ["noisy", "denoise", "gain", "over given", "over FFmpeg"]
            show(f"PSNR (dB), noise of {sigma}, {storage}", columns, rows, True)


def blocks(data: Path | None, folder: Path) -> None:
    rows, fills = {}, ["black", "white", "textured"]
    for name, clip in small_clips(data).items():
        if name == "highway":  # its cars are removed too, so it has no clean version
            continue
        hidden = [covered(clip.frames, 0.05, (6, 7), fill, 0) for fill in fills]
        runs = [(each, None) for each in hidden] + [(hidden[0], hidden[0] != clip.frames)]
        rows[name] = [
            psnr(dtcore.remove_occlusions(frames, mask)[0], clip.frames) - psnr(frames, clip.frames)
            for frames, mask in runs
        ]
    show("Gain (dB) at 32x32, with a 6x7 block in 5% of frames", [*fills, "mask given"], rows, True)


def occlusions(data: Path | None, folder: Path) -> None:
    paths = own_size_clips(data, folder)
    rows = {name: [100 * dtcore.remove_occlusions(path)[1].mean()] for name, path in paths.items()}
    show("The share of each whole clip that is flagged", ["%"], rows)
    if data is None:
        return
    rows, truths = {}, np.load(data / "cdnet_dynamic/ground_truth.npz")
    for name, first_scored in (("canoe", 799), ("fall", 999)):
        found = dtcore.remove_occlusions(data / f"cdnet_dynamic/{name}.mp4")[1][first_scored:]
        truth = truths[name][first_scored:]
        rows[name] = 100 * found[truth == 255].mean(), 100 * found[truth == 0].mean()
    show("The share that is flagged (%)", ["of objects", "of the rest"], rows)


def command(data: Path | None, folder: Path) -> None:
    paths = own_size_clips(data, folder)
    small, large = paths.get("flag") or paths["water"], folder / "minute.mp4"
    second = dtcore.read_video(small, gray=False, size=(1080, 1920), stop=25).frames
    dtcore.write_video(large, islice(cycle([*second, *second[::-1]]), 1500), 25)
    rows = {}
    for name, path, n_frames in (("352x288", small, 250), ("1080p", large, 1500)):
        for options in ("", "--mask 20,20,60,120", "--occlusions"):
            line = ["restore", str(path), "-o", str(folder / "out.mp4"), "-j1", *options.split()]
            _, seconds, megabytes = measured(partial(run, line))
            rows[f"{name} {options[:12]}"] = n_frames / seconds, megabytes
    show("dtcore restore on one thread, in colour", ["frames / s", "peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", help="one part, by the name of its function")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        for part in (denoising, blocks, occlusions, command):
            if options.only in (None, part.__name__):
                part(options.data, Path(folder))


if __name__ == "__main__":
    main()
