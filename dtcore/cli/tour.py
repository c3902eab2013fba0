"""What the demo does. It reads as a tour of the Python API."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import rand_score

import dtcore
from dtcore import plots
from dtcore.cli.printing import note
from dtcore.datasets import KINDS, make_composite, simulate

_CLIPS = {f"clips/{kind}/{i}.mp4": kind for kind in KINDS for i in range(1, 7)}
_NEW = {f"new/{kind}.mp4": kind for kind in KINDS}
_TAGS = {"water": "wet", "rain": "wet", "flame": "rising", "smoke": "rising"}
_SCENE = ("water", "flame", "smoke")
_FLAME_AT = 2.0, 5.0  # seconds
FILES = [*_CLIPS, *_NEW, "scene.mp4", "camera.mp4", "tags.csv", "model.dtm", "tagger.dtm"]
FILES += ["overview.png", "report.html"]
NEXT_STEPS = [
    "predict model.dtm new",
    "evaluate clips --report evaluation.html",
    "cluster clips --levels 4,2",
    "train tags.csv -o tags.dtm",
    "watch tagger.dtm camera.mp4 --label flame -o alarm.mp4",
    "segment scene.mp4 -k 3 -o regions.mp4",
    "synthesize new/flame.mp4 --frames 500 -o longer.mp4",
]


def run(folder: Path, jobs: int, seed: int) -> list[tuple[str, str]]:
    """Writes `FILES` into `folder`, and returns what was measured."""
    note(f"Simulating {', '.join(KINDS)}")
    scene, regions = folder / "scene.mp4", _simulate(folder, np.random.default_rng(seed))
    clips, labels = [folder / name for name in _CLIPS], list(_CLIPS.values())

    note("Training and testing, without colour")
    grey = dtcore.VideoReader(gray=True)  # the simulated colours would give the answers away
    classifier = dtcore.VideoClassifier(reader=grey, n_jobs=jobs, random_state=seed)
    classifier.fit(clips, labels)
    dtcore.save(classifier, folder / "model.dtm")
    guesses = classifier.predict([folder / name for name in _NEW])
    evaluation = dtcore.evaluate(classifier, clips, labels, folds=2, random_state=seed)

    note("Clustering, tagging, segmenting and watching")
    codebook = FrozenEstimator(classifier.features_)
    clustering = dtcore.VideoClustering((4, 2), features=codebook, random_state=seed).fit(clips)
    annotator = dtcore.VideoAnnotator(features=codebook).fit(clips, [[kind] for kind in labels])
    found = dtcore.segment(scene, len(_SCENE), n_jobs=jobs, random_state=seed)
    dtcore.save(annotator, folder / "tagger.dtm")
    events = [e for e in dtcore.watch(annotator, folder / "camera.mp4") if e.end is not None]
    flames = [f"from {e.start:.1f} to {e.end:.1f} s" for e in events if e.label == "flame"]

    note("Drawing")
    figure = Figure((11, 5.4), layout="constrained")
    rows = figure.add_gridspec(2)
    above, below = map(figure.add_subfigure, (rows[0], rows[1]))
    left, right = above.subplots(1, 2, width_ratios=(1.25, 1))
    plots.tree(clustering, clips, labels, ax=left).set_title("Clusters, found without labels")
    plots.codewords(classifier, clips, 4, n_columns=2, ax=right)
    right.set_title("Codewords, and where they match")
    held_out, mixed, divided, tagged = below.subplots(1, 4)
    plots.confusion(evaluation, ax=held_out).set_title("Held-out clips")
    mixed.imshow(dtcore.read_video(scene, gray=False)[0], interpolation="hanning")
    mixed.set(title="A mixed scene", xticks=[], yticks=[], frame_on=False)
    plots.segment_overlay(scene, found, ax=divided).set_title("Its regions")
    plots.tag_overlay(annotator, scene, ax=tagged).set_title("Its tags")
    figure.savefig(folder / "overview.png", dpi=90)
    results: list[Any] = [evaluation, clustering, *events]
    plots.write_report(folder / "report.html", results, clips, title="dtcore demo")

    return [
        ("Cross-validation", f"{evaluation.accuracy:.0%} of {len(clips)} clips classified rightly"),
        ("New clips", f"{np.sum(guesses == list(_NEW.values()))} of {len(_NEW)} right"),
        ("Clusters", f"Rand index {rand_score(labels, clustering.labels_):.2f}"),
        ("Regions", f"Rand index {rand_score(regions.ravel(), found.ravel()):.2f}"),
        (
            "Watching",
            f"a flame that burns from {_FLAME_AT[0]:g} to {_FLAME_AT[1]:g} s is seen "
            f"{' and '.join(flames) or 'nowhere'}",
        ),
    ]


def _simulate(folder: Path, rng: np.random.Generator) -> np.ndarray:
    """Writes the clips, their tags and two mixed scenes, and returns the first's true regions."""
    for name, kind in (_CLIPS | _NEW).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        dtcore.write_video(folder / name, simulate(kind, color=True, random_state=rng), fps=25)
    rows = "".join(f"{name},{kind};{_TAGS[kind]}\n" for name, kind in _CLIPS.items())
    (folder / "tags.csv").write_text(f"file,tags\n{rows}")
    scene, regions = make_composite(_SCENE, 40, (96, 96), color=True, random_state=rng)
    dtcore.write_video(folder / "scene.mp4", scene, fps=25)
    camera = simulate("water", 175, (96, 96), color=True, random_state=rng)
    first, last = (round(25 * time) for time in _FLAME_AT)
    flame = simulate("flame", last - first, (40, 40), color=True, random_state=rng)
    camera[first:last, 48:88, 48:88] = flame
    dtcore.write_video(folder / "camera.mp4", camera, fps=25)
    return regions
