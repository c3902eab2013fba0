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


def _video_facts(path: Path, reading: Reading) -> dict[str, Any]:
    from dtcore.video.source import AS_STORED, open_video

    reader = reading.reader(AS_STORED)
    source, count = open_video(path, reader), 0
    for frame in open_video(path, reader, gray=True, max_side=64):  # a header's count may be wrong
        count, dtype = count + 1, frame.dtype.name
    return {
        "kind": "video",
        "frames": count,
        "height": source.frame_shape[0],
        "width": source.frame_shape[1],
        "color": len(source.frame_shape) == 3,
        "fps": source.fps,
        "seconds": source.fps and count / source.fps,
        "dtype": dtype,
        "white": source.white,
    }


def model_facts(model: Any) -> dict[str, Any]:
    """Whichever of the facts below this kind of model has."""
    from dtcore.recognition.intake import intake_of, reader_of

    def find(*paths: str) -> Any:
        for path in paths:
            value = model
            for name in path.split("."):
                value = getattr(value, name, None)
            if value is not None:
                return value.tolist() if name in ("classes_", "tags_") else value
        return None

    def count(*paths: str) -> int | None:
        return None if (items := find(*paths)) is None else len(items)

    levels, textures = find("hierarchy_.mixtures", "mixtures"), find("texture_", "mixture") or model
    stack = find("features_.codebook_.stack", "codebook_.stack") or getattr(textures, "stack", None)
    intake, reader = intake_of(model), reader_of(model)
    return given(
        kind=type(model).__name__,
        method=find("method"),
        classes=find("classes_"),
        tags=find("tags_"),
        indexed=count("ids_"),
        levels=levels and [len(mixture) for mixture in levels],
        codewords=count("features_.codebook_", "codebook_"),
        components=count("mixture", "weights"),
        atoms=count("dictionary_"),
        frames=count("frames_"),
        states=stack and stack.n,
        channels=stack and stack.m,
        converged=find("converged"),
        fps=intake.fps if intake else find("fps_"),
        color=intake and intake.color,
        patches=intake and vars(intake.patches),
        reader=reader and vars(reader),
    )
