"""What one pass over a file found, kept for the later passes of the same call.

Training needs a clip's patches twice, and cross-validation twice in each fold. They are a small
part of a large video, so they wait in an unnamed temporary file, and the video is decoded once.
Nothing here depends on another clip or on a label, and a clip that is not kept is read again.
"""

import os
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from dtcore.support.parallel import check_cancelled
from dtcore.support.resources import temporary_room
from dtcore.video.patch_block import PatchBlock
from dtcore.video.source import VideoSource

Result = TypeVar("Result")
#: A block of patches for each scale, again and again until the clip ends.
Pass: TypeAlias = Generator[list[PatchBlock], None, None]


class _Packed(NamedTuple):
    """What stays in memory of a block whose arrays are in the file."""

    unpack: Callable[..., PatchBlock]
    layouts: list[tuple[tuple[int, ...], np.dtype[Any]]]  # the shape and type of each array


class _Record(NamedTuple):
    offset: int
    blocks: list[_Packed]


class _Store:
    def __init__(self, files: ExitStack) -> None:
        self.pid = os.getpid()
        self.facts: dict[Hashable, Any] = {}
        self.passes: dict[Hashable, list[_Record]] = {}
        self._lock, self._end, self._room = Lock(), 0, 0.0
        with suppress(OSError):
            self._file = files.enter_context(TemporaryFile()).fileno()  # noqa: SIM115
            self._room = temporary_room()

    def write(self, blocks: Sequence[PatchBlock]) -> _Record | None:
        """None if there is no room."""
        if self._end >= self._room:
            return None
        packed = [block.packed() for block in blocks]
        parts: list[Any] = [array for _, arrays in packed for array in arrays]
        size = sum(array.nbytes for array in parts)
        with self._lock:
            offset, self._end = self._end, self._end + size
        with suppress(OSError):
            if os.pwritev(self._file, parts, offset) == size:
                kept = [
                    _Packed(unpack, [(a.shape, a.dtype) for a in own]) for unpack, own in packed
                ]
                return _Record(offset, kept)
        self._room = 0
        return None

    def read(self, record: _Record) -> list[PatchBlock]:
        check_cancelled()
        arrays = [[np.empty(*each) for each in block.layouts] for block in record.blocks]
        parts: list[Any] = [array for own in arrays for array in own]
        os.preadv(self._file, parts, record.offset)
        return [block.unpack(*own) for block, own in zip(record.blocks, arrays, strict=True)]


_current: ContextVar[_Store | None] = ContextVar("store", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    """Within this, as a block or a decorator, the passes of this process share what they find."""
    with ExitStack() as files:
        files.callback(_current.reset, _current.set(_store() or _Store(files)))
        yield


def remembered(key: Hashable, find: Callable[[], Result]) -> Result:
    """`find()`, or what it gave before. It is held in memory. A key of None is never known."""
    if key is None or not (store := _store()):
        return find()
    if key not in store.facts:
        store.facts[key] = find()
    return store.facts[key]


def replayed(key: Hashable, read: Callable[[], Pass]) -> Pass:
    """The blocks of `read()`, or those that it gave before, if it then ran to its end."""
    if key is None or not (store := _store()):
        yield from read()
    elif key in store.passes:
        yield from map(store.read, store.passes[key])
    else:
        records = []
        for blocks in read():
            records.append(store.write(blocks))
            yield blocks
        if all(records):
            store.passes[key] = list(filter(None, records))


def file_key(source: VideoSource, *settings: Hashable) -> Hashable:
    """A key for what these settings find in a file as it is now. Other videos have none."""
    with suppress(OSError):  # which reading the file will report
        if source.is_file and _store():
            return str(source.content), source.reader, stamps_of(source), settings
    return None


def stamps_of(source: VideoSource) -> tuple[tuple[int, int], ...]:
    """The size and the time of change of each of a clip's files."""
    return tuple((stat.st_size, stat.st_ctime_ns) for stat in map(os.stat, source.files()))


def _store() -> _Store | None:
    """A forked worker must not write to its parent's file."""
    store = _current.get()
    return store if store and store.pid == os.getpid() else None
