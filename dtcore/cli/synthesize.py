"""The command that makes more of a video."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dtcore
from dtcore.cli.files import check_output, video_suffixes
from dtcore.cli.options import Jobs, Output, Reading, Seed, given
from dtcore.cli.printing import note
from dtcore.cli.tasks import load_model
from dtcore.plots.text import counted


class Method(StrEnum):
    lds = "lds"
    avdl = "avdl"


class Sampler(StrEnum):
    splice = "splice"
    gaussian = "gaussian"
    threshold = "threshold"


def synthesize(
    video: Annotated[
        Path, Argument(metavar="VIDEO", help="A video, or a saved VideoTexture or AVDL.")
    ],
    output: Output,
    *,
    frames: Annotated[int, Option(min=1, metavar="N", help="The number of frames to make.")] = 250,
    method: Annotated[
        Method | None, Option(help="A linear system (the default), or sparse codes.")
    ] = None,
    sampler: Annotated[
        Sampler, Option(help="Join short runs of the source, or play the model alone.")
    ] = Sampler.splice,
    states: Annotated[
        int | None, Option(min=1, metavar="N", help="The system's states, or AVDL's atoms.")
    ] = None,
    reading: Reading,
    jobs: Jobs = -1,
    seed: Seed = 0,
) -> None:
    """Make more of a video, at any length."""
    from dtcore.storage import is_model
    from dtcore.support.progress import progress_bar

    check_output(output, [video], video_suffixes())
    options: dict[str, Any] = {"reader": reading.reader(as_stored=True), "n_jobs": jobs}
    if is_model(video):
        for name in given(method=method, states=states, **vars(reading)):
            raise ValueError(f"--{name} does not apply to {video}, which is already a model")
        model = load_model(video, ("VideoTexture", "AVDL"), "synthesize")
    elif method == Method.avdl:
        model = dtcore.AVDL(states, **options).fit(video)
    elif sampler == Sampler.threshold:
        raise ValueError("--sampler threshold needs --method avdl")
    else:
        model = dtcore.VideoTexture(states, random_state=seed, **options).fit(video)

    def made() -> Iterator[Any]:
        with progress_bar("Frames", frames, None) as advance:
            for frame in islice(model.iter_frames(seed, sampler=sampler.value), frames):
                yield frame
                advance()

    white = _white_for(output, dtcore.Video(model.frames_, white=model.white_), reading)
    dtcore.write_video(output, made(), model.fps_, white=white)
    note(f"Wrote {counted(frames, 'frame')} to {output}")


def _white_for(output: Path, clip: "dtcore.Video", reading: Reading) -> float:
    """The white level for what is made from `clip`. The source decides it, so both look alike."""
    from dtcore.video.scale import visible_white
    from dtcore.video.writer import MOVIE_SUFFIXES

    if reading.white or output.suffix.lower() not in MOVIE_SUFFIXES:
        return clip.white
    return visible_white(clip.frames, clip.dtype, clip.white)
