"""The table of tasks: which estimator does each, and what its model answers."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import dtcore
from dtcore.cli import answers
from dtcore.cli.options import Features, Reading, Running, given


class Job(NamedTuple):
    """One estimator's way of doing a task.

    `methods` maps each `--method` that picks it to the estimator's own name for that, or to None.
    Without them, the estimator lists its methods itself.
    """

    task: str
    estimator: str
    answer: Callable[..., list[answers.Record]]
    methods: dict[str, str | None] | None = None
    takes_top: bool = False
    states_option: str = "features__n_states"  # what `--states` sets


#: The first job of a task is its default.
JOBS = (
    Job("classify", "VideoClassifier", answers.label_and_confidence),
    Job(
        "classify",
        "AVDLClassifier",
        answers.label,
        {"avdl": "tiles", "src": "src"},
        False,
        "n_atoms",
    ),
    Job("classify", "MartinClassifier", answers.label, {"martin": None}, False, "n_states"),
    Job("tag", "VideoAnnotator", answers.tags, takes_top=True),
    Job("search", "VideoIndex", answers.nearest, {}, takes_top=True),
    Job("cluster", "VideoClustering", answers.clusters),
    Job("anomaly", "AnomalyDetector", answers.strangest_moment, {}),
)
JOB_OF_MODEL = {job.estimator: job for job in JOBS}


def new_estimator(
    task: str, method: str | None, reading: Reading, features: Features, running: Running
) -> Any:
    job, own_method = _choose(task, method and method.lower())
    model = getattr(dtcore, job.estimator)(**given(method=own_method))
    model.set_params(
        reader=reading.reader(as_stored=True), n_jobs=running.jobs, random_state=running.seed
    )
    model.set_params(
        on_error=on_error(running.skip_bad), **given(**{job.states_option: features.states})
    )
    if "features" not in model.get_params():
        choice = f"--method {method}" if method else f"--task {task}"
        unused = given(**vars(replace(features, states=None)), cache=running.cache)
        for name in (name for name in unused if name not in model.get_params()):
            raise ValueError(f"--{name.replace('_', '-')} does not apply to {choice}")
        return model.set_params(**given(max_side=features.max_side))
    sizes = {"n_codewords": features.codewords, "n_video_components": features.components}
    model.set_params(
        cache=running.cache, **{f"features__{k}": v for k, v in given(**sizes).items()}
    )
    if options := features.patch_options():
        own = model.set_params(features__cache=None).features  # the default, now explicit
        own.patches = replace(own.patches or own.default_patches(), **options)
    return model


def _choose(task: str, method: str | None) -> tuple[Job, str | None]:
    """The job that a `--method` picks, and the method to give its estimator."""
    jobs = [job for job in JOBS if job.task == task]
    if method is None:
        return jobs[0], None
    choices: dict[str, tuple[Job, str | None]] = {}
    for job in jobs:
        own = (
            {name: name for name in getattr(dtcore, job.estimator).methods}
            if job.methods is None
            else job.methods
        )
        choices |= {name: (job, own[name]) for name in own}
    if not choices:
        raise ValueError(f"--method does not apply to --task {task}")
    if method not in choices:
        raise ValueError(f"to {task}, --method must be one of {', '.join(choices)}, not {method!r}")
    return choices[method]


def on_error(skip_bad: bool) -> Any:
    return "skip" if skip_bad else "raise"


def load_model(path: Path, kinds: Collection[str], purpose: str) -> Any:
    """The model at `path`, whose class must be one of `kinds`."""
    model = dtcore.load(path)
    if (kind := type(model).__name__) not in kinds:
        raise ValueError(f"{path} holds a {kind}, but {purpose} needs a {' or '.join(kinds)}")
    return model


def read_with(model: Any, reading: Reading) -> Any:
    """`model`, with any reading options in place of its own."""
    spec = model.read_spec
    if reading.color not in (None, spec.color):
        raise ValueError(f"this model was trained with {'--color' if spec.color else '--gray'}")
    return model.set_params(reader=reading.reader(spec.reader)) if given(**vars(reading)) else model
