"""The one view through which the core reads data, and the inputs that become it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import lds_core
from dtcore.support.checks import Array, check_real_array
from dtcore.support.resources import require_memory


@dataclass(frozen=True, eq=False)
class Sequences:
    """N sequences of m channels, read in place from one buffer.

    Channel j of frame t of sequence i lies `offsets[i] + t * frame_stride + channels[j]` bytes
    from the first element of `buffer`. csrc/lds/sequences.hpp defines `scale`, `center` and
    `contrast_floors`, which adjust the values as they are read.
    """

    buffer: Array
    offsets: Array
    lengths: Array
    channels: Array
    frame_stride: int
    scale: float = 1.0
    center: bool = False
    contrast_floors: Array | None = None
    #: How the caller gave the whole of `buffer`, or None for a view that picks from it.
    form: Literal["one", "array", "list"] | None = None

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def m(self) -> int:
        return len(self.channels)

    @property
    def longest(self) -> int:
        return int(self.lengths.max())

    def take(self, index: Array | slice) -> Self:
        floors = None if self.contrast_floors is None else self.contrast_floors[index]
        offsets, lengths = self.offsets[index], self.lengths[index]
        return replace(self, offsets=offsets, lengths=lengths, contrast_floors=floors, form=None)

    def frames(self, *, single: bool = False, threads: int = 1) -> Array:
        """Every frame of every sequence, (frames, m); in float32 with `single`, if copied."""
        if self.form is not None:
            return self.buffer.reshape(-1, self.m)
        size = float(self.lengths.sum()) * self.m * (4 if single else 8)
        require_memory(size, f"Copying {len(self):,} sequences", "use fewer patches or less video")
        return (lds_core.values32 if single else lds_core.values64)(self, threads)

    def shaped(self, rows: Array) -> Any:
        """Rows, one for each frame, arranged as the caller's sequences were."""
        if self.form == "list":
            return np.split(rows, np.cumsum(self.lengths[:-1]))
        return rows if self.form == "one" else rows.reshape(len(self), -1, rows.shape[1])


#: (N, T, m), one (T, m) sequence, a list of (T_i, m) sequences, or a view of patches.
SequencesLike: TypeAlias = ArrayLike | Sequence[ArrayLike] | Sequences


def readable(array: Array) -> Array:
    """`array` itself if the core reads its dtype, or else a copy in one that holds its values."""
    dtype = array.dtype.newbyteorder("=")
    if dtype not in (np.uint8, np.uint16, np.float32, np.float64):
        dtype = np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)
    return array.astype(dtype, copy=False)


def as_sequences(Y: Any, m: int | None = None) -> Sequences:
    """A checked view of (N, T, m), (T, m) or a list of (T_i, m). Arrays are not copied."""
    if not isinstance(Y, Sequences):
        _refuse_video(Y)
        if isinstance(Y, np.ndarray) and Y.dtype == object and Y.ndim == 1:
            Y = list(Y)
        if isinstance(Y, list | tuple) and len(Y) == 0:
            raise ValueError("Y has no sequences")
        if isinstance(Y, list | tuple):
            _refuse_video(Y[0])
        Y = _from_list(Y) if isinstance(Y, list | tuple) and np.ndim(Y[0]) >= 2 else _from_array(Y)
    if m is not None and Y.m != m:
        shape = Y.buffer.shape if Y.form in ("one", "array") else (int(Y.lengths[0]), Y.m)
        raise ValueError(
            f"Y has shape {shape}, but the model has {m} channels and needs (..., {m})"
        )
    return Y


def _refuse_video(Y: Any) -> None:
    if (
        (hasattr(Y, "white") and hasattr(Y, "fps"))
        or isinstance(Y, str)
        or hasattr(Y, "__fspath__")
    ):
        raise TypeError(
            "Y must be sequences, not a video or a path: use VideoTexture to model whole frames, "
            "or PatchExtractor to cut a video into sequences"
        )


def _from_array(Y: Any) -> Sequences:
    if isinstance(Y, np.ndarray) and Y.ndim in (2, 3):  # the core unpacks whole sequences
        size = 8.0 * Y.shape[-2] * Y.shape[-1] + 32.0 * len(Y) * (Y.ndim == 3)
        require_memory(size, f"Reading Y of shape {Y.shape}", "pass fewer or shorter sequences")
    array = readable(check_real_array(Y, "Y"))
    if array.ndim not in (2, 3):
        hint = "; one channel is Y[:, None]" if array.ndim == 1 else ""
        hint = "; cut videos with PatchExtractor" if array.ndim > 3 else hint
        raise ValueError(f"Y must have shape (N, T, m) or (T, m), not {array.shape}{hint}")
    if array.size == 0:
        raise ValueError(f"Y has no sequences, frames or channels: its shape is {array.shape}")
    batch = array if array.ndim == 3 else array[None]
    (N, T, m), (between, frame_stride, channel_stride) = batch.shape, batch.strides
    offsets, channels = np.arange(N) * between, np.arange(m) * channel_stride
    form: Any = "array" if array.ndim == 3 else "one"
    return Sequences(array, offsets, np.full(N, T), channels, frame_stride, form=form)


def _from_list(Y: Any) -> Sequences:
    arrays = [
        y if type(y) is np.ndarray else check_real_array(y, f"Y[{i}]") for i, y in enumerate(Y)
    ]
    for i, array in enumerate(arrays):
        if array.ndim != 2 or array.size == 0 or array.shape[1] != arrays[0].shape[-1]:
            raise ValueError(
                f"Y[{i}] has shape {array.shape}, but each sequence must be (T, m) with at least "
                f"one frame, and Y[0] has shape {arrays[0].shape}"
            )
    try:
        joined = _from_array(np.concatenate(arrays))
    except (TypeError, ValueError):
        for i, array in enumerate(arrays):  # to name the sequence
            check_real_array(array, f"Y[{i}]")
        raise
    lengths = np.array([len(array) for array in arrays])
    offsets = (np.cumsum(lengths) - lengths) * joined.frame_stride
    return replace(joined, offsets=offsets, lengths=lengths, form="list")
