"""Writes the tables of api.md from the signatures and the docstrings: `make reference`."""

import inspect
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import dtcore
from dtcore import datasets, plots
from dtcore.storage import storable
from dtcore.video import labels

PAGE = Path(__file__).with_name("api.md")
MARK = "<!-- The rest is written by `make reference`, from the docstrings. -->\n"
SHARED_OPTIONS = ("reader", "cache", "n_jobs", "random_state", "progress", "on_error")

#: For each section, the folders of dtcore whose names it lists, and the guides to them.
SECTIONS = {
    "Sequences": (("lds", "sparse"), ("time-series", "maths")),
    "Video in and out": (("video", "datasets"), ("video", "labels")),
    "Collections of videos": (
        ("features", "recognition"),
        ("classification", "tagging", "evaluation", "clustering-and-search", "large-collections"),
    ),
    "A fixed camera": (("monitoring",), ("anomalies", "foreground")),
    "One video": (
        ("segmentation", "synthesis", "restoration"),
        ("segmentation", "synthesis", "avdl", "restoration"),
    ),
    "Storage and pictures": (("storage", "plots"), ("file-format", "pictures")),
}


def public_names() -> dict[str, Any]:
    """Every public function and class, by its name below `dtcore`."""
    names = {name: getattr(dtcore, name) for name in dtcore.__all__}
    names |= {f"plots.{name}": getattr(plots, name) for name in plots.__all__}
    for function in (datasets.simulate, datasets.make_clips, datasets.make_composite):
        names[f"datasets.{function.__name__}"] = function
    for each in (labels.read_collection, labels.find_videos, labels.Collection):
        names[f"video.labels.{each.__name__}"] = each
    names["storage.storable"] = storable
    return {name: value for name, value in names.items() if callable(value)}


def public_members(cls: Any) -> Iterator[tuple[str, Any]]:
    """The methods and properties that dtcore itself gives a class."""
    ours = [base for base in getattr(cls, "__mro__", ()) if base.__module__.startswith("dtcore")]
    for name in dict.fromkeys(name for base in ours for name in vars(base)):
        member = getattr(cls, name, None)
        is_ours = inspect.isroutine(member) and member.__module__.startswith("dtcore")
        if name[0] != "_" and (is_ours or isinstance(member, property | cached_property)):
            yield name, member


def parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


def call(name: str, value: Any) -> str:
    if not callable(value):
        return name
    shown = []
    for each in parameters(value):
        if each.kind == each.KEYWORD_ONLY and "*" not in shown:
            shown.append("*")
        default = repr(each.default)
        bare = str(each.replace(annotation=each.empty, default=each.empty))
        if each.default is each.empty or each.name in SHARED_OPTIONS:
            shown.append(bare)
        else:
            shown.append(f"{bare}={default if len(default) < 20 else '...'}")
    return f"{name}({', '.join(shown)})"


def row(name: str, value: Any) -> str:
    summary = (inspect.getdoc(value) or "").splitlines()[0].replace("|", r"\|")
    return f"| `{call(name, value)}` | {summary} |\n"


def page() -> str:
    text = PAGE.read_text().partition(MARK)[0] + MARK
    names = public_names()
    for title, (folders, guides) in SECTIONS.items():
        links = ", ".join(f"[{guide}.md]({guide}.md)" for guide in guides)
        text += f"\n## {title}\n\nSee {links}.\n\n| Name | Summary |\n|---|---|\n"
        for name, value in names.items():
            if value.__module__.split(".")[1] in folders:
                text += row(name, value)
                text += "".join(row(f" .{each}", member) for each, member in public_members(value))
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
