"""Telling from their names that the frames in a folder are of several channels or positions."""

import re
from collections import defaultdict
from pathlib import Path

from dtcore.video.backends.selection import Option, Selection

# As in scan_Ch2_0001, C1-cells0001, exp_w1GFP_s3_t12, t001xy02c1 and img_channel000_position001.
_FIELDS: dict[Option, re.Pattern[str]] = {
    "series": re.compile(
        r"(?<![a-z])(position|pos|series|scene|site|stage|tile|well|fov|xy|slice|plane|z)[ _-]?\d+"
        r"|(?<![a-z\d])[sp]\d+",
        re.IGNORECASE,
    ),
    "channel": re.compile(
        r"(?<![a-z])((channel|chan|ch)[ _-]?\d+|c\d+|w\d([a-z][a-z\d]+)?)", re.IGNORECASE
    ),
}


def select_frames(files: list[Path], selection: Selection) -> list[Path]:
    """Those of `files` that belong to the chosen series and channel, in the same order."""
    for option, pattern in _FIELDS.items():
        groups = _by_field(files, pattern)
        if not groups and option == "channel":
            groups = _by_words(files)
        if groups:
            files = list(groups.values())[selection.pick(option, list(groups))]
    return files


def _by_field(files: list[Path], pattern: re.Pattern[str]) -> dict[str, list[Path]]:
    fields = [[match[0] for match in pattern.finditer(file.stem)] for file in files]
    rests = [pattern.sub("", file.stem) for file in files]
    return _parallel_groups(files, fields, rests)


def _by_words(files: list[Path]) -> dict[str, list[Path]]:
    """Channels that have only a name, as in DAPI_001 and GFP_001."""
    words = [re.findall(r"[^\W\d_]+", file.stem) for file in files]
    counters = ["".join(re.findall(r"\d+", file.stem)[-1:]) for file in files]
    numbers = [" ".join(re.findall(r"\d+", file.stem)) for file in files]
    return _parallel_groups(files, words, numbers) or _parallel_groups(files, words, counters)


def _parallel_groups(
    files: list[Path], labels: list[list[str]], moments: list[str]
) -> dict[str, list[Path]]:
    """The files by the labels in which they differ, if the groups run side by side in time.

    Otherwise the label is only a counter of frames or of parts, and there are no groups.
    """
    common = set(labels[0]).intersection(*labels)
    groups, times = defaultdict(list), defaultdict(set)
    for file, parts, moment in zip(files, labels, moments, strict=True):
        name = " ".join(part for part in parts if part not in common)
        groups[name].append(file)
        times[name].add(moment)
    n_moments, longest = len(set(moments)), max(map(len, times.values()))
    shared = sum(map(len, times.values())) - n_moments
    return dict(groups) if longest > 1 and shared > longest / 2 else {}
