"""The command that removes noise and occlusions."""

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from dtcore.cli.files import check_output, video_suffixes
from dtcore.cli.options import Jobs, Output, Reading, Video, numbers
from dtcore.cli.printing import note
from dtcore.plots.text import counted

if TYPE_CHECKING:
    from dtcore.restoration.denoising import Findings

# From here on, a difference in the noise's level is worth a remark.
_NOTABLE_RATIO = 1.5


def restore(
    video: Video,
    output: Output,
    *,
    occlusions: Annotated[
        bool, Option("--occlusions", help="Remove what hides the texture, instead of noise.")
    ] = False,
    mask: Annotated[
        str | None,
        Option(
            "--mask",
            metavar="MASK",
            help="Remove this instead: a picture or a video that is white there, or TOP,LEFT,H,W.",
        ),
    ] = None,
    noise: Annotated[
        bool, Option("--noise", help="With --occlusions or --mask, remove noise too.")
    ] = False,
    sigma: Annotated[
        float | None,
        Option(
            min=0,
            metavar="VALUE",
            help="Remove white noise of this standard deviation; by default noise is measured.",
        ),
    ] = None,
    reading: Reading,
    jobs: Jobs = -1,
) -> None:
    """Remove noise or occlusions from a video."""
    from dtcore.restoration.denoising import Denoiser
    from dtcore.support.progress import with_progress
    from dtcore.support.resources import serial_blas
    from dtcore.video.source import open_video
    from dtcore.video.writer import write_source

    marked = None if mask is None else _marked(mask)
    check_output(output, [video, marked] if isinstance(marked, Path) else [video], video_suffixes())
    source = open_video(video, reading.reader(as_stored=True), n_jobs=jobs)
    filler = denoiser = None
    with serial_blas, ExitStack() as stack:
        stream = stack.enter_context(source.open())
        frames: Iterator[Any] = iter(stream)
        if occlusions or mask is not None:
            from dtcore.restoration.occlusions import filler_for

            filler = stack.enter_context(filler_for(source, marked, None, None))
            frames = (frame for frame, _ in filler.apply(frames))
        if noise or sigma is not None or not filler:
            denoiser = Denoiser(sigma, source.threads)
            frames = denoiser.apply(frames)
        frames = with_progress(frames, "Restoring", stream.n_frames, None)
        made = open_video(frames, n_jobs=jobs)
        left_out = write_source(output, made, like=source, n_frames=stream.n_frames)

    if filler and filler.share:
        note(f"Filled in {100 * filler.share:.2g}% of the pixels")
    elif filler:
        note("The mask marks nothing" if mask else "Found no occluder; --mask can mark one")
    for line in _report(denoiser.findings(), is_measured=sigma is None) if denoiser else []:
        note(line)
    for part in left_out:
        note(f"Left out {part}, which {output} cannot hold")
    note(f"Wrote {counted(stream.n_read, 'frame')} to {output}")


def _marked(text: str) -> Any:
    from dtcore.restoration.masks import Rectangle

    if re.fullmatch(r"[-\d\s,x]*", text) and not Path(text).is_file():
        return Rectangle(*numbers("TOP,LEFT,H,W")["parser"](text))
    return Path(text)


def _report(found: "Findings", is_measured: bool) -> list[str]:
    removed = f"{found.removed:.3g} (standard deviations, in pixel values)"
    if not is_measured:
        return [f"Removed noise of {removed}"]
    if not found.noise:
        return ["Found no noise"]
    traits = {
        "is coarse, as after compression or enlargement": found.fineness < 1 / _NOTABLE_RATIO,
        "grows with brightness": found.growth > _NOTABLE_RATIO,
        "is strongest in the dark": found.growth < 1 / _NOTABLE_RATIO,
    }
    lines = [f"Found noise of {found.noise:.3g} and removed {removed}"]
    lines += [f"The noise {trait}" for trait, holds in traits.items() if holds]
    if found.repeats >= 0.01:
        lines.append(f"{found.repeats:.0%} of the frames repeat the one before")
    return lines
