"""Which files are videos or frames, and in what order they go."""

import logging
import re
from pathlib import Path

# What tifffile would print about a broken file, our own error says once.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

TIFF_SUFFIXES = {".tif", ".tiff"}
_IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm", ".webp", *TIFF_SUFFIXES}
_VIDEO_SUFFIXES = {
    *(".3gp", ".apng", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".hevc", ".ivf", ".m2ts"),
    *(".m2v", ".m4v", ".mat", ".mjpeg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"),
    *(".npy", ".nut", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m", *TIFF_SUFFIXES),
}


def entries(folder: Path) -> list[Path]:
    """What a folder holds, less what is hidden, in natural order: 2.png before 10.png."""
    shown = (p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX", "@eaDir")))
    return sorted(shown, key=_natural_key)


def frame_files(folder: Path) -> list[Path]:
    return [p for p in entries(folder) if p.suffix.lower() in _IMAGE_SUFFIXES and not p.is_dir()]


def clips_in(folder: Path, _above: tuple[Path, ...] = ()) -> list[Path]:
    """Every clip at or below `folder`. Images make a clip only where there is no other video."""
    if folder.resolve() in _above:  # a link back up the tree
        return []
    frames = frame_files(folder)
    stills = set() if frames and _is_stack(frames[0]) else set(frames)
    clips = []
    for path in entries(folder):
        if path.is_dir():
            clips += clips_in(path, (*_above, folder.resolve()))
        elif path.suffix.lower() in _VIDEO_SUFFIXES and path not in stills:
            clips.append(path)
    # Arrays beside frames are notes on them, such as optical flow or ground truth.
    only_notes = all(p.parent == folder and p.suffix.lower() in (".mat", ".npy") for p in clips)
    return [folder] if len(stills) > max(1, len(clips)) and only_notes else clips


def _is_stack(path: Path) -> bool:
    """Whether an image file is a TIFF of several pages. An unreadable one counts, to be named."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return False
    import tifffile

    try:
        with tifffile.TiffFile(path) as tiff:
            return tiff.series[0].size > tiff.pages.first.size or len(tiff.series) > 1
    except Exception:
        return True


def _natural_key(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], path.name
