"""Finding the inputs of a command, and checking before any work that its outputs are safe."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

PAGES = (".html", ".htm")


def find_clips(paths: list[Path]) -> list[Path]:
    """The videos that `paths` are, hold or list. A missing one is kept, to be named as bad."""
    from dtcore.video.labels import find_videos, listed_files
    from dtcore.video.table import TABLE_SUFFIXES

    tables = {p for p in paths if p.suffix.lower() in TABLE_SUFFIXES and not p.is_dir()}
    listed = [each for p in paths for each in (listed_files(p) if p in tables else [p])]
    found: dict[Path, Path] = {}
    for path in listed:
        for clip in find_videos(path) if path.is_dir() or len(listed) == 1 else [path]:
            found.setdefault(clip.resolve(), clip)
    return list(found.values())


def index_names(clips: list[Path]) -> list[Path]:
    """An index keeps absolute paths, which mean the same from any folder."""
    return [clip.parent.resolve() / clip.name for clip in clips]


def video_suffixes() -> Collection[str]:
    from dtcore.video.writer import SUFFIXES

    return SUFFIXES


class _Rehearsal(Exception):
    """Abandons a write once it has shown that it can start."""


def check_output(path: Path, inputs: Iterable[Path], suffixes: Collection[str] = ()) -> None:
    """Refuses an output that is an input under any name, has another suffix, or is unwritable."""
    from dtcore.support.atomic import atomic_write

    if suffixes and path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: its suffix must be one of {', '.join(suffixes)}")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    for source in inputs:
        if clash := _clash(path, source):
            raise ValueError(f"cannot write {path}: it {clash}; choose another name")
    with suppress(_Rehearsal), atomic_write(path):
        raise _Rehearsal


def _clash(path: Path, source: Path) -> str | None:
    from dtcore.video.backends.images import frame_files

    if not source.is_dir():
        return f"is the input {source}" if _same(path, source) else None
    if _same(path.resolve().parent, source):
        return f"would be among the frames of the input {source}"
    if path.exists() and any(_same(path, frame) for frame in frame_files(source)):
        return f"is a frame of the input {source}"
    return None


def _same(path: Path, other: Path) -> bool:
    return path.exists() and other.exists() and path.samefile(other)


def check_results(
    model: Path | None, report: Path | None, paths: list[Path], clips: list[Path]
) -> None:
    """Checks where a model and a report will go. `paths` are as given, and `clips` found there."""
    from dtcore.storage import is_model

    inputs = [*(path for path in paths if not path.is_dir()), *clips]
    if report:
        check_output(report, inputs, PAGES)
    if model:
        check_output(model, inputs)
        if report and report.resolve() == model.resolve():
            raise ValueError(f"the model and the report cannot both be {model}")
        if model.exists() and model.stat().st_size and not is_model(model):  # as after -o *.mp4
            raise ValueError(f"cannot write {model}: it exists and is not a dtcore model")
