"""Whole jobs on files, beside PyAV's decoding of them: `python -m bench.jobs [--data FOLDER]`.

Measuring how long the GIL is held needs `pip install py-spy`.
"""

import argparse
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import dtcore
from bench.environment import pin
from bench.scale import write_hd
from bench.timing import Row, decode, race
from bench.unseen import Recordings
from dtcore import datasets

MOST_GIL = 0.1  # of the time


def recordings(data: Path | None, folder: Path) -> Recordings:
    """Without a data folder, simulated clips of about the same size and length."""
    if data is not None:
        return Recordings.read(data / "surveillance_fight")
    rng, numbers = np.random.default_rng(0), np.arange(100)
    labels = np.resize(datasets.KINDS, len(numbers))
    files = np.array([str(folder / f"{i}.mp4") for i in numbers])
    for path, kind in zip(files, labels, strict=True):
        dtcore.write_video(path, datasets.simulate(str(kind), 50, (90, 160), True, rng), fps=25)
    return Recordings(files, labels, numbers, numbers % 5, None)


def classifier(n_jobs: int = 1) -> dtcore.VideoClassifier:
    return dtcore.VideoClassifier(random_state=0, n_jobs=n_jobs)


def jobs(clips: Recordings, model: dtcore.VideoClassifier) -> dict[str, Callable[[], object]]:
    return {
        "fit": partial(model.fit, clips.files, clips.labels, clips.groups),
        "predict": partial(model.predict_proba, clips.files),
    }


def on_one_thread(clips: Recordings) -> Iterator[Row]:
    work, about = jobs(clips, classifier()), f"{len(clips.files)} files"
    for name, most in (("fit", 5), ("predict", 2.5)):
        times = race(work[name], partial(decode, *clips.files), 3)
        yield Row(f"{name} on {about}", "PyAV decoding them", *times, 1 / most)
    evaluate = partial(
        dtcore.evaluate, classifier(), clips.files, clips.labels, clips.folds, clips.groups
    )
    yield Row(f"evaluate on {about}, 5 folds", "one fit", *race(evaluate, work["fit"], 2), 1 / 2.5)


def on_two_threads(clips: Recordings) -> Iterator[Row]:
    two, one = jobs(clips, classifier(2)), jobs(clips, classifier(1))
    for name in two:
        times = race(two[name], one[name], 3)
        yield Row(f"{name} on files, two threads", "one thread", *times, 1.9)
    np.testing.assert_array_equal(two["predict"](), one["predict"]())


def on_a_long_clip(data: Path | None, folder: Path, minutes: float) -> Iterator[Row]:
    """A classifier needs a second class, so a clip of two seconds goes with it."""
    files = np.array([str(folder / "water.mp4"), str(folder / "flame.mp4")])
    write_hd(Path(files[0]), "water", minutes, data)
    write_hd(Path(files[1]), "flame", 1 / 30, data)
    times = race(partial(classifier().fit, files, ["water", "flame"]), partial(decode, *files), 1)
    yield Row(f"fit on {minutes:g} min of 1080p", "PyAV decoding it", *times, 1 / 1.2)


def gil_share(job: Callable[[], object], folder: Path) -> float:
    """The share of py-spy's samples in which the job, on one thread, holds the GIL."""
    (folder / "job").write_bytes(pickle.dumps(job))
    script = (
        "import av, pickle, sys; job = pickle.load(open(sys.argv[1], 'rb'))\n"
        "def measured(): job()\n"
        "measured()"
    )

    def count(which: str) -> int:
        spy = [Path(sys.executable).with_name("py-spy"), "record", which, "-f", "raw"]
        program = [sys.executable, "-c", script, folder / "job"]
        (samples := folder / "samples").unlink(missing_ok=True)
        # Its exit status says nothing, since it may fail to wait for a program that has ended.
        subprocess.run([*spy, "-o", samples, "--", *program], capture_output=True)
        lines = samples.read_text().splitlines()
        return sum(int(line.split()[-1]) for line in lines if ";measured " in line)

    return count("--gil") / count("--idle")


def rows(data: Path | None, minutes: float = 10) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        clips = recordings(data, Path(name))
        yield from on_one_thread(clips)
        yield from on_a_long_clip(data, Path(name), minutes)
        yield from on_two_threads(clips)


def main() -> None:
    parts = ("files", "long", "threads", "gil")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    pin()
    with TemporaryDirectory() as name:
        folder = Path(name)
        clips = recordings(options.data, folder)
        suites = {
            "files": on_one_thread(clips),
            "long": on_a_long_clip(options.data, folder, options.minutes),
            "threads": on_two_threads(clips),
        }
        for row in (row for part in options.only for row in suites.get(part, ())):
            print(
                f"{row.work}: {row.ours_seconds:.2f} s, {1 / row.ratio:.2f} times the time of "
                f"{row.peer}; at most {1 / row.target:.2f} is {'met' if row.met else 'MISSED'}",
                flush=True,
            )
        for job, work in jobs(clips, classifier()).items() if "gil" in options.only else ():
            share = gil_share(work, folder)
            verdict = "met" if share < MOST_GIL else "MISSED"
            print(f"{job} holds the GIL {share:.0%} of the time; under {MOST_GIL:.0%} is {verdict}")
            work()  # so that the model is fitted for the next


if __name__ == "__main__":
    main()
