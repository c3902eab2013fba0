"""A CSV file that lists clips: its header, its rows and the files that they name."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from dtcore.video.cells import plain_text, unguarded

TABLE_SUFFIXES = (".csv", ".tab", ".tsv", ".txt")

#: The other headings that each column may have, in the spelling of `heading`.
SYNONYMS = {
    "file": (
        *("filename", "filepath", "path", "files", "fname"),
        *(kind + end for kind in ("video", "clip") for end in ("", "s", "file", "name", "path")),
    ),
    "label": ("labels", "class", "classname", "classlabel", "category", "target", "cluster"),
    "tags": ("tag",),
    "fold": ("folds",),
    "group": ("groups", "groupid"),
}

_Row = tuple[int, list[str]]  # a line number, and the cells


def heading(cell: str) -> str:
    """One spelling for "File name", "file_name" and "filename"."""
    return re.sub(r"[ _-]", "", plain_text(cell).casefold())


@dataclass(frozen=True)
class Table:
    """`header` is in lower case, and each row has a cell for each of its columns."""

    path: Path
    header: list[str]
    rows: list[_Row]

    @classmethod
    def read(cls, path: Path) -> Self:
        header, below = _header_and_rows(path)
        rows = []
        for line, cells in below:
            if any(cells[len(header) :]):
                raise ValueError(
                    f"{path}, line {line} has more cells than the header; quote a cell with commas"
                )
            if _lowered(cells) != header:  # as it is in tables that were pasted together
                rows.append((line, [*map(unguarded, cells), *[""] * len(header)]))
        if not rows:
            raise ValueError(f"{path} lists no files")
        return cls(path, header, rows)

    def column(self, name: str) -> int | None:
        """The column with this very heading, in any case."""
        name = plain_text(name).casefold()
        if self.header.count(name) > 1:
            raise ValueError(f"{self.path} has more than one {name!r} column")
        return self.header.index(name) if name in self.header else None

    def columns_for(self, name: str) -> list[int]:
        """The column called `name`, or else those that have another of its headings."""
        if (exact := self.column(name)) is not None:
            return [exact]
        return [i for i, cell in enumerate(self.header) if heading(cell) in SYNONYMS[name]]

    def files(self) -> list[Path | None]:
        """Each row's file, which need not exist, or None for an empty cell.

        Of two columns such as "video" and "path", one often holds only names or numbers. The one
        that leads to more files is taken.
        """
        candidates = (
            [self._locate(cells[i]) if cells[i] else None for _, cells in self.rows]
            for i in self.columns_for("file")
        )
        return max(candidates, key=lambda files: len({f for f in files if f and f.exists()}))

    def _locate(self, name: str) -> Path:
        """macOS and Windows compose accented letters differently, and Windows has backslashes."""
        folder, forward = self.path.parent, name.replace("\\", "/")
        composed = (unicodedata.normalize(form, forward) for form in ("NFC", "NFD"))
        spellings = (folder / spelling for spelling in (forward, *composed, name))
        return next((file for file in spellings if file.exists()), folder / forward)


def _header_and_rows(path: Path) -> tuple[list[str], Iterator[_Row]]:
    """The row that is most like a header, which also settles the delimiter, and those below it."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error
    known = {*SYNONYMS, *(name for names in SYNONYMS.values() for name in names)}
    candidates = []
    for delimiter in ",;\t|":
        with suppress(ValueError):  # under the wrong delimiter, quotes need not pair up
            for line, cells in _rows(path, text, delimiter):
                names, certain = set(map(heading, cells)), "file" in _lowered(cells)
                if certain or not names.isdisjoint(SYNONYMS["file"]):
                    likeness = certain, len(names & known), len(cells), -line
                    candidates.append((likeness, delimiter, line, cells))
                if certain:
                    break
    if not candidates:
        raise ValueError(
            f"{path} has no header row with a 'file' column (or 'filename', 'path' or 'video')"
        )
    _, delimiter, line, cells = max(candidates, key=lambda candidate: candidate[0])
    return _lowered(cells), (row for row in _rows(path, text, delimiter) if row[0] > line)


def _lowered(cells: list[str]) -> list[str]:
    return [plain_text(cell).casefold() for cell in cells]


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
