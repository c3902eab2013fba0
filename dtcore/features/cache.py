"""A folder of clips' mixtures, each named by a hash of its clip's content and of every setting."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

import dtcore
from dtcore.features.batch import ClipBatch
from dtcore.features.reading import Header, ReadSpec
from dtcore.features.store import file_key, remembered, stamps_of
from dtcore.lds.stack import Stack
from dtcore.lds.training_set import MixtureParams
from dtcore.support.atomic import atomic_write
from dtcore.support.checks import Array
from dtcore.video.source import VideoSource
from dtcore.video.timing import is_same_rate


class ClipModel(NamedTuple):
    mixtures: list[MixtureParams | None]  # one for each scale, unless nothing moves at that scale
    peak: float  # the clip's highest level, with white at 1


class Cache:
    """The entries for one batch. If the batch has no cache folder, it holds and keeps nothing."""

    def __init__(
        self, batch: ClipBatch, spec: ReadSpec, config: object, headers: dict[int, Header]
    ) -> None:
        self._sources, self._entries = batch.sources, dict[int, tuple[Path, object]]()
        if batch.options.cache is None:
            return
        folder = Path(batch.options.cache)
        folder.mkdir(parents=True, exist_ok=True)
        settings = (
            dtcore.__version__,
            batch.options.reader or spec.reader,
            spec.color,
            spec.trim_bars,
            config,
        )
        contents = batch.map(_content, "Hashing clips", in_process=True)
        for i, (stamps, digest) in contents.items():
            # The model's rate comes from the other clips, so it counts only where it has effect.
            fps = headers[i].fps
            retimed_to = spec.fps if fps and spec.fps and not is_same_rate(fps, spec.fps) else None
            key = hashlib.sha256(repr((settings, retimed_to, digest)).encode()).hexdigest()
            self._entries[i] = folder / f"{key[:40]}.npz", stamps

    def read(self) -> dict[int, ClipModel]:
        """The clips that have a sound entry."""
        models = {}
        for i, (path, _) in self._entries.items():
            with suppress(OSError, ValueError, EOFError, KeyError, BadZipFile):
                models[i] = remembered(path, partial(_load, path))
        return models

    def write(self, index: int, model: ClipModel) -> None:
        if index not in self._entries:
            return
        path, stamps = self._entries[index]
        if stamps_of(self._sources[index]) != stamps:  # it changed while it was being read
            return
        records = {f"scale{k}": _record(each) for k, each in enumerate(model.mixtures) if each}
        records["summary"] = np.array([model.peak, *map(bool, model.mixtures)])
        with atomic_write(path) as draft:
            np.savez(draft, **records)  # type: ignore[arg-type]
        remembered(path, lambda: model)


def _load(path: Path) -> ClipModel:
    with path.open("rb") as file:
        entry = np.load(file)
        peak, *present = entry["summary"]
        mixtures = [_mixture(entry[f"scale{k}"]) if has else None for k, has in enumerate(present)]
    return ClipModel(mixtures, float(peak))


def _record(mixture: MixtureParams) -> Array:
    """One record is several times quicker to read than an array for each part."""
    parts = mixture.stack._asdict() | {"weights": mixture.weights}
    return np.array(
        tuple(parts.values()), [(name, float, part.shape) for name, part in parts.items()]
    )


def _mixture(record: Array) -> MixtureParams:
    return MixtureParams(Stack(*(record[name] for name in Stack._fields)), record["weights"])


def _content(source: VideoSource) -> tuple[object, str]:
    return stamps_of(source), remembered(file_key(source, "digest"), source.digest)
