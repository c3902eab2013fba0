"""The command that writes a mask for each frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import dtcore
from dtcore.cli.files import check_output, video_suffixes
from dtcore.cli.options import Jobs, Reading, Video, given
from dtcore.cli.printing import note
from dtcore.plots.text import counted

_USUAL_HISTORY, _USUAL_FPS = 1000, 30


def foreground(
    video: Video,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="MASKS",
            help="A video, white on objects; .npy, .tif, .mkv and .avi keep it exactly.",
        ),
    ],
    *,
    history: Annotated[
        int | None,
        Option(min=2, metavar="N", help="Frames to remember; 1000, or 33 s if that is more."),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="VALUE", help="Lower finds fainter objects; 4 by default, and below 12."),
    ] = None,
    max_side: Annotated[
        int | None,
        Option(
            min=1, metavar="PIXELS", help="Work on frames of at most this size; 320 by default."
        ),
    ] = None,
    reading: Reading,
    jobs: Jobs = -1,
) -> None:
    """Mark what passes a fixed camera, over water, foliage or any other background."""
    import numpy as np

    from dtcore.support.progress import with_progress
    from dtcore.video.source import open_video

    check_output(output, [video], video_suffixes())
    suffix, shares = output.suffix.lower(), 0.0
    with open_video(video, reading.reader(as_stored=True), n_jobs=jobs).open() as stream:
        history = history or round(_USUAL_HISTORY * max((stream.fps or 0) / _USUAL_FPS, 1))
        options = given(threshold=threshold, max_side=max_side)
        subtractor = dtcore.BackgroundSubtractor(history, **options, n_jobs=jobs)

        def masks() -> Iterator[Any]:
            nonlocal shares
            for frame in with_progress(stream, "Frames", stream.n_frames, None):
                mask = subtractor.apply(frame)
                shares += np.count_nonzero(mask) / mask.size
                yield mask if suffix == ".npy" else mask * np.uint8(255)

        dtcore.write_video(output, masks(), stream.fps, lossless=suffix in (".mkv", ".avi"))
    count = stream.n_read
    note(f"Wrote {counted(count, 'mask')} to {output}; {shares / count:.2%} is foreground")
