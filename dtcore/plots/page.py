"""HTML that holds all its own pictures, and in which text cannot become markup."""

import html
import warnings
from base64 import b64encode
from collections.abc import Iterable, Sequence
from importlib.resources import files
from io import BytesIO

from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image

from dtcore.plots.text import printable
from dtcore.support.checks import Array

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Markup. Any other value that is put in an element is escaped."""


def element(name: str, /, *children: object, **attributes: object) -> Html:
    """`name` may end in a class, as in "div.row"."""
    name, _, kind = name.partition(".")
    attributes |= {"class": kind} if kind else {}
    opening = "".join([name, *(f' {key}="{_escaped(value)}"' for key, value in attributes.items())])
    closing = "" if name in ("img", "link", "meta") else f"</{name}>"
    return Html(f"<{opening}>{''.join(map(_escaped, children))}{closing}")


def _escaped(value: object) -> str:
    return value if isinstance(value, Html) else html.escape(printable(value))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    body = (element("tr", *(element("td", cell) for cell in row)) for row in rows)
    return element("table", element("tr", *(element("th", name) for name in header)), *body)


def movie(frames: Array, fps: float, description: str) -> Html:
    """8-bit frames as a looping WebP picture."""
    first, *rest = map(Image.fromarray, frames)
    quality = 85 if max(first.size) <= 48 else 55  # small ones are enlarged, faults and all
    options = {"duration": round(1000 / fps), "quality": quality, "method": 0}
    first.save(file := BytesIO(), "WEBP", save_all=True, append_images=rest, **options)
    return element("img", src=_address("webp", file), alt=description, title=description)


def drawing(figure: Figure, description: str) -> Html:
    """A figure as SVG. Its text is left to the browser, which has fonts for more scripts."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "0"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file := BytesIO(), format="svg", metadata={"Date": None})
    return element("img.chart", src=_address("svg+xml", file), alt=description)


def _address(kind: str, file: BytesIO) -> Html:
    return Html(f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}")


def document(title: str, *body: Html) -> str:
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("meta", **{"http-equiv": "Content-Security-Policy"}, content=_POLICY),
        element("link", rel="icon", href="data:,"),
        element("title", title),
        element("style", Html(files("dtcore.plots").joinpath("page.css").read_text("utf-8"))),
    )
    main = element("body", element("h1", title), *body)
    return f"<!doctype html>\n{element('html', head, main, lang='en')}\n"
