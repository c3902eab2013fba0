"""Applying a saved model to new clips."""

from collections.abc import Callable
from copy import copy
from functools import partial
from math import isnan
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dtcore.cli.files import find_clips
from dtcore.cli.models import load_estimator, read_with
from dtcore.cli.options import Jobs, Json, Reading, Scheduler, Videos, given
from dtcore.cli.printing import show_json, show_table
from dtcore.cli.scheduler import connected

Record = dict[str, Any]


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
    reading: Reading,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Give each clip its class, tags, nearest clips or cluster, by the kind of model.

    Clips are read as they were in training, except for the options that are given here.
    """
    from dtcore.recognition.workers import or_fault, raise_faults, run_each
    from dtcore.video.source import open_video

    answer: Any
    if every is not None:
        model, answer = load_estimator(model_file, ("VideoClassifier",), "--every"), _timeline
    else:
        model = load_estimator(model_file, tuple(_ANSWERS), "predict")
        answer = _ANSWERS[type(model).__name__]
    if top and answer not in (_tags, _nearest):
        raise ValueError(
            f"--top needs a model that tags or searches, and {model_file} does neither"
        )
    clips, model = find_clips(videos), read_with(model, reading, jobs)
    alone, sources = len(clips) == 1, [open_video(clip.absolute()) for clip in clips]
    ask = partial(_apply, partial(answer, **given(every=every, top=top)), model, alone)
    with connected(scheduler):
        results = dict(
            run_each(partial(or_fault, ask), sources, "Clips", jobs, False if alone else None)
        )

    # A clip that cannot be read costs none of the other answers.
    faults = {i: each for i, each in results.items() if not isinstance(each, list)}
    answered = ((clips[i], each) for i, each in sorted(results.items()) if isinstance(each, list))
    records = [{"file": clip} | record for clip, each in answered for record in each]
    if records and as_json:
        show_json(records)
    elif records:
        columns = [name for name in records[0] if name != "probabilities"]
        show_table(columns, ([_cell(name, record[name]) for name in columns] for record in records))
    raise_faults(faults)


def _apply(ask: Callable[..., Any], model: Any, alone: bool, source: Any, threads: int) -> Any:
    return ask(
        copy(model).set_params(n_jobs=threads, progress=None if alone else False), source.path
    )


def _cell(name: str, value: Any) -> str:
    if value is None:
        return "(still)" if name == "label" else "-"
    if name == "match" and Path(str(value)).is_relative_to(Path.cwd()):
        return str(Path(value).relative_to(Path.cwd()))
    if isinstance(value, list):
        return ", ".join(_cell(name, each) for each in value)
    return format(value, {"confidence": ".1%", "distance": ".3f", "start": ".10g"}.get(name, ""))


def _verdict(classes: Any, probabilities: Any) -> Record:
    if isnan(probabilities[0]):
        return dict.fromkeys(("label", "confidence", "probabilities"))
    shares = dict(zip(classes.tolist(), probabilities.tolist(), strict=True))
    best = max(shares, key=shares.__getitem__)
    return {"label": best, "confidence": shares[best], "probabilities": shares}


def _class(model: Any, clip: Path) -> list[Record]:
    if not hasattr(model, "predict_proba"):
        return [{"label": model.predict([clip]).tolist()[0]}]
    return [_verdict(model.classes_, model.predict_proba([clip])[0])]


def _timeline(model: Any, clip: Path, every: float) -> list[Record]:
    stretches = zip(*model.predict_timeline(clip, every), strict=True)
    return [{"start": round(start, 9)} | _verdict(model.classes_, row) for start, row in stretches]


def _tags(model: Any, clip: Path, top: int = 3) -> list[Record]:
    shares = _verdict(model.tags_, model.predict_proba([clip])[0])["probabilities"]
    best = sorted(shares, key=shares.get, reverse=True)[:top]
    return [{"tags": best, "confidence": [shares[tag] for tag in best], "probabilities": shares}]


def _nearest(model: Any, clip: Path, top: int = 5) -> list[Record]:
    (names,), (distances,) = (part.tolist() for part in model.search([clip], top))
    return [
        {"rank": rank, "match": name, "distance": distance}
        for rank, (name, distance) in enumerate(zip(names, distances, strict=True), 1)
    ]


def _cluster(model: Any, clip: Path) -> list[Record]:
    path = model.predict([clip]).tolist()
    for parents in model.hierarchy_.parents:
        path.append(int(parents[path[-1]]))
    return [{"clusters": path}]


_ANSWERS: dict[str, Any] = {
    "VideoClassifier": _class,
    "AVDLClassifier": _class,
    "MartinClassifier": _class,
    "VideoAnnotator": _tags,
    "VideoIndex": _nearest,
    "VideoClustering": _cluster,
}
