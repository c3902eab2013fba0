"""Applying a saved model to new clips."""

from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dtcore.cli import answers
from dtcore.cli.files import find_clips
from dtcore.cli.options import Jobs, Json, Reading, Scheduler, SkipBad, Videos, given
from dtcore.cli.printing import show_json, show_table
from dtcore.cli.scheduler import connected
from dtcore.cli.spreadsheet import Csv, check_one_format, show_csv
from dtcore.cli.tasks import JOB_OF_MODEL, load_model, on_error, read_with


def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="From train or cluster.")],
    videos: Videos,
    *,
    every: Annotated[
        float | None, Option(metavar="SECONDS", help="Classify each stretch of this length.")
    ] = None,
    top: Annotated[
        int | None,
        Option("--top", "-k", min=1, metavar="N", help="Tags (3) or nearest clips (5) to give."),
    ] = None,
    as_json: Json = False,
    as_csv: Csv = False,
    reading: Reading,
    jobs: Jobs = -1,
    skip_bad: SkipBad = False,
    scheduler: Scheduler = None,
) -> None:
    """Give each clip its class, tags, nearest clips, cluster or peak anomaly, as the model does.

    Clips are read as they were in training, except for the options that are given here.
    """
    from dtcore.features.batch import ClipBatch, RunOptions

    check_one_format(as_json, as_csv)
    wanted = (JOB_OF_MODEL, "predict") if every is None else (["VideoClassifier"], "--every")
    model = read_with(load_model(model_file, *wanted), reading)
    job = JOB_OF_MODEL[type(model).__name__]
    if top and not job.takes_top:
        raise ValueError(
            f"--top needs a model that tags or searches, and {model_file} does neither"
        )
    if every is not None and not 0 < every < float("inf"):
        raise ValueError(f"--every must be a positive number of seconds, not {every}")
    answer = partial(
        job.answer if every is None else answers.timeline, **given(every=every, top=top)
    )

    # One bar shows the clips, or the work on the only one.
    clips = find_clips(videos)
    outer, inner = (None, False) if len(clips) > 1 else (False, None)
    batch = ClipBatch(clips, RunOptions(n_jobs=jobs, progress=outer, on_error=on_error(skip_bad)))
    with connected(scheduler):
        results = batch.map(partial(_ask, answer, model.set_params(progress=inner)), "Clips")

    records = [{"file": clips[i]} | record for i, each in results.items() for record in each]
    if records and as_json:
        show_json(records)
    elif records and as_csv:
        show_csv(records)
    elif records:
        columns = [name for name in records[0] if name != "probabilities"]
        show_table(columns, ([_cell(name, record[name]) for name in columns] for record in records))
    batch.check(need_one=True)  # last, so that a bad clip costs none of the other answers


def _ask(answer: Callable[..., list[answers.Record]], model: Any, source: Any) -> Any:
    return answer(copy(model).set_params(n_jobs=source.threads), source.content)


def _cell(name: str, value: Any) -> str:
    if value is None:
        return "(still)" if name == "label" else "-"
    if name == "match" and Path(str(value)).is_relative_to(Path.cwd()):
        return str(Path(value).relative_to(Path.cwd()))
    if isinstance(value, list):
        return ", ".join(_cell(name, each) for each in value)
    formats = {"confidence": ".1%", "distance": ".3f", "score": ".2f", "start": ".10g"}
    return format(value, formats.get(name, ""))
