"""The command that makes more of a video."""

from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import islice
from math import ceil, prod
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import dtcore
from dtcore.cli.files import check_output, video_suffixes
from dtcore.cli.options import Jobs, Output, Reading, Seed, given
from dtcore.cli.printing import note
from dtcore.cli.tasks import load_model
from dtcore.plots.text import counted

_USUAL_FRAMES = 250
_HELD_BYTES, _LEAST_HELD = 1_900_000_000, 50  # of the source: 10 s of 1080p at 30 a second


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
    frames: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The frames to make: 250, or for a loop what fits best."),
    ] = None,
    loop: Annotated[bool, Option("--loop", help="End so that it starts again seamlessly.")] = False,
    run_frames: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="How long each run lasts; by default the texture's memory."
        ),
    ] = None,
    method: Annotated[
        Method | None, Option(help="A linear system (the default), or sparse codes.")
    ] = None,
    sampler: Annotated[
        Sampler, Option(help="Join runs of the source, or play the model alone.")
    ] = Sampler.splice,
    states: Annotated[
        int | None, Option(min=1, metavar="N", help="The system's states, or AVDL's atoms.")
    ] = None,
    reading: Reading,
    jobs: Jobs = -1,
    seed: Seed = 0,
) -> None:
    """Make more of a video, at any length or as a loop."""
    from dtcore.storage import is_model
    from dtcore.support.progress import with_progress
    from dtcore.video.source import open_video
    from dtcore.video.writer import write_source

    check_output(output, [video], video_suffixes())
    if run_frames and sampler != Sampler.splice:
        raise ValueError("--run-frames needs --sampler splice")
    if loop and sampler == Sampler.threshold:
        raise ValueError("--sampler threshold decays to a still frame, so it cannot --loop")
    if is_model(video):
        for name in given(method=method, states=states, **vars(reading)):
            raise ValueError(f"--{name} does not apply to {video}, which is already a model")
        model = load_model(video, ("VideoTexture", "AVDL"), "synthesize")
    elif method == Method.avdl:
        model = _fitted(dtcore.AVDL(states, n_jobs=jobs), video, reading)
    elif sampler == Sampler.threshold:
        raise ValueError("--sampler threshold needs --method avdl")
    else:
        model = _fitted(dtcore.VideoTexture(states, random_state=seed, n_jobs=jobs), video, reading)

    count = frames or (model.loop_frames_ if loop else _USUAL_FRAMES)
    play = partial(model.iter_loop, count) if loop else model.iter_frames
    stream = islice(play(seed, sampler=sampler.value, run_frames=run_frames), count)
    made = with_progress(stream, "Writing", count, None)
    source, white = open_video(made, n_jobs=jobs), _white_for(output, model)
    for part in write_source(output, source, model.fps_, white, like=model.look_, n_frames=count):
        note(f"Left out {part}, which {output} cannot hold")
    note(f"Wrote {'a loop of ' * loop}{counted(count, 'frame')} to {output}")


def _fitted(model: Any, video: Path, reading: Reading) -> Any:
    """A model holds its frames, so unless it is told where to stop, it takes only so many."""
    from dtcore.video.source import open_video

    reader = reading.reader(as_stored=True)
    if reader.stop is not None:
        return model.set_params(reader=reader).fit(video)
    with open_video(video, replace(reader, fps=None), n_jobs=1).open() as stream:
        most = max(_HELD_BYTES // (prod(stream.frame_shape) * stream.dtype.itemsize), _LEAST_HELD)
        speed = stream.fps / reader.fps if stream.fps and reader.fps else 1
    stop = reader.start + ceil(most * speed)
    model.set_params(reader=replace(reader, stop=stop)).fit(video)
    if len(model.frames_) >= most:
        size = f"{model.frames_.nbytes / 1e9:.1f} GB"
        note(f"Learned from the frames before {stop:,}, which take {size}; --stop changes that")
    return model


def _white_for(output: Path, model: Any) -> float:
    """The source decides the white level, so that it and what is made from it look alike."""
    from dtcore.video.scale import visible_white
    from dtcore.video.writer import MOVIE_SUFFIXES

    if (model.reader and model.reader.white) or output.suffix.lower() not in MOVIE_SUFFIXES:
        return model.white_
    return visible_white(model.frames_, model.frames_.dtype, model.white_)
