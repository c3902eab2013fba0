"""One self-contained page on evaluations, clusterings, codebooks and events."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError

from dtcore.features.estimator import VideoEstimator
from dtcore.monitoring.events import Event
from dtcore.plots.charts import confusion, confusion_size
from dtcore.plots.page import Html, document, drawing, element, movie, table
from dtcore.plots.previews import codeword_previews, encoder_with_codebook
from dtcore.plots.text import counted, printable
from dtcore.plots.thumbnails import check_count, spread, square, thumbnail
from dtcore.plots.timelines import events_section
from dtcore.recognition.results import Evaluation
from dtcore.support.atomic import atomic_write
from dtcore.support.checks import Array, check_int
from dtcore.video.reader import VideoReader
from dtcore.video.source import Videos, video_list

_FRAMES, _SIDE = 24, 128
_PER_CLUSTER, _CODEWORDS, _MATCHES = 8, 24, 3


def write_report(
    path: str | os.PathLike[str],
    results: Evaluation | VideoEstimator | Sequence[Evaluation | VideoEstimator | Event],
    videos: Videos = (),
    *,
    reader: VideoReader | None = None,
    title: str = "dtcore report",
    max_clips: int = 120,
) -> None:
    """Write an HTML page that needs no other file and no network.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    results : Evaluation, estimator, or a list of those
        An estimator is a fitted `VideoClustering`, or any that has a codebook. A list may also hold
        the Events that `watch` gave, which share one timeline.
    videos : list of paths, Videos or arrays, optional
        The clips behind the results, in the same order. Events need none.
    reader : VideoReader, optional
        How to read paths. By default as the estimator does.
    title : str, default="dtcore report"
        The page's heading.
    max_clips : int, default=120
        The most clips or events that a section shows. Only their first frames are read.
    """
    results = results if isinstance(results, Sequence) else [results]
    events = [each for each in results if isinstance(each, Event)]
    results = [each for each in results if not isinstance(each, Event)]
    videos = video_list(videos) if results else []
    with suppress(NotFittedError):  # which is refused below
        readers = (each.read_spec.reader for each in results if isinstance(each, VideoEstimator))
        reader = reader or next(filter(None, readers), None)
    sections, body = _Sections(videos, reader, check_int(max_clips, "max_clips")), list[Html]()
    for result in results:
        before = len(body)
        if isinstance(result, Evaluation):
            body += [*sections.scores(result), *sections.mistakes(result)]
        if hasattr(result, "hierarchy_"):
            body += sections.clusters(result.hierarchy_.labels)
        if encoder_with_codebook(result):
            body += sections.codewords(result)
        if len(body) == before:
            raise ValueError(
                "a report needs an Evaluation, a fitted VideoClustering or a fitted codebook; "
                f"this {type(result).__name__} is none of them"
            )
    if events or not results:
        body += events_section(events, max_clips)
    with atomic_write(path) as draft:
        draft.write_text(document(title, *body), encoding="utf-8")


class _Sections:
    def __init__(self, videos: list[Any], reader: VideoReader | None, max_clips: int) -> None:
        self.videos, self.reader, self.max_clips = videos, reader, max_clips
        paths = {i: Path(v).absolute() for i, v in enumerate(videos) if isinstance(v, str | Path)}
        root = os.path.commonpath([path.parent for path in paths.values()] or [Path()])
        self.names = {i: path.relative_to(root).as_posix() for i, path in paths.items()}

    def clip(self, i: int, *caption: Html) -> Html:
        name = self.names.get(i, f"video {i}")
        clip = thumbnail(self.videos[i], self.reader, _FRAMES, _SIDE)
        below = element("figcaption", *caption, element("small", printable(name, 34)))
        return element(
            "figure.clip", movie(square(clip.frames), min(clip.fps or 15, 30), name), below
        )

    def scores(self, result: Evaluation) -> Iterator[Html]:
        check_count(self.videos, len(result.folds))
        tagged, names = "accuracy" not in result.scores, {"f": "F-measure"}
        yield element("h2", "Scores")
        yield element(
            "p",
            f"{counted(result.n_tested, 'clip')} in {result.n_folds} folds. "
            f"Each clip was predicted by a model that was not trained on its fold. {result.basis}",
        )
        scores = []
        for name, said in result.summary().items():
            value, _, interval = said.partition(" ")
            lines = element("b", value), names.get(name, name), element("small", interval)
            scores.append(element("div.score", *lines))
        yield element("div.columns", *scores)
        rows = (
            [name, *(f"{values[k]:.1%}" for values in result.per_class.values())]
            for k, name in enumerate(result.classes)
        )
        parts = [table(["Tag" if tagged else "Class", "Precision", "Recall", "F"], rows)]
        if not tagged:
            figure = Figure(confusion_size(result), layout="constrained")
            confusion(result, ax=figure.subplots())
            parts.insert(0, drawing(figure, "Confusion matrix"))
        yield element("div.columns", *parts)

    def mistakes(self, result: Evaluation) -> Iterator[Html]:
        pairs = {i: (_said(result.truth[i]), _said(result.predictions[i])) for i in result.mistakes}
        often = Counter(pairs.values())
        shown = spread(sorted(pairs, key=lambda i: (-often[pairs[i]], pairs[i])), self.max_clips)
        note = f"{counted(len(pairs), 'clip')}, with the commonest mistake first."
        yield element("h2", "Mistakes")
        yield element("p", note + _part(len(shown), len(pairs)) if pairs else "There were none.")
        clips = (
            self.clip(
                i, element("b", pairs[i][0]), element("span.wrong", "taken for ", pairs[i][1])
            )
            for i in shown
        )
        yield element("div.gallery", *clips)

    def clusters(self, levels: Array) -> Iterator[Html]:
        check_count(self.videos, levels.shape[1])
        clustered = levels[0] >= 0
        leaves, sizes = np.unique(levels[0, clustered], return_counts=True)
        largest = leaves[np.argsort(-sizes, kind="stable")[: self.max_clips]]
        each = min(self.max_clips // len(largest), _PER_CLUSTER)
        shown = {k: spread(np.flatnonzero(levels[0] == k), each) for k in largest}

        def branches(depth: int, inside: Array) -> Iterator[Html]:
            for k in np.unique(levels[depth, inside & np.isin(levels[0], largest)]):
                members = levels[depth] == k
                if depth:
                    name = f"Level {depth + 1}, cluster {k}"
                    content = element("div", *branches(depth - 1, members))
                else:
                    name, content = (
                        f"Cluster {k}",
                        element("div.gallery", *map(self.clip, shown[k])),
                    )
                summary = element("summary", name, element("span", counted(members.sum(), "clip")))
                yield element("details", summary, content, open="")

        counts = ", then ".join(str(len(np.unique(level))) for level in levels[:, clustered])
        note = f"{counted(clustered.sum(), 'clip')}, by number of clusters: {counts}."
        yield element("h2", "Clusters")
        yield element("p", note + _part(sum(map(len, shown.values())), clustered.sum()))
        yield from branches(len(levels) - 1, clustered)

    def codewords(self, model: Any) -> Iterator[Html]:
        cards, figures = codeword_previews(model, self.videos, _CODEWORDS, _MATCHES), []
        for k, weight, clips in cards:
            names = [f"codeword {k}", *[f"a match for codeword {k}"] * (len(clips) - 1)]
            movies = (movie(clip, 12, name) for clip, name in zip(clips, names, strict=True))
            caption = element("figcaption", element("b", f"#{k}"), f" {weight:.1%}")
            figures.append(element("figure.codeword", caption, element("div", *movies)))
        yield element("h2", "Codewords")
        yield element(
            "p",
            f"{counted(len(cards), 'kind')} of motion from the codebook, with their weights. On "
            "the left is the model's main motion, spread over a larger area. Beside it are the "
            "places in the clips that it suits best.",
        )
        yield element("div.gallery", *figures)


def _said(answer: Any) -> str:
    if isinstance(answer, list):
        return ", ".join(map(str, sorted(answer))) or "no tag"
    return str(answer)


def _part(shown: int, total: int) -> str:
    return f" {shown} of the clips are shown." if shown < total else ""
