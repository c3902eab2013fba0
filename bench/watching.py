"""How well and how fast `watch` finds events.

python -m bench.watching --data FOLDER [--only events speed memory]
"""

import argparse
import resource
from collections import Counter
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np
from scipy import ndimage
from sklearn.frozen import FrozenEstimator

import dtcore
from bench.timing import cpu_seconds, decode
from dtcore.video.framing import Framing
from dtcore.video.labels import read_collection

PASTED_SIDE = 0.2  # of the picture's, so 4% of its area


def resized(frames: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    framing = Framing((0, 0, *frames.shape[1:3]), size, color=True)
    return np.array([framing.apply(frame) for frame in frames])


def flame_of(path: Path) -> np.ndarray:
    """The clip, cut to the largest part of it that is often the colour of a flame."""
    frames = dtcore.read_video(path, gray=False).frames
    red, _, blue = np.moveaxis(frames.astype(int), -1, 0)
    parts = ndimage.label(np.mean((red > 150) & (red - blue > 70), axis=0) > 0.2)[0]
    rows, columns = ndimage.find_objects(parts)[np.bincount(parts.ravel())[1:].argmax()]
    return frames[:, rows, columns]


def is_found_when_pasted(tagger, path: Path, flame: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether the strongest fire event has the middle of its box on the flame."""
    scene = dtcore.read_video(path, gray=False, stop=len(flame))
    size = np.round(PASTED_SIDE * np.array(scene.shape[1:3])).astype(int)
    top, left = corner = rng.integers(scene.shape[1:3] - size)
    pasted = resized(flame[: len(scene)], tuple(size))
    scene.frames[:, top : top + size[0], left : left + size[1]] = pasted
    if not (events := list(dtcore.watch(tagger, scene, labels="fire"))):
        return False
    box = np.array(max(events, key=lambda event: event.score).box)
    middle = box[:2] + box[2:] / 2
    return bool(np.all((corner <= middle) & (middle <= corner + size)))


def events(data: Path, seed: int) -> None:
    """Each fold is watched by models of the others. Each scene gets the first fire of its fold."""
    table, rng = read_collection(data / "wild_textures" / "labels.csv"), np.random.default_rng(0)
    files, labels, groups, folds = map(
        np.array, (table.files, table.labels, table.groups, table.folds)
    )
    raised: Counter = Counter()
    for fold in np.unique(folds):
        train, test = folds != fold, folds == fold
        options = {"n_jobs": 1, "random_state": seed, "progress": False}
        tagger = dtcore.VideoAnnotator(**options)
        tagger.fit(files[train], labels[train, None].tolist(), groups[train])
        options["features"] = FrozenEstimator(tagger.features_)
        only_fire = [["fire"] * bool(label == "fire") for label in labels[train]]
        models = {
            "tagger": tagger,
            "tagger of fire alone": dtcore.VideoAnnotator(**options).fit(
                files[train], only_fire, groups[train]
            ),
            "classifier": dtcore.VideoClassifier(**options).fit(
                files[train], labels[train], groups[train]
            ),
        }
        flame = flame_of(files[test & (labels == "fire")][0])
        for name, model in models.items():
            for path, label in zip(files[test], labels[test], strict=True):
                seen = {event.label for event in dtcore.watch(model, path)}
                raised.update((name, each, each == label) for each in seen)
                if label != "fire" and name != "classifier":
                    raised[name, "pasted"] += is_found_when_pasted(model, path, flame, rng)
    for name in models:
        for label in ["fire"] if "alone" in name else np.unique(labels):
            count = np.sum(labels == label)
            print(
                f"{name}, {label}: an event in {raised[name, label, True]} of {count} clips, "
                f"and in {raised[name, label, False]} of {len(labels) - count} others"
            )
        if name != "classifier":
            print(f"{name}, pasted flames: {raised[name, 'pasted']} of {np.sum(labels != 'fire')}")


def speed(data: Path, seed: int) -> None:
    """CPU time on one thread, at 720p: 40 clips side by side, and one that is enlarged."""
    table = read_collection(data / "wild_textures" / "labels.csv")
    options = {"n_jobs": 1, "random_state": seed, "progress": False}
    tagger = dtcore.VideoAnnotator(**options).fit(table.files, [[y] for y in table.labels])
    classifier = dtcore.VideoClassifier(FrozenEstimator(tagger.features_), **options)
    classifier.fit(table.files, table.labels)
    reader = dtcore.VideoReader(gray=False, size=(144, 160), stop=88)
    clips = [reader.read(path).frames for path in table.files[:40]]
    wall = np.concatenate([np.concatenate(clips[i::5], axis=2) for i in range(5)], axis=1)
    enlarged = dtcore.read_video(table.files[19], gray=False, size=(720, 1280)).frames
    for frames in (wall, enlarged):
        compare_with_decoding(frames, tagger, classifier)


def compare_with_decoding(frames: np.ndarray, tagger, classifier) -> None:
    with TemporaryDirectory() as folder:
        dtcore.write_video(path := f"{folder}/720p.mp4", islice(cycle(frames), 250), fps=25)
        with av.open(path) as container:
            print(f"720p H.264 at {container.bit_rate / 1e6:.1f} Mbit/s")

        jobs = {
            "decoding": lambda: decode(path),
            "tagger": lambda: list(dtcore.watch(tagger, path)),
            "classifier": lambda: list(dtcore.watch(classifier, path)),
        }
        seconds = {name: min(cpu_seconds(job) for _ in range(3)) for name, job in jobs.items()}
    for name, own in seconds.items():
        print(
            f"{name}: {250 / own:.0f} frames a second, {own / seconds['decoding']:.2f} x decoding"
        )


def memory(data: Path, seed: int, n_frames: int = 10**6) -> None:
    """The peak of resident memory along a million small frames."""
    clips, kinds = dtcore.datasets.make_clips(3, 100, (16, 16), random_state=seed)
    features = dtcore.TextureFeatures(8, coarse_sides=())
    tagger = dtcore.VideoAnnotator(features=features, n_jobs=1, random_state=seed)
    tagger.fit(clips, [[kind] for kind in kinds])

    def frames():
        for i, frame in enumerate(islice(cycle(np.concatenate(clips)), n_frames), 1):
            if i in (n_frames // 100, n_frames // 10, n_frames):
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                print(f"after {i:,} frames: {peak:.1f} MB", flush=True)
            yield frame

    print(sum(1 for _ in dtcore.watch(tagger, frames(), fps=25)) // 2, "events")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, events, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data, arguments.seed)
