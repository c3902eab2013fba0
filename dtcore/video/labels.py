"""Finding the clips of a collection and their labels, from class folders or from a CSV file."""

import os
import re
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dtcore.video.backends.images import entries
from dtcore.video.cells import plain_text, split_tags
from dtcore.video.discovery import clips_in
from dtcore.video.table import TABLE_SUFFIXES, Table

_GAPS = {
    "nan",
    "<na>",
    "#n/a",
    "#ref!",
    "#value!",
    "#name?",
}  # as pandas and spreadsheets spell them


@dataclass(frozen=True)
class Collection:
    """Clips, and what is known of each. Every value is text; a column that is absent is None.

    Parameters
    ----------
    files : list of Path
        The clips.
    labels, folds, groups : list of str, optional
        Each clip's class, its fold for cross-validation, and the recording that it comes from.
    tags : list of lists of str, optional
        Each clip's tags.
    """

    files: list[Path]
    labels: list[str] | None = None
    tags: list[list[str]] | None = None
    folds: list[str] | None = None
    groups: list[str] | None = None

    def __len__(self) -> int:
        return len(self.files)


def read_collection(
    path: str | os.PathLike[str], label_column: str | None = None, *, missing_ok: bool = False
) -> Collection:
    """Read a folder with a subfolder for each class, or a CSV file.

    Parameters
    ----------
    path : str or path-like
        A CSV file has a `file` column, relative to the CSV file, and any of `label`, `tags`, `fold`
        and `group`. Headings such as `filename`, `path`, `video` and `class` are understood too.
    label_column : str, optional
        Another column to take the labels from.
    missing_ok : bool, default=False
        Whether to keep the rows of files that do not exist, for an estimator to skip.

    Returns
    -------
    Collection
    """
    path = _existing(path)
    if not path.is_dir():
        table = Table.read(path)
        return _collect(table, _columns(table, label_column), missing_ok)
    if label_column is not None:
        raise ValueError(f"a label column needs a CSV file, but {path} is a folder")
    return _read_class_folders(path)


def find_videos(paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    """List the given files, and the clips anywhere below the given folders, each once.

    Parameters
    ----------
    paths : str, path-like, or a list of those
        Files and folders.

    Returns
    -------
    list of Path
    """
    found: dict[Path, Path] = {}
    for path in map(_existing, [paths] if isinstance(paths, str | os.PathLike) else paths):
        clips = clips_in(path) if path.is_dir() else [path]
        if not clips:
            raise ValueError(f"{path} holds no videos and no folders of frames")
        for clip in clips:
            found.setdefault(clip.resolve(), clip)
    return list(found.values())


def _existing(path: str | os.PathLike[str]) -> Path:
    if not Path(path).exists():
        raise FileNotFoundError(f"there is no file or folder {os.fspath(path)}")
    return Path(path)


def listed_files(path: Path) -> list[Path]:
    """The files in a CSV file, whatever its other cells hold. Some of them may be missing."""
    return _collect(Table.read(path), {}, missing_ok=True).files


def _read_class_folders(root: Path) -> Collection:
    files = [clip for clip in clips_in(root, by_class=True) if clip != root]
    if stray := [clip for clip in files if clip.parent == root and not clip.is_dir()]:
        problem = f"{stray[0].name} is in no class"
    elif not files:
        problem = "none of them holds a video"
    else:
        return Collection(files, [plain_text(clip.relative_to(root).parts[0]) for clip in files])
    tables = [p for p in entries(root) if p.suffix.lower() in set(TABLE_SUFFIXES) - {".txt"}]
    hint = f"; to use the label file, pass {tables[0]}" if tables else ""
    raise ValueError(f"{root} must hold a subfolder for each class, but {problem}{hint}")


def _columns(table: Table, label_column: str | None) -> dict[str, int]:
    """The column of each field of a `Collection` that the table has, besides the files."""
    names = {"labels": "label", "tags": "tags", "folds": "fold", "groups": "group"}
    found = {  # a column that nobody filled in counts as absent
        field: [i for i in table.columns_for(name) if any(cells[i] for _, cells in table.rows)]
        for field, name in names.items()
    }
    if label_column is not None:
        if (chosen := table.column(label_column)) is None:
            headings = ", ".join(table.header)
            raise ValueError(f"{table.path} has no column {label_column!r}; it has {headings}")
        found["labels"] = [chosen]
    elif found["tags"] and "label" not in table.header:
        found["labels"] = []  # beside tags, a column such as "category" is only a remark
    for field, columns in found.items():
        if len(columns) > 1:
            rivals = " or ".join(repr(table.header[i]) for i in columns)
            raise ValueError(f"{table.path}: rename {rivals} to {names[field]!r}, to choose one")
    return {field: columns[0] for field, columns in found.items() if columns}


def _collect(table: Table, columns: dict[str, int], missing_ok: bool) -> Collection:
    """Each file once, with its cells. One error names every line that is at fault."""
    seen: dict[Path, tuple[int, Path, dict[str, Any]]] = {}
    faults, missing = [], []
    for (line, cells), file in zip(table.rows, table.files(), strict=True):
        record: dict[str, Any] = {field: plain_text(cells[i]) for field, i in columns.items()}
        for field, value in record.items():
            name = table.header[columns[field]]
            if not value and field != "tags":
                faults.append(f"line {line}: the {name!r} cell is empty")
            elif value.casefold() in _GAPS:
                warnings.warn(
                    f"{table.path}, line {line}: the {name!r} cell {value!r} looks like a missing "
                    "value, but is taken as text",
                    stacklevel=3,
                )
        for field in record.keys() & {"folds", "groups"}:  # 2, 2.0 and a full-width 2 are one
            name = unicodedata.normalize("NFKC", record[field])
            record[field] = re.sub(r"^(\d+)\.0+$", r"\1", name)
        if "tags" in record:
            record["tags"] = split_tags(cells[columns["tags"]])
        if file is None:
            faults.append(f"line {line}: the 'file' cell is empty")
            continue
        if not file.exists():
            missing.append(f"line {line}: there is no file or folder {file}")
        first_line, _, first = seen.setdefault(file.resolve(), (line, file, record))
        if first != record:
            faults.append(
                f"line {line} lists {file.name} again, but differs from line {first_line}"
            )
    if len(missing) == len(table.rows):
        missing = [f"{missing[0]}, and no other file is there; paths start at the table's folder"]
    elif missing_ok:
        missing = []
    if faults or missing:
        kind = ValueError if faults else FileNotFoundError
        raise kind(f"{table.path}, {'; '.join(faults + missing)}")
    fields = {field: [record[field] for _, _, record in seen.values()] for field in columns}
    return Collection([file for _, file, _ in seen.values()], **fields)
