"""Finding the clips below a folder."""

from pathlib import Path

from dtcore.video.backends.formats import BACKENDS, TIFF_SUFFIXES
from dtcore.video.backends.images import entries, frame_files
from dtcore.video.backends.tiff import is_stack


def clips_in(folder: Path, _above: tuple[Path, ...] = ()) -> list[Path]:
    """Every clip at or below `folder`. Images make a clip only where there is no other video."""
    if folder.resolve() in _above:  # a link back up the tree
        return []
    frames = frame_files(folder)
    stacks = frames and frames[0].suffix.lower() in TIFF_SUFFIXES and is_stack(frames[0])
    stills = set() if stacks else set(frames)
    clips = []
    for path in entries(folder):
        if path.is_dir():
            clips += clips_in(path, (*_above, folder.resolve()))
        elif path.suffix.lower() in BACKENDS and path not in stills:
            clips.append(path)
    # Arrays beside frames are notes on them, such as optical flow or ground truth.
    only_notes = all(p.parent == folder and p.suffix.lower() in (".mat", ".npy") for p in clips)
    return [folder] if len(stills) > max(1, len(clips)) and only_notes else clips
