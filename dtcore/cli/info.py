"""Describing a saved model or a video."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import dtcore
from dtcore.cli.options import Json, Reading, given
from dtcore.cli.printing import show_facts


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
    from dtcore.video.source import open_video

    with open_video(path, reading.reader(as_stored=True)).open(max_side=64) as stream:
        count = sum(1 for _ in stream)  # a header's count may be wrong
    return {
        "kind": "video",
        "frames": count,
        "height": stream.full_size[0],
        "width": stream.full_size[1],
        "color": len(stream.frame_shape) == 3,
        "fps": stream.fps,
        "seconds": stream.fps and count / stream.fps,
        "dtype": stream.dtype.name,
        "white": stream.white,
    }
