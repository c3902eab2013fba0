"""Labels and tags as the cells of a spreadsheet, in both directions."""

import ast
import json
import re
import unicodedata
from contextlib import suppress

# What a spreadsheet would run. Apostrophes may come first, so that guarding can be undone exactly.
_FORMULA = re.compile(r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_SEPARATOR = re.compile(r"[;,|\n]")
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_LIST = re.compile(rf"c?[\[({{](?:[\s,]|{_QUOTED}|np\.str_\({_QUOTED}\))*[\])}}]|set\(\)")
_BARE_LIST = re.compile(r"[\[{]([^\[\]{}]*)[\]}]")


def guarded(text: str) -> str:
    """`text` behind an apostrophe, if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def plain_text(cell: str) -> str:
    """One spelling for texts that look the same: composed accents, and single plain spaces."""
    return " ".join(unicodedata.normalize("NFC", cell).replace("\0", " ").split())


def split_tags(cell: str) -> list[str]:
    """The tags between separators, or those of a list as pandas, NumPy, R or JSON writes it."""
    if _LIST.fullmatch(cell):
        tags = [_unquoted(each) for each in re.findall(_QUOTED, cell)]
    else:
        bare = _BARE_LIST.fullmatch(cell)
        tags = _SEPARATOR.split(bare[1] if bare else cell)
    return list(dict.fromkeys(filter(None, map(plain_text, tags))))


def join_tags(tags: list[str]) -> str:
    """A cell from which `split_tags` gives these tags back."""
    cell = "|".join(tags)  # some spreadsheets would start a new cell at a semicolon
    return cell if split_tags(cell) == tags else json.dumps(tags, ensure_ascii=False)


def _unquoted(literal: str) -> str:
    with suppress(ValueError):
        return json.loads(literal)
    with suppress(SyntaxError, ValueError):
        return ast.literal_eval(literal)
    return literal[1:-1]
