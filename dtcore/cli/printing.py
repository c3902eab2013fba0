"""Results on standard output, as aligned text or as JSON."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import typer

from dtcore.plots.text import printable


def show_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2, allow_nan=False, default=_plain))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def show_table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """No cell is cut or wrapped, and none is read as markup."""
    from rich.cells import cell_len

    cells = [list(map(printable, row)) for row in ([header, *rows] if header else rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for i, row in enumerate(cells):
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        typer.secho("  ".join(padded).rstrip(), bold=True if header and not i else None)


def show_facts(facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show_json(facts)
    else:
        show_table(None, [(name.replace("_", " "), _said(fact)) for name, fact in facts.items()])


def _said(fact: Any) -> str:
    if isinstance(fact, dict):
        return " ".join(f"{name}={value}" for name, value in fact.items() if value is not None)
    if isinstance(fact, list):
        return ", ".join(map(_said, fact))
    return "-" if fact is None else f"{fact:g}" if isinstance(fact, float) else str(fact)


def note(message: str) -> None:
    """A remark that is no result, on standard error."""
    typer.echo(printable(message), err=True)
