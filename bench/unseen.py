"""Recognising recordings never seen in training: `python -m bench.unseen --data FOLDER`.

Each set is a folder with `labels.csv`. Its files are passed as they are, with default settings.
`--peers` adds LBP-TOP, DINOv2 and X-CLIP under the same head, and the two networks combined with
dtcore's features. They need `pip install scikit-image torch transformers`.
"""

import argparse
import csv
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score
from sklearn.preprocessing import FunctionTransformer

import dtcore
from bench import recognition_peers as peers

SETS = ("wild_textures", "surveillance_fight", "rise_smoke")


class Recordings(NamedTuple):
    files: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    folds: np.ndarray
    weights: np.ndarray | None  # how many clips each stands for, where the set is a biased sample

    @classmethod
    def read(cls, folder: Path) -> "Recordings":
        with (folder / "labels.csv").open() as file:
            rows = list(csv.DictReader(file))
        table = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        files = np.array([str(folder / name) for name in table["file"]])
        weights = table["weight"].astype(float) if "weight" in table else None
        return cls(files, table["label"], table["group"], table["fold"], weights)


def measure(data: Recordings, features: Any, seed: int) -> list[float]:
    """The set's score, mean confidence, accuracy, log loss, and the log loss of the class prior."""
    classes, y = np.unique(data.labels, return_inverse=True)
    P, prior = np.zeros((2, len(y), len(classes)))
    with TemporaryDirectory() as folder:
        for test in (data.folds == fold for fold in np.unique(data.folds)):
            model = dtcore.VideoClassifier(features, cache=folder, random_state=seed)
            model.fit(data.files[~test], y[~test], data.groups[~test])
            P[test], prior[test] = model.predict_proba(data.files[test]), np.bincount(y[~test])
    score = balanced_accuracy_score(y, P.argmax(axis=1))
    if data.weights is not None:
        score = roc_auc_score(y, P[:, 1], sample_weight=data.weights)
    losses = log_loss(y, P), log_loss(y, prior / prior.sum(axis=1, keepdims=True))
    return [score, P.max(axis=1).mean(), np.mean(P.argmax(axis=1) == y), *losses]


def show(name: str, data: Recordings, features: Any, seeds: list[int]) -> None:
    runs = np.array([measure(data, features, seed) for seed in seeds])
    score, confidence, accuracy, loss, prior = runs.mean(axis=0)
    print(
        f"{name:42} {score:.1%} ({runs[:, 0].min():.1%} to {runs[:, 0].max():.1%})  "
        f"confidence {confidence:.0%} for accuracy {accuracy:.0%}  "
        f"log loss {loss:.2f} for the prior's {prior:.2f}",
        flush=True,
    )


def peer_features() -> Iterator[tuple[str, FunctionTransformer]]:
    """Each peer as a transformer that describes a file only once."""

    def transformer(
        describe: Callable[[np.ndarray], np.ndarray], gray: bool
    ) -> FunctionTransformer:
        row = cache(lambda path: describe(dtcore.read_video(path, gray=gray).frames))
        return FunctionTransformer(lambda paths: np.array([row(path) for path in paths]))

    yield "LBP-TOP", transformer(peers.lbp_top, gray=True)
    yield "DINOv2", transformer(peers.unit(peers.dinov2(threads=2, size=168)), gray=False)
    yield "X-CLIP", transformer(peers.unit(peers.xclip(threads=2)), gray=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    others = dict(peer_features()) if options.peers else {}
    for name in options.sets:
        data = Recordings.read(options.data / name)
        show(name, data, None, options.seeds)
        for peer, features in others.items():
            show(f"{name}, {peer}", data, features, [0])
            if peer != "LBP-TOP":
                both = [dtcore.TextureFeatures(), features]
                show(f"{name}, dtcore with {peer}", data, both, options.seeds)


if __name__ == "__main__":
    main()
