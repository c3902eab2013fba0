"""Describing a saved model or a video."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import dtcore
from dtcore.cli.options import Json, Reading, given
from dtcore.cli.printing import show_facts

_PLURALS = {"channel": "channels", "series": "series"}


def info(
    path: Annotated[Path, Argument(metavar="MODEL_OR_VIDEO", help="The file to describe.")],
    *,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Describe a saved model, or a video as it would be read."""
    from dtcore.storage import is_model

    facts = model_facts(dtcore.load(path)) if is_model(path) else _video_facts(path, reading)
    show_facts({"file": path} | facts, as_json)


def model_facts(model: Any) -> dict[str, Any]:
    facts = model.describe() if hasattr(model, "describe") else {}  # a user's own class may not
    return given(kind=type(model).__name__, **facts)


def _video_facts(path: Path, reading: Reading) -> dict[str, Any]:
    from dtcore.video.backends.selection import numbered
    from dtcore.video.source import open_video

    reader = reading.reader(as_stored=True)
    choices = open_video(path, reader).choices()
    # Where no choice was made, the first is described.
    firsts: dict[str, Any] = {option: 0 for option in choices if getattr(reader, option) is None}
    with open_video(path, replace(reader, **firsts)).open() as stream:
        count = sum(1 for _ in stream.times())  # a header's count may be wrong
    fps = stream.mean_fps
    listed = {_PLURALS[option]: numbered(names) for option, names in choices.items()}
    return {
        "kind": "video",
        "frames": count,
        "height": stream.full_size[0],
        "width": stream.full_size[1],
        "color": len(stream.frame_shape) == 3,
        "fps": fps,
        "seconds": fps and count / fps,
        "dtype": stream.dtype.name,
        "white": stream.white,
    } | listed
