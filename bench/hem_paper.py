"""The HEM paper's experiments, by its own recipe: `python -m bench.hem_paper [--data FOLDER]`."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import dtcore
from bench import sets
from bench.memory import measured
from dtcore.features.encoder import Blocks
from dtcore.recognition.evaluation import precision_recall
from dtcore.recognition.folds import encode_tags
from dtcore.recognition.heads.head import Examples
from dtcore.recognition.heads.methods import METHODS

PATCHES = dtcore.PatchExtractor((20, 5, 5), (10, 3, 3), min_motion=0)
PAPER_METHODS = [name for name in METHODS if name != "ridge"]
SWEEPS = {
    "n_video_components": (1, 2, 4, 8),
    "n_tag_components": (2, 4, 8, 16),
    "n_states": (2, 5, 10, 15),
    "training share": (0.25, 0.5, 0.75, 1.0),
}


def paper_features(cache: str, **options: Any) -> dtcore.BagOfSystems:
    return dtcore.BagOfSystems(
        patches=PATCHES, counts="hard", cache=cache, random_state=0, **options
    )


def accuracies(data: sets.Labelled, bag: dtcore.BagOfSystems, methods: Any) -> np.ndarray:
    """Of each of the paper's classifiers, which share each fold's codebook."""
    right, rng = np.zeros(len(methods)), np.random.default_rng(0)
    for train, test in data.splits():
        X, new = np.sqrt(bag.fit_transform(train.clips)), np.sqrt(bag.transform(test.clips))
        classes, y = np.unique(train.y, return_inverse=True)
        for i, method in enumerate(methods):
            head = (
                METHODS[method]
                .train(Examples(X, Blocks(X.shape[1:], (1,)), y, np.arange(len(y)), rng))
                .head
            )
            right[i] += np.sum(classes[head.scores(new).argmax(axis=1)] == test.y)
    return 100 * right / len(data.y)


def tag_curves(data: sets.Labelled, cache: str, **options: Any) -> np.ndarray:
    """Mean precision, recall and F (columns) with 1, 2, ... tags for each clip (rows)."""
    share, per_tag = options.pop("training share", 1), options.pop("n_tag_components", 8)
    model = dtcore.VideoAnnotator("sml", paper_features(cache, **options), per_tag, random_state=0)
    vocabulary, wanted = encode_tags(data.y, len(data.y))
    ranks = np.full(wanted.shape, np.inf)
    for fold in np.unique(data.folds):
        drawn = np.random.default_rng(0).random(len(data.y)) < share
        model.fit(*data.take((data.folds != fold) & drawn)[:2])
        scores = model.predict_proba(data.take(data.folds == fold).clips)
        ranks[np.ix_(data.folds == fold, np.isin(vocabulary, model.tags_))] = (
            (-scores).argsort().argsort()
        )
    levels = (
        precision_recall(wanted, ranks <= k, wanted.mean(axis=0)) for k in range(len(vocabulary))
    )
    return np.array([[values.mean() for values in level.values()] for level in levels])


def learn(clips: list[np.ndarray], direct: bool) -> dtcore.Mixture:
    options: Any = {"floor": 1 / 12 / 255**2, "random_state": 0}
    if direct:
        return dtcore.fit_mixture(
            np.concatenate([PATCHES.extract(c) for c in clips]), 64, 10, noise="shared", **options
        ).mixture
    each = [
        dtcore.fit_mixture(PATCHES.extract(clip), 4, 10, noise="shared", **options).mixture
        for clip in clips
    ]
    return dtcore.reduce_mixture(dtcore.Mixture.pool(each), 64, **options).mixture


def hem_against_em(data: sets.Labelled) -> Iterator[str]:
    train, test = data.splits()[0]
    held_out = np.concatenate([PATCHES.extract(clip) for clip in test.clips])
    for name, direct in (("EM for each clip, then HEM", False), ("EM on the pooled patches", True)):
        mixture, seconds, peak = measured(partial(learn, train.clips, direct))
        score = mixture.log_likelihood(held_out).sum() / held_out.size
        yield f"{name:30} {seconds:6.1f} s {peak:6.0f} MB {score:8.4f} nats per held-out value"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--chart", type=Path, help="where to draw Figures 5, 7 and 11")
    options = parser.parse_args()
    labelled, mosaics = sets.classification(options.data), sets.mosaics(options.data)
    labelled.pop("scales", None)
    figure = Figure(figsize=(11, 6), layout="constrained")
    axes = iter(figure.subplots(2, 3).flat)

    def draw(title: str, label: str, x: Any, lines: dict[str, Any]) -> None:
        ax = next(axes)
        for name, y in lines.items():
            print(
                f"{title}, {name} by {label}:",
                *(f"{a}: {b:.3g}" for a, b in zip(x, y, strict=True)),
                sep="  ",
                flush=True,
            )
            ax.plot(x, y, "o-", label=name, markersize=4)
        ax.set(title=title, xlabel=label)
        ax.legend(frameon=False)

    with TemporaryDirectory() as cache:
        print(f"{'Table 4':18}", *(f"{method:>5}" for method in PAPER_METHODS))
        for name, data in labelled.items():
            for weighting in ("tf", "tfidf"):
                bag = paper_features(cache, n_codewords=64, weighting=weighting)
                row = accuracies(data, bag, PAPER_METHODS)
                print(f"{name:11} {weighting:6}", *(f"{score:5.1f}" for score in row), flush=True)

        curves = dict(zip(("precision", "recall", "F"), tag_curves(mosaics, cache).T, strict=True))
        draw("Figure 5: tagging mosaics", "tags given", 1 + np.arange(len(curves["F"])), curves)
        for letter, (option, values) in zip("abcd", SWEEPS.items(), strict=True):
            scores = [tag_curves(mosaics, cache, **{option: value})[1, 2] for value in values]
            draw(f"Figure 7{letter}", option, values, {"F with two tags": scores})
        sizes = (8, 16, 32, 64)
        bags = [paper_features(cache, n_codewords=size) for size in sizes]
        lines = {n: [accuracies(d, bag, ["sr1"])[0] for bag in bags] for n, d in labelled.items()}
        draw("Figure 11: accuracy of sr1 (%)", "codewords", sizes, lines)

    print(*hem_against_em(next(iter(labelled.values()))), sep="\n")
    if options.chart:
        figure.savefig(options.chart, dpi=90)


if __name__ == "__main__":
    main()
