"""Dividing one video into regions, and writing them in the form that the file's suffix names."""

from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import dtcore
from dtcore.cli.files import check_output, video_suffixes
from dtcore.cli.options import Jobs, Json, Patching, Reading, Seed, Video, given
from dtcore.cli.printing import show_json, show_table

_PICTURES, _ARRAYS = (".png", ".jpg", ".jpeg"), (".npy", ".tif", ".tiff")


def segment(
    video: Video,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A picture or a video gets an overlay; .npy and .tif get the exact labels.",
        ),
    ],
    *,
    segments: Annotated[
        int, Option("--segments", "-k", min=1, max=256, metavar="N", help="The number of regions.")
    ] = 2,
    mask: Annotated[
        bool, Option("--mask", help="Plain colours. In a .png, the pixel values are the labels.")
    ] = False,
    per_frame: Annotated[bool, Option("--per-frame", help="Let the regions move.")] = False,
    as_json: Json = False,
    reading: Reading,
    patching: Patching,
    jobs: Jobs = -1,
    seed: Seed = 0,
) -> None:
    """Divide a video into regions that move differently."""
    import numpy as np

    from dtcore.segmentation import PATCHES

    check_output(output, [video], [*([] if per_frame else _PICTURES), *video_suffixes()])
    reader = reading.reader()
    labels = dtcore.segment(
        video,
        segments,
        per_frame,
        patches=replace(PATCHES, **patching.patch_options()),
        reader=reader,
        n_jobs=jobs,
        random_state=seed,
        **given(n_states=patching.states),
    ).astype(np.uint8)
    if output.suffix.lower() in _ARRAYS:
        _write_labels(output, labels)
    else:
        _write_painted(output, labels, video, reader, mask)
    shares = [np.count_nonzero(labels == k) / labels.size for k in range(segments)]
    if as_json:
        show_json({"output": output, "shape": labels.shape, "shares": shares})
    else:
        show_table(["region", "share"], [(k, f"{share:.1%}") for k, share in enumerate(shares)])


def _write_labels(output: Path, labels: Any) -> None:
    import numpy as np
    import tifffile

    from dtcore.support.atomic import atomic_write

    with atomic_write(output) as draft, draft.open("wb") as file:
        if output.suffix.lower() == ".npy":
            np.save(file, labels)
        else:
            tifffile.imwrite(file, labels, photometric="minisblack")


def _write_painted(output: Path, labels: Any, video: Path, reader: Any, mask: bool) -> None:
    from PIL import Image

    from dtcore.plots.overlays import painted_frames
    from dtcore.plots.style import colors
    from dtcore.support.atomic import atomic_write
    from dtcore.video.scale import to_bytes
    from dtcore.video.source import open_video
    from dtcore.video.writer import write_source

    palette = to_bytes(colors(int(labels.max()) + 1), 0, 1)
    source = open_video(video, reader)
    with source.open(color=False) as stream:
        frames = painted_frames(stream, labels)
        if mask:
            each = repeat(labels) if labels.ndim == 2 else labels
            frames = (
                palette.take(regions, axis=0) for regions, _ in zip(each, stream, strict=False)
            )
        if output.suffix.lower() not in _PICTURES:
            write_source(output, open_video(frames), white=255, like=source)
            return
        indexed = mask and output.suffix.lower() == ".png"
        picture = Image.fromarray(labels if indexed else next(frames))
    if indexed:
        picture.putpalette(palette.tobytes())
    with atomic_write(output) as draft:
        picture.save(draft, quality=95)
