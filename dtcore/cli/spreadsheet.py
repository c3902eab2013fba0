"""Results as CSV, which a spreadsheet opens safely and dtcore reads again as a label file."""

import csv
import io
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from dtcore.cli.answers import Record
from dtcore.plots.text import printable

Csv = Annotated[bool, typer.Option("--csv", help="Print a row for each clip as CSV.")]


def check_one_format(as_json: bool, as_csv: bool) -> None:
    if as_json and as_csv:
        raise ValueError("choose either --json or --csv")


def show_csv(records: list[Record]) -> None:
    """Prints in UTF-8, whatever the locale, since label files are read so."""
    rows = list(map(_columns, records))
    header = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows([_cell(row.get(name)) for name in header] for row in rows)
    typer.echo(text.getvalue().encode(errors="backslashreplace"), nl=False)


def _columns(record: Record) -> Record:
    """A record with a column for each probability and for each level of clusters."""
    row = dict(record)
    if "tags" in row:
        row.pop("confidence", None)  # the probabilities hold each tag's
    for level, cluster in enumerate(row.pop("clusters", []), 1):
        row["cluster" if level == 1 else f"cluster_level_{level}"] = cluster
    chances = row.pop("probabilities", None) or {}
    return row | {f"p({name})": chance for name, chance in chances.items()}


def _cell(value: Any) -> str | float:
    from dtcore.video.cells import guarded, join_tags

    if hasattr(value, "item"):  # one of NumPy's scalars
        value = value.item()
    if isinstance(value, int | float):
        return value
    if isinstance(value, Path):
        value = value.absolute()  # the table may be saved in any folder
    elif isinstance(value, list):
        value = join_tags(list(map(str, value)))
    text = "" if value is None else str(value)
    return guarded(printable(text) if sys.stdout.isatty() else text)
