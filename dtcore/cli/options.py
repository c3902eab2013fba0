"""The options that commands share, each declared once."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import dtcore

_reading = partial(Option, rich_help_panel="Reading video", show_default=False)
_model = partial(Option, rich_help_panel="Patches and codebook", show_default=False)
_running = partial(Option, rich_help_panel="Running")


def numbers(metavar: str) -> dict[str, Any]:
    """Settings for an option of whole numbers: as many as `metavar` names, unless it ends in ..."""

    def parse(text: str) -> tuple[int, ...]:
        parts = re.split(r"\s*[,x]\s*", text.strip())
        miscounted = not metavar.endswith("...") and len(parts) != len(metavar.split(","))
        if miscounted or not all(map(str.isdecimal, parts)):
            raise BadParameter(f"expected whole numbers as {metavar}, not {text!r}")
        return tuple(map(int, parts))

    return {"parser": parse, "metavar": metavar}


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _not_zero(value: int) -> int:
    if value == 0:
        raise BadParameter("it cannot be 0")
    return value


Video = Annotated[Path, Argument(metavar="VIDEO", help="A video, a stack or a folder of frames.")]
Videos = Annotated[
    list[Path], Argument(metavar="VIDEO...", help="Videos, folders of them, or CSV files of them.")
]
Output = Annotated[
    Path, Option("--output", "-o", metavar="OUT", help="A video; .tif and .npy keep exact values.")
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a page of moving pictures.")
]
Jobs = Annotated[
    int,
    _running("--jobs", "-j", metavar="N", callback=_not_zero, help="Threads; -1 is every core."),
]
SkipBad = Annotated[
    bool, _running("--skip-bad", help="Name the clips that cannot be used, and go on without them.")
]
Seed = Annotated[int, _running(min=0, metavar="N", help="The same seed gives the same result.")]
Scheduler = Annotated[
    str | None, _running(metavar="ADDRESS", help="Spread the clips over this Dask cluster.")
]


@dataclass
class Reading:
    crop: Annotated[Any, _reading(**numbers("TOP,LEFT,H,W"), help="Keep this rectangle.")] = None
    size: Annotated[Any, _reading(**numbers("H,W"), help="Then scale to this size.")] = None
    start: Annotated[int | None, _reading(metavar="FRAME", help="The first frame.")] = None
    stop: Annotated[int | None, _reading(metavar="FRAME", help="Stop before this frame.")] = None
    fps: Annotated[
        float | None, _reading(metavar="RATE", help="Retime a file, or time an untimed one.")
    ] = None
    white: Annotated[float | None, _reading(metavar="VALUE", help="The value of white.")] = None
    channel: Annotated[
        str | None, _reading(metavar="N|NAME", help="A microscope's channel; info lists them.")
    ] = None
    series: Annotated[
        str | None, _reading(metavar="N|NAME", help="Its series, stage position or slice.")
    ] = None
    color: Annotated[bool | None, _reading("--color/--gray", help="Use colour, or not.")] = None

    def reader(
        self, base: "dtcore.VideoReader | None" = None, *, as_stored: bool = False
    ) -> "dtcore.VideoReader":
        """`base`, with the options that were given in place of its own.

        Without one, files are read in grey, or with `as_stored` in whatever they hold.
        """
        options = given(**vars(self))
        if "color" in options:
            options["gray"] = not options.pop("color")
        for name in ("channel", "series"):
            if options.get(name, "").isdecimal():
                options[name] = int(options[name])
        return replace(base or dtcore.VideoReader(gray=None if as_stored else True), **options)


@dataclass
class Patching:
    states: Annotated[
        int | None, _model(min=1, metavar="N", help="States of each texture; 7, or 5 to segment.")
    ] = None
    patch_size: Annotated[Any, _model(**numbers("T,H,W"), help="Frames, rows, columns.")] = None
    patch_step: Annotated[Any, _model(**numbers("T,H,W"), help="The step between patches.")] = None
    max_side: Annotated[
        int | None, _model(min=1, metavar="PIXELS", help="Shrink larger frames to this first.")
    ] = None

    def patch_options(self) -> dict[str, Any]:
        """Those arguments of `PatchExtractor` that were given."""
        return given(size=self.patch_size, step=self.patch_step, max_side=self.max_side)


@dataclass
class Features(Patching):
    min_motion: Annotated[
        float | None,
        _model(min=0, metavar="VARIANCE", help="Drop stiller patches (white is 1); 0 keeps all."),
    ] = None
    codewords: Annotated[
        int | None, _model(min=1, metavar="N", help="The codebook's size; up to 96 by default.")
    ] = None
    components: Annotated[
        int | None, _model(min=1, metavar="N", help="Textures for each clip; 4 by default.")
    ] = None

    def patch_options(self) -> dict[str, Any]:
        return super().patch_options() | given(min_motion=self.min_motion)


@dataclass
class Running:
    jobs: Jobs = -1
    seed: Seed = 0
    cache: Annotated[
        Path | None,
        _running(metavar="DIR", file_okay=False, help="Keep each clip's work here, for reruns."),
    ] = None
    skip_bad: SkipBad = False
    scheduler: Scheduler = None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of each argument that is a dataclass, as options of the command."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in declared.items() if is_dataclass(each.annotation)
    }
    flat = [
        part.replace(kind=part.KEYWORD_ONLY)
        for name, each in declared.items()
        for part in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [each]
        )
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run
