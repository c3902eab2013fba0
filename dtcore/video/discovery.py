"""Finding the clips below a folder."""

import mimetypes
import re
import warnings
from itertools import islice
from pathlib import Path

from dtcore.video.backends.formats import BACKENDS, TIFF_SUFFIXES
from dtcore.video.backends.images import entries, frame_files
from dtcore.video.backends.tiff import is_stack
from dtcore.video.source import open_video

# Cameras' small previews, backups and unfinished downloads, which repeat a clip beside them.
_DOUBLES = (".bak", ".crdownload", ".lrf", ".lrv", ".part", ".thm", ".tmp")
_STILLS = re.compile(r"_*((thumb(nail)?|preview|poster|screenshot)s?|stills|covers)", re.IGNORECASE)


def clips_in(root: Path, *, by_class: bool = False) -> list[Path]:
    """Every clip at or below `root`. A folder of stills is named in a warning, and left out.

    `by_class` says that each subfolder is a class. One that gives no clip is then named too.
    """
    found = _walk(root, ())
    videos = {name for clip in found if not clip.is_dir() for name in (clip.stem, clip.name)}
    stills = {c for c in found if c.is_dir() and _are_stills(c, root, videos, by_class)}
    clips = [clip for clip in found if clip not in stills]
    for folder in sorted(stills):
        warnings.warn(
            f"leaving out {folder}: its pictures look like stills, not the frames of one clip; "
            "if they are a clip, list the folder in a label file",
            stacklevel=3,
        )
    if by_class and clips:
        used = {root / clip.relative_to(root).parts[0] for clip in found if clip != root}
        for path in entries(root):
            if path not in used and not path.is_file():
                warnings.warn(f"{path} is no class: {_why_empty(path)}", stacklevel=3)
    return clips


def _walk(folder: Path, above: tuple[Path, ...]) -> list[Path]:
    """Images make a clip only where there is no other video."""
    if folder.resolve() in above:  # a link back up the tree
        return []
    frames = frame_files(folder)
    stacks = frames and frames[0].suffix.lower() in TIFF_SUFFIXES and is_stack(frames[0])
    pictures = set() if stacks else set(frames)
    others = [path for path in entries(folder) if path not in pictures]
    videos = _videos_among([path for path in others if not path.is_dir()])
    clips = []
    for path in others:
        if path.is_dir():
            clips += _walk(path, (*above, folder.resolve()))
        elif path in videos:
            clips.append(path)
    # Arrays beside frames are notes on them, such as optical flow or ground truth.
    only_notes = all(p.parent == folder and p.suffix.lower() in (".mat", ".npy") for p in clips)
    return [folder] if len(pictures) > max(1, len(clips)) and only_notes else clips


def _videos_among(files: list[Path]) -> set[Path]:
    """Those that play, or have the suffix of a video, so that a broken one is named later."""
    suffixes, videos = set(BACKENDS), set()
    for file in files:
        if file.suffix.lower() not in suffixes and _plays(file):
            videos.add(file)
            if file.suffix[1:].isalnum():
                suffixes.add(file.suffix.lower())
    return videos | {file for file in files if file.suffix.lower() in suffixes}


def _plays(file: Path) -> bool:
    kind = mimetypes.guess_type(file.name)[0] or ""
    if file.suffix.lower() in _DOUBLES or kind.startswith("text/") or kind.endswith("json"):
        return False
    try:
        with open_video(file, n_jobs=1).open(max_side=16) as stream:
            return len(list(islice(stream, 2))) == 2
    except (OSError, ValueError):
        return False


def _are_stills(folder: Path, root: Path, videos: set[str], by_class: bool) -> bool:
    """Whether a folder's pictures are thumbnails or the like, given the names of the videos."""
    parts = folder.relative_to(root).parts
    if any(map(_STILLS.fullmatch, parts)):
        return True
    if not videos:
        return False
    names = [frame.stem for frame in frame_files(folder)]
    named_for_videos = all(name in videos and not name.isdecimal() for name in names)
    unnumbered = len({re.sub(r"\d+", "", name) for name in names}) > len(names) / 2
    return named_for_videos or unnumbered or (by_class and len(parts) == 1)


def _why_empty(folder: Path) -> str:
    if not folder.is_dir():
        return "it is a link that leads nowhere"
    example = next((path for path in sorted(folder.rglob("[!.]*")) if path.is_file()), None)
    if example is None:
        return "it is empty"
    return f"none of its files, such as {example.name}, is a video that can be read"
