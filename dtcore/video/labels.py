"""Finding the clips of a collection and their labels, from class folders or from a CSV file."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dtcore.video.backends.images import entries
from dtcore.video.discovery import clips_in

_Row = tuple[int, list[str]]  # a line number, and the cells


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


def read_collection(path: str | os.PathLike[str], label_column: str | None = None) -> Collection:
    """Read a folder with a subfolder for each class, or a CSV file.

    Parameters
    ----------
    path : str or path-like
        A CSV file has a `file` column, relative to the CSV file, and any of `label`, `tags`, `fold`
        and `group`.
    label_column : str, optional
        Another column to take the labels from.

    Returns
    -------
    Collection
    """
    path = _existing(path)
    if not path.is_dir():
        return _read_table(path, label_column)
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


def _read_class_folders(root: Path) -> Collection:
    files = [clip for clip in clips_in(root) if clip != root]
    if stray := [clip for clip in files if clip.parent == root and not clip.is_dir()]:
        problem = f"{stray[0].name} is in no class"
    elif not files:
        problem = "none of them holds a video"
    else:
        return Collection(files, [_text(clip.relative_to(root).parts[0]) for clip in files])
    tables = [p for p in entries(root) if p.suffix.lower() == ".csv"]
    hint = f"; to use the label file, pass {tables[0]}" if tables else ""
    raise ValueError(f"{root} must hold a subfolder for each class, but {problem}{hint}")


def _read_table(path: Path, label_column: str | None) -> Collection:
    header, rows = _header_and_rows(path)
    label = "label" if label_column is None else _heading(label_column)
    if label_column is not None and label not in header:
        raise ValueError(f"{path} has no column {label_column!r}; it has {', '.join(header)}")
    wanted = {"files": "file", "labels": label, "tags": "tags", "folds": "fold", "groups": "group"}
    columns = {field: header.index(name) for field, name in wanted.items() if name in header}
    if twice := [name for name in wanted.values() if header.count(name) > 1]:
        raise ValueError(f"{path} has more than one {twice[0]!r} column")

    seen: dict[Path, tuple[int, dict[str, Any]]] = {}
    for line, cells in rows:
        where = f"{path}, line {line}"
        if list(map(_heading, cells)) == header:  # tables that were pasted together
            continue
        if any(cells[len(header) :]):
            raise ValueError(f"{where} has more cells than the header; quote a cell with commas")
        cells += [""] * len(header)
        record: dict[str, Any] = {field: _text(cells[i]) for field, i in columns.items()}
        if empty := [field for field in record if not record[field] and field != "tags"]:
            raise ValueError(f"{where}: the {wanted[empty[0]]!r} cell is empty")
        if "tags" in record:
            tags = map(_text, re.split(r"[;,|\n]", cells[columns["tags"]]))
            record["tags"] = list(dict.fromkeys(filter(None, tags)))
        record["files"] = file = _locate(path.parent, cells[columns["files"]], where)
        first_line, first = seen.setdefault(file.resolve(), (line, record))
        if first | {"files": file} != record:
            raise ValueError(f"{where} lists {file.name} again, but differs from line {first_line}")
    if not seen:
        raise ValueError(f"{path} lists no files")
    return Collection(**{field: [r[field] for _, r in seen.values()] for field in columns})


def _locate(folder: Path, name: str, where: str) -> Path:
    """The file that a cell names. macOS and Windows compose accented letters differently."""
    name = name.replace("\\", "/")
    for spelling in (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)):
        if (folder / spelling).exists():
            return folder / spelling
    raise FileNotFoundError(f"{where}: there is no file or folder {folder / name}")


def _header_and_rows(path: Path) -> tuple[list[str], Iterator[_Row]]:
    """The first row with a `file` cell, which also settles the delimiter, and the rows below it."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error
    candidates = []
    for delimiter in ",;\t|":
        rows = _rows(path, text, delimiter)
        with suppress(ValueError):  # under the wrong delimiter, quotes need not pair up
            for _, cells in rows:
                if "file" in (header := list(map(_heading, cells))):
                    candidates.append((header, rows))
                    break
    if not candidates:
        raise ValueError(f"{path} has no header row with a 'file' column")
    return max(candidates, key=lambda candidate: len(candidate[0]))


def _rows(path: Path, text: str, delimiter: str) -> Iterator[_Row]:
    lines = io.StringIO(text + "\n\n").readlines()  # only an open quote takes in the last line
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if cells and reader.line_num == len(lines):
                raise csv.Error("a quote is never closed")
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}, line {line}: {error}") from error


def _text(cell: str) -> str:
    """One spelling for texts that look the same: composed accents, and single plain spaces."""
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _heading(cell: str) -> str:
    return _text(cell).casefold()
