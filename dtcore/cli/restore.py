"""The command that removes noise and occlusions."""

from typing import Annotated

from typer import Option

import dtcore
from dtcore.cli.files import check_output, video_suffixes
from dtcore.cli.options import Jobs, Output, Reading, Video
from dtcore.cli.printing import note


def restore(
    video: Video,
    output: Output,
    *,
    occlusions: Annotated[
        bool, Option("--occlusions", help="Remove what hides the texture, instead of noise.")
    ] = False,
    sigma: Annotated[
        float | None,
        Option(
            min=0,
            metavar="VALUE",
            help="The noise's standard deviation in pixel values; by default estimated. "
            "With --occlusions, both are removed.",
        ),
    ] = None,
    reading: Reading,
    jobs: Jobs = -1,
) -> None:
    """Remove noise or occlusions from a video."""
    from dtcore.video.source import open_video
    from dtcore.video.writer import write_source

    check_output(output, [video], video_suffixes())
    source = open_video(video, reading.reader(as_stored=True), n_jobs=jobs)
    clip = source.read()
    frames = clip.frames
    if occlusions:
        frames, hidden = dtcore.remove_occlusions(frames, n_jobs=jobs)
        note(f"Filled in {hidden.mean():.2%} of the pixels")
    if sigma is not None or not occlusions:
        frames = dtcore.denoise(frames, sigma, n_jobs=jobs)
    made = open_video(frames, n_jobs=jobs)
    for part in write_source(output, made, like=source, n_frames=len(frames)):
        note(f"Left out {part}, which {output} cannot hold")
    note(f"Wrote {output}")
