"""Watching a recording or a camera, and printing each event as it happens."""

import json
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, echo

import dtcore
from dtcore.cli.files import PAGES, check_output, video_suffixes
from dtcore.cli.options import Jobs, Reading, Report, given, numbers
from dtcore.cli.tasks import load_model, read_with
from dtcore.plots.text import printable

if TYPE_CHECKING:
    from dtcore.monitoring.watching import Update, Watcher

_MODELS = ("VideoAnnotator", "VideoClassifier", "AnomalyDetector")


def watch(
    model_file: Annotated[
        Path, Argument(metavar="MODEL", help="A tagger, classifier or detector.")
    ],
    source: Annotated[
        str,
        Argument(
            metavar="SOURCE",
            help="A video, a FIFO, - for standard input, or an rtsp:// or http(s):// URL.",
        ),
    ],
    *,
    labels: Annotated[
        list[str] | None,
        Option("--label", metavar="NAME", help="Report only this tag or class; may be repeated."),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="SCORE", help="In place of the model's own.")
    ] = None,
    hold: Annotated[
        float | None,
        Option(metavar="SECONDS", help="How long a score must stay up, or down; 0.4 by default."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a line of JSON for each event.")] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="Write the video with boxes and a heat map."),
    ] = None,
    report: Report = None,
    fps: Annotated[
        float | None, Option(metavar="RATE", help="The source's true rate, if it states none.")
    ] = None,
    crop: Annotated[
        Any, Option(**numbers("TOP,LEFT,H,W"), help="Watch only this rectangle.")
    ] = None,
    jobs: Jobs = -1,
) -> None:
    """Say when and where something happens, in a recording or on a live camera.

    Ctrl-C ends the open events and finishes the files.
    """
    from dtcore.monitoring.watching import Watcher

    inputs = [model_file, Path("/dev/stdin" if source == "-" else source)]
    for path, suffixes in ((output, video_suffixes()), (report, PAGES)):
        if path:
            check_output(path, inputs, suffixes)
    model = read_with(load_model(model_file, _MODELS, "watch"), Reading(crop=crop))
    known = {str(k): k for k in chain(getattr(model, "tags_", ()), getattr(model, "classes_", ()))}
    wanted = [known.get(name, name) for name in labels] if labels else None
    watcher = Watcher(
        model.set_params(n_jobs=jobs), source, fps, wanted, threshold, **given(hold=hold)
    )
    ended: list[dtcore.Event] = []
    failures: list[Exception] = []

    def updates() -> Iterator["Update"]:
        try:
            for update in watcher.updates():
                for event in update.events:
                    echo(_as_json(event) if as_json else _as_text(event))
                    if report and event.end is not None:
                        ended.append(event)
                yield update
        except (OSError, ValueError) as error:  # raised below, so that hours of video are not lost
            failures.append(error)

    with _stopping_on_signals(watcher):
        if output:
            _write_overlay(output, watcher, updates())
        else:
            for _ in updates():
                pass
        if report and (ended or not failures):
            dtcore.plots.write_report(report, ended, title=f"Events in {watcher.source.name}")
    if failures:
        raise failures[0]
    if watcher.stopped:
        raise KeyboardInterrupt


def _as_text(event: "dtcore.Event") -> str:
    label, box = printable(event.label), ",".join(map(str, event.box or ()))
    if event.end is None:
        what = f"{event.start:8.1f} s  {label} begins"
    else:
        what = f"{event.end:8.1f} s  {label} ends after {event.end - event.start:.1f} s"
    return f"{what}  score {event.score:.2f}" + (f"  box {box}" if box else "")


def _as_json(event: "dtcore.Event") -> str:
    return json.dumps(asdict(event), allow_nan=False)


def _write_overlay(output: Path, watcher: "Watcher", updates: Iterator["Update"]) -> None:
    from dtcore.plots.alarms import AlarmPainter

    painter = AlarmPainter(watcher)
    frames = painter.frames(updates)
    if (first := next(frames, None)) is not None:
        dtcore.write_video(output, chain([first], frames), painter.fps, white=255)


@contextmanager
def _stopping_on_signals(watcher: "Watcher") -> Iterator[None]:
    """The first Ctrl-C or SIGTERM ends the source in good order, and a second the program."""

    def stop(*_: object) -> None:
        if watcher.stopped:
            raise KeyboardInterrupt
        watcher.stopped = True

    before = {each: signal.signal(each, stop) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def without_secrets(message: str, arguments: Sequence[str]) -> str:
    """A URL that was given in the wrong place is quoted as text or as a path. This hides both."""
    from dtcore.video.addresses import public_name, scheme_of

    for url in filter(scheme_of, arguments):
        for form in (repr(url)[1:-1], url, str(Path(url))):
            message = message.replace(form, public_name(url))
    return message
