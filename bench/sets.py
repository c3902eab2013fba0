"""The labelled sets that accuracy is measured on. Without a data folder they are simulated."""

from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import dtcore
from dtcore import datasets
from dtcore.video.labels import read_collection

TRAFFIC_READER = dtcore.VideoReader(start=1, crop=(47, 127, 192, 192), size=(48, 48))


class Labelled(NamedTuple):
    clips: list[np.ndarray]
    y: Any
    folds: np.ndarray

    def splits(self) -> list[tuple["Labelled", "Labelled"]]:
        """The training and test clips of each fold."""
        return [
            (self.take(self.folds != k), self.take(self.folds == k)) for k in np.unique(self.folds)
        ]

    def take(self, chosen: np.ndarray) -> "Labelled":
        return Labelled(
            [self.clips[i] for i in np.flatnonzero(chosen)], self.y[chosen], self.folds[chosen]
        )


def classification(data: Path | None) -> dict[str, Labelled]:
    if data is None:
        return {"simulated": crops(None)}
    return {"traffic": traffic(data), "crops": crops(data), "scales": scales(data)}


def traffic(data: Path) -> Labelled:
    table = read_collection(data / "traffic" / "labels.csv")
    clips = [TRAFFIC_READER.read(path).frames for path in table.files]
    return Labelled(clips, np.array(table.labels), np.array(table.folds))


def crops(data: Path | None) -> Labelled:
    if data is None:
        clips, labels = datasets.make_clips(16, size=(32, 32), random_state=0)
        return Labelled(list(clips), labels, np.arange(len(labels)) % 2)
    stored = np.load(data / "crops.npz")
    return Labelled(list(stored["clips"]), stored["label"], stored["side"])


def scales(data: Path) -> Labelled:
    """Random 32x32x40 crops of each whole clip at two scales, each of which is a class.

    The folds are the picture's two sides. Of a side's 40 crops, five livelier ones are kept.
    """
    rng, rows = np.random.default_rng(0), []
    for path in sorted((data / "clips").iterdir()):
        for height in (72, 216) if dtcore.read_video(path, stop=1).shape[1] >= 216 else (72,):
            video = dtcore.read_video(path, size=(height, height * 4 // 3), stop=250).frames
            for side, half in enumerate(np.split(video, 2, axis=2)):
                corners = rng.integers(np.subtract(half.shape, (40, 31, 31)), size=(40, 3))
                cuts = [half[t : t + 40, y : y + 32, x : x + 32].copy() for t, y, x in corners]
                cuts.sort(key=lambda cut: -cut.std(axis=0).mean())
                rows += [(cut, f"{path.stem} {height}", side) for cut in cuts[:20:4]]
    clips, labels, sides = zip(*rows, strict=True)
    return Labelled(list(clips), np.array(labels), np.array(sides))


def mosaics(data: Path | None) -> Labelled:
    if data is None:
        rng, tags = np.random.default_rng(0), list(permutations(datasets.KINDS, 2)) * 4
        halves = ([datasets.simulate(k, 40, (32, 32), False, rng) for k in pair] for pair in tags)
        return Labelled(list(map(np.dstack, halves)), np.array(tags), np.arange(48) // 24)
    stored = np.load(data / "mosaics.npz")
    return Labelled(list(stored["clips"]), stored["tags"], stored["side"])


def composites(data: Path | None) -> list[tuple[np.ndarray, np.ndarray]]:
    if data is None:
        pairs = enumerate(permutations(datasets.KINDS, 2))
        return [
            datasets.make_composite(k, 40, (64, 64), equalize=True, random_state=i)
            for i, k in pairs
        ]
    stored = np.load(data / "composites.npz")
    return list(zip(stored["clips"], stored["masks"], strict=True))
