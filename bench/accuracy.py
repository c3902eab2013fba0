"""How well each job does with default settings: `python -m bench.accuracy [--data FOLDER]`.

Each figure is the mean over three seeds, with the seconds that one run takes. `--peers` adds
LBP-TOP and DINOv2, which need `pip install scikit-image torch transformers`.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score, rand_score

import dtcore
from bench import recognition_peers as peers
from bench import sets
from bench.timing import race

SEEDS = (0, 1, 2)


def classify(data: sets.Labelled, seed: int) -> float:
    return dtcore.evaluate(dtcore.VideoClassifier(random_state=seed), *data).accuracy


def annotate(data: sets.Labelled, method: str, seed: int) -> float:
    return dtcore.evaluate(dtcore.VideoAnnotator(method, random_state=seed), *data).scores["f"]


def cluster(data: sets.Labelled, method: str, seed: int) -> float:
    model = dtcore.VideoClustering([len(set(data.y))], method, random_state=seed)
    return adjusted_rand_score(data.y, model.fit(data.clips).labels_)


def search(data: sets.Labelled, seed: int) -> float:
    right = 0
    for known, queries in data.splits():
        ids, _ = dtcore.VideoIndex(random_state=seed).fit(known.clips).search(queries.clips, k=1)
        right += np.sum(known.y[ids[:, 0]] == queries.y)
    return right / len(data.y)


def segment(pairs: list[tuple[np.ndarray, np.ndarray]], seed: int) -> float:
    found = (dtcore.segment(clip, len(np.unique(mask)), random_state=seed) for clip, mask in pairs)
    return np.mean(
        [rand_score(m.ravel(), f.ravel()) for (_, m), f in zip(pairs, found, strict=True)]
    )


def show(name: str, job: Callable[[int], float]) -> None:
    start, scores = time.perf_counter(), [job(seed) for seed in SEEDS]
    seconds = (time.perf_counter() - start) / len(SEEDS)
    spread = f"({min(scores):.3f} to {max(scores):.3f})"
    print(f"{name:44} {np.mean(scores):.3f}  {spread}  {seconds:.1f} s", flush=True)


def compare_with_peers(labelled: dict[str, sets.Labelled], crops: sets.Labelled) -> None:
    for peer, describe in (("LBP-TOP", peers.lbp_top), ("DINOv2", peers.dinov2(threads=2))):
        for name, data in labelled.items():
            print(
                f"{f'{peer} on {name}, accuracy':44} {peers.best_accuracy(describe, data):.3f}",
                flush=True,
            )
    train, test = crops.splits()[0]
    model = dtcore.VideoClassifier(random_state=0, n_jobs=1).fit(train.clips, train.y)
    clip = test.clips[0]
    ours, theirs = race(partial(model.predict, [clip]), partial(peers.dinov2(1), clip), repeats=20)
    print(f"One clip on one thread: {ours * 1e3:.1f} ms; DINOv2 {theirs * 1e3:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--peers", action="store_true")
    options = parser.parse_args()
    labelled, crops = sets.classification(options.data), sets.crops(options.data)
    for name, data in labelled.items():
        show(f"Classifying {name}, accuracy", partial(classify, data))
    for method in ("ridge", "sml"):
        show(
            f"Tagging mosaics by {method}, F", partial(annotate, sets.mosaics(options.data), method)
        )
    for method in ("ward", "hem"):
        show(f"Clustering crops by {method}, adjusted Rand", partial(cluster, crops, method))
    show("Searching crops, right class first", partial(search, crops))
    show("Segmenting composites, Rand", partial(segment, sets.composites(options.data)))
    if options.peers:
        compare_with_peers(labelled, crops)


if __name__ == "__main__":
    main()
