"""From options to an estimator, and from a file to a model that is ready to use."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Any

import dtcore
from dtcore.cli.options import Features, Reading, Running, given


class Task(StrEnum):
    classify = "classify"
    tag = "tag"
    search = "search"


def new_estimator(
    task: str, method: str | None, reading: Reading, features: Features, running: Running
) -> Any:
    """`task` is a `Task`, or "cluster"."""
    from dtcore.support.resources import thread_count

    thread_count(running.jobs)
    model = _bare_estimator(task, method and method.lower())
    known = model.get_params(deep=False)
    wanted: dict[str, Any] = {"reader": reading.reader(known["reader"]), "cache": running.cache}
    wanted |= {"n_jobs": running.jobs, "random_state": running.seed}
    if "features" in known:
        wanted["features"] = features.bag_of_systems()
    else:
        unused = given(**vars(features), cache=running.cache)
        wanted["max_side"] = unused.pop("max_side", None)
        wanted["n_states" if "n_states" in known else "n_atoms"] = unused.pop("states", None)
        for name in unused:
            raise ValueError(f"--{name.replace('_', '-')} does not apply to --method {method}")
    return model.set_params(**{k: v for k, v in given(**wanted).items() if k in known})


def _bare_estimator(task: str, method: str | None) -> Any:
    from dtcore.recognition import annotator, classifier, clustering
    from dtcore.support.checks import check_choice

    if task == Task.search:
        if method:
            raise ValueError("--method does not apply to --task search")
        return dtcore.VideoIndex()
    kinds: dict[str, tuple[Any, Sequence[str]]] = {
        "classify": (dtcore.VideoClassifier, (*classifier.METHODS, "avdl", "src", "martin")),
        "tag": (dtcore.VideoAnnotator, annotator.METHODS),
        "cluster": (dtcore.VideoClustering, clustering.METHODS),
    }
    kind, methods = kinds[task]
    check_choice(method or methods[0], f"to {task}, --method", methods)
    if method in ("avdl", "src"):
        return dtcore.AVDLClassifier(method="src") if method == "src" else dtcore.AVDLClassifier()
    return dtcore.MartinClassifier() if method == "martin" else kind(**given(method=method))


def load_estimator(path: Path, kinds: tuple[str, ...], purpose: str) -> Any:
    """The model at `path`, whose class must be one of `kinds`."""
    model = dtcore.load(path)
    if (kind := type(model).__name__) not in kinds:
        raise ValueError(f"{path} holds a {kind}, but {purpose} needs a {' or '.join(kinds)}")
    return model


def read_with(model: Any, reading: Reading, jobs: int) -> Any:
    """`model`, with any reading options in place of its own, and without its training cache."""
    from dtcore.recognition.intake import intake_of, reader_of

    if (intake := intake_of(model)) and reading.color not in (None, intake.color):
        raise ValueError(f"this model was trained with {'--color' if intake.color else '--gray'}")
    if given(**vars(reading)):
        model.set_params(reader=reading.reader(reader_of(model)))
    caches = [name for name in ("cache", "features__cache") if name in model.get_params()]
    return model.set_params(n_jobs=jobs, progress=None, **dict.fromkeys(caches))


def index_names(clips: list[Path]) -> list[Path]:
    """An index keeps absolute paths, which mean the same from any folder."""
    return [clip.parent.resolve() / clip.name for clip in clips]
