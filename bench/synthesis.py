"""Synthesis: whether motion lasts, how loops close, and the command's time and memory."""

import argparse
from collections.abc import Iterable
from functools import partial
from itertools import chain, cycle, islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import dtcore
from bench.avdl_paper import MODELS, show, small_clips
from bench.memory import measured
from dtcore import Video, VideoReader, VideoTexture, datasets
from dtcore.cli.app import run


def own_size_clips(data: Path | None, folder: Path) -> dict[str, Path]:
    if data is not None:
        return {path.stem: path for path in sorted((data / "clips").iterdir())}
    paths = {kind: folder / f"{kind}.mp4" for kind in datasets.KINDS}
    for kind, path in paths.items():
        dtcore.write_video(path, datasets.simulate(kind, 250, (288, 352), True, 0))
    return paths


def motion(frames: np.ndarray, clip: Video) -> list[float]:
    """The range of each 1000 frames' spread, and the change in the correlation of neighbours."""
    Y, S = (x.reshape(len(x), -1).astype(np.float32) for x in (clip.frames, frames))
    spreads = np.sqrt(S.reshape(-1, 1000, Y.shape[1]).var(1).mean(1) / Y.var(0).mean())
    after, before = (np.mean(Z[1:] * Z[:-1]) / Z.var() for Z in (S - S.mean(0), Y - Y.mean(0)))
    return [spreads.min(), spreads.max(), after - before]


def lasting(data: Path | None, folder: Path) -> None:
    clips = small_clips(data)
    for kind, Model in MODELS.items():
        fitted = {name: Model().fit(clip) for name, clip in clips.items()}
        for sampler in ("splice", "gaussian"):
            rows = {
                name: motion(model.synthesize(20_000, 0, sampler=sampler), clips[name])
                for name, model in fitted.items()
            }
            title = f"20,000 frames of 32x32 by {kind} and {sampler!r}, relative to the source"
            show(title, ["least std", "most std", "corr. diff"], rows)


def steps(frames: Iterable[np.ndarray]) -> np.ndarray:
    """The RMS difference of each frame from the next, and then of the last from the first."""
    rest = (frame.astype(np.float32) for frame in frames)
    first = next(rest)
    return np.array([np.linalg.norm(b - a) for a, b in pairwise(chain([first], rest, [first]))])


def closing(frames: Iterable[np.ndarray]) -> float:
    *others, last = steps(frames)
    return last / np.percentile(others, 90)


def loops(data: Path | None, folder: Path) -> None:
    rows, suffixes = {}, ("mp4", "webm", "gif")
    for name, path in own_size_clips(data, folder).items():
        model = VideoTexture(random_state=0).fit(path)
        cases = [(n, seed) for n in (10, 50, None, 400) for seed in range(3)]
        spliced = max(closing(model.iter_loop(n, seed)) for n, seed in cases)
        gaussian = max(closing(model.iter_loop(n, 0, sampler="gaussian")) for n in (10, None))
        largest = steps(model.iter_loop()).max() / steps(model.frames_)[:-1].max()
        rows[name] = [model.run_frames_, model.loop_frames_, largest, spliced, gaussian]
        for suffix in suffixes:
            dtcore.write_video(file := folder / f"loop.{suffix}", model.iter_loop(), model.fps_)
            rows[name].append(closing(VideoReader(gray=False).iter_frames(file)))
    title = (
        "At the clips' own size: frames in a run and in the default loop; its largest step over\n"
        "the source's; and the closing step over the 90th percentile of the others, at its worst"
    )
    show(title, ["run", "loop", "largest", "splice", "gaussian", *suffixes], rows)


def command(data: Path | None, folder: Path) -> None:
    clips, rows = own_size_clips(data, folder), {}
    small, large = clips.get("flag") or clips["water"], folder / "1080p.mp4"
    enlarged = VideoReader(gray=False, size=(1080, 1920)).iter_frames
    frames = chain.from_iterable(map(enlarged, cycle([clips.get("sea", small)])))
    dtcore.write_video(large, islice(frames, 300), fps=30)
    for name, (source, output, *options) in {
        "352x288, 1000 frames": (small, "out.mp4", "--frames", "1000"),
        "the same by AVDL": (small, "out.mp4", "--frames", "1000", "--method", "avdl"),
        "352x288, a loop as a GIF": (small, "out.gif", "--loop"),
        "1080p, 250 frames": (large, "out.mp4"),
        "1080p, a loop": (large, "out.mp4", "--loop"),
    }.items():
        arguments = ["synthesize", str(source), "-o", str(folder / output), *options]
        status, *rows[name] = measured(partial(run, arguments))
        assert status == 0
    show("`dtcore synthesize`, from 10 s of colour, after imports", ["seconds", "peak MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", help="one part, by the name of its function")
    options = parser.parse_args()
    for part in (lasting, loops, command):
        if options.only in (None, part.__name__):
            with TemporaryDirectory() as folder:
                part(options.data, Path(folder))


if __name__ == "__main__":
    main()
