"""The commands that learn from a collection of clips."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

from typer import Argument, Option

import dtcore
from dtcore.cli.files import check_results, find_clips, index_names
from dtcore.cli.info import model_facts
from dtcore.cli.options import (
    Features,
    Jobs,
    Json,
    Reading,
    Report,
    Running,
    Scheduler,
    SkipBad,
    Videos,
    given,
    numbers,
)
from dtcore.cli.printing import note, show_facts, show_json, show_table
from dtcore.cli.scheduler import connected
from dtcore.cli.scores import show_evaluation
from dtcore.cli.spreadsheet import Csv, check_one_format, show_csv
from dtcore.cli.tasks import load_model, new_estimator, on_error, read_with

Data = Annotated[
    Path,
    Argument(
        metavar="DATA",
        help="A folder with a subfolder for each class, or a CSV file with the columns file, "
        "label or tags, and optionally fold or group.",
    ),
]
Output = Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")]


class Task(StrEnum):
    classify = "classify"
    tag = "tag"
    search = "search"
    anomaly = "anomaly"


@dataclass
class Goal:
    task: Annotated[
        Task | None, Option(help="By default classify, or tag if there are only tags.")
    ] = None
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="To classify: ridge (the default); the HEM paper's sr1, sr3, cs1, cs3, csk, ecs, "
            "int, bck, nb; or the AVDL paper's avdl, src, martin. To tag: ridge or sml.",
        ),
    ] = None
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="The CSV column that holds the labels.")
    ] = None


def train(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="DATA...",
            help="A folder with a subfolder for each class, or a CSV file of labels or tags. For "
            "--task anomaly, any videos of one scene as it normally is.",
        ),
    ],
    output: Output,
    *,
    goal: Goal,
    report: Report = None,
    as_json: Json = False,
    reading: Reading,
    features: Features,
    running: Running,
) -> None:
    """Learn to classify, tag or search clips, or what is normal in a scene, and save the model."""
    data, targets = paths[0], dict[str, Any]()
    if goal.task == Task.anomaly:
        task, clips = Task.anomaly, find_clips(paths)
        if unused := given(report=report, color=reading.color or None, states=features.states):
            raise ValueError(f"--{next(iter(unused))} does not apply to --task anomaly")
    elif len(paths) > 1:
        raise ValueError("train takes one folder or CSV file, except with --task anomaly")
    elif goal.task == Task.search:
        task, clips = Task.search, index_names(find_clips(paths))
    else:
        task, collection, y = _labelled(data, goal, running.skip_bad)
        clips = collection.files
        targets = {"tags" if task == Task.tag else "y": y, "groups": collection.groups}
    model = new_estimator(task, goal.method, reading, features, running)
    if report and (goal.method or "").lower() in ("avdl", "src", "martin", "sml"):
        raise ValueError(f"--report shows the codebook, and --method {goal.method} has none")
    check_results(output, report, paths, clips)
    with connected(running.scheduler):
        model.fit(clips, **targets)
    dtcore.save(model, output)
    used = [clip for i, clip in enumerate(clips) if i not in model.skipped_]
    show_facts({"model": output, "clips": len(used)} | model_facts(model), as_json)
    _write_report(report, model, used, model, f"Codebook of {data.resolve().name}")


def evaluate(
    data: Data,
    *,
    goal: Goal,
    folds: Annotated[
        int | None, Option(min=2, metavar="N", help="By default the CSV's own folds, or else 5.")
    ] = None,
    tags: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Tags to give each clip; by default their mean number."),
    ] = None,
    report: Report = None,
    as_json: Json = False,
    as_csv: Csv = False,
    reading: Reading,
    features: Features,
    running: Running,
) -> None:
    """Measure by cross-validation how well clips are classified or tagged."""
    check_one_format(as_json, as_csv)
    if goal.task in (Task.search, Task.anomaly):
        raise ValueError("evaluate takes --task classify or --task tag")
    task, collection, y = _labelled(data, goal, running.skip_bad)
    clips, model = collection.files, new_estimator(task, goal.method, reading, features, running)
    check_results(None, report, [data], clips)
    with connected(running.scheduler):
        split = folds or collection.folds, collection.groups
        result = dtcore.evaluate(model, clips, y, *split, n_tags=tags, random_state=running.seed)
    show_evaluation(result, collection, as_json, as_csv)
    _write_report(report, result, clips, model, f"Evaluation of {data.resolve().name}")


def _labelled(data: Path, goal: Goal, skip_bad: bool) -> tuple[Task, Any, Any]:
    """The task, the collection, and what is to be learned of each clip."""
    from dtcore.video.labels import read_collection

    collection = read_collection(data, goal.label_column, missing_ok=skip_bad)
    labels, tags = collection.labels, None if goal.label_column else collection.tags
    task = goal.task or (Task.tag if tags and not labels else Task.classify)
    y: Any = (tags or [[label] for label in labels or []]) if task == Task.tag else labels
    if not y:
        raise ValueError(
            f"{data} has no 'label' column with values; name the one to use with --label-column"
        )
    _note_lookalikes(chain.from_iterable(y) if task == Task.tag else y, "labels")
    _note_lookalikes(collection.groups or [], "groups")
    return task, collection, y


def _note_lookalikes(names: Iterable[str], what: str) -> None:
    seen: dict[str, str] = {}
    for name in dict.fromkeys(names):
        other = seen.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            note(f"{other!r} and {name!r} look alike, but are taken as different {what}")


def cluster(
    videos: Videos,
    *,
    levels: Annotated[
        Any,
        Option(
            **numbers("N,N,..."),
            help="Falling numbers of clusters. By default those of 12,6,3 that the clips allow.",
        ),
    ] = None,
    method: Annotated[
        str | None, Option(metavar="NAME", help="ward (the default), or the paper's hem.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="MODEL", help="Save the model, for predict.")
    ] = None,
    report: Report = None,
    as_json: Json = False,
    as_csv: Csv = False,
    reading: Reading,
    features: Features,
    running: Running,
) -> None:
    """Sort unlabelled clips into a tree of clusters."""
    check_one_format(as_json, as_csv)
    clips, model = find_clips(videos), new_estimator("cluster", method, reading, features, running)
    if len(clips) < 2:
        raise ValueError(f"clustering needs at least two clips, but there is only {clips[0]}")
    check_results(output, report, videos, clips)
    with connected(running.scheduler):
        model.set_params(levels=levels).fit(clips)
    if output:
        dtcore.save(model, output)
    levels = model.describe()["levels"]
    every = zip(clips, model.hierarchy_.labels.T.tolist(), strict=True)
    paths = [(clip, path) for clip, path in every if path[0] >= 0]  # less those that were skipped
    records = [{"file": clip, "clusters": path} for clip, path in paths]
    if as_json:
        show_json({"levels": levels, "clips": records})
    elif as_csv:
        show_csv(records)
    else:
        rows = [(f, *path) for f, path in sorted(paths, key=lambda each: each[1][::-1])]
        show_table(["file", *(f"of {K}" for K in levels)], rows)
    _write_report(report, model, clips, model, f"{len(paths):,} clips by their motion")


def add(
    index: Annotated[Path, Argument(metavar="INDEX", help="A model from train --task search.")],
    videos: Videos,
    output: Output,
    *,
    as_json: Json = False,
    reading: Reading,
    jobs: Jobs = -1,
    skip_bad: SkipBad = False,
    scheduler: Scheduler = None,
) -> None:
    """Add clips to a search index, without training again."""
    model, clips = load_model(index, ("VideoIndex",), "add"), index_names(find_clips(videos))
    check_results(output, None, [index, *videos], clips)
    before, reader = len(model.ids_), model.reader
    with connected(scheduler):
        read_with(model, reading).set_params(n_jobs=jobs, on_error=on_error(skip_bad)).add(clips)
    dtcore.save(model.set_params(reader=reader), output)
    added = len(model.ids_) - before
    facts = {
        "added": added,
        "updated": len(clips) - len(model.skipped_) - added,
        "indexed": len(model.ids_),
    }
    show_facts({"model": output} | facts, as_json)


def _write_report(
    path: Path | None, result: Any, clips: list[Path], model: Any, title: str
) -> None:
    if path:
        dtcore.plots.write_report(path, result, clips, reader=model.reader, title=title)
        note(f"Wrote {path}")
