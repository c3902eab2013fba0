"""The one view through which the core reads data, and the inputs that become it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dtcore._native import lds_core
from dtcore.lds.tables import Names, is_table, read_table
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
    #: The number of values that are NaN in each sequence, or None if there are none at all.
    missing: Array | None = None
    names: Names = None

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def m(self) -> int:
        return len(self.channels)

    @property
    def longest(self) -> int:
        return int(self.lengths.max())

    @property
    def complete_lengths(self) -> Array:
        """The lengths of the sequences that have no gaps, which are those that share a plan."""
        return self.lengths if self.missing is None else self.lengths[self.missing == 0]

    def take(self, index: Array | slice) -> Self:
        floors = None if self.contrast_floors is None else self.contrast_floors[index]
        offsets, lengths = self.offsets[index], self.lengths[index]
        missing = (
            None if self.missing is None or not self.missing[index].any() else self.missing[index]
        )
        return replace(
            self,
            offsets=offsets,
            lengths=lengths,
            contrast_floors=floors,
            form=None,
            missing=missing,
        )

    def spread_sample(self, count: int) -> Self:
        """About `count` well-spread sequences. A fixed stride could alias with a period."""
        if count >= len(self):
            return self
        chosen = np.zeros(len(self), bool)
        chosen[(np.arange(count) * 0.6180339887 % 1 * len(self)).astype(int)] = True
        return self.take(chosen)

    def excerpts(self, n_frames: int, least: int = 4) -> list[Array]:
        """About this many frames in all, or everything if that is less.

        They come in at least `least` well-spread stretches, so that they see all of a recording.
        """
        few = self.spread_sample(max(int(n_frames / self.lengths.mean()), least))
        if few.lengths.sum() <= n_frames:
            return few.arrays()
        pieces = -(-least // len(few))
        longest = max(n_frames // least, 2)
        return [
            y[start : start + longest]
            for y in few.arrays()
            for start in np.linspace(
                0, max(len(y) - longest, 0), np.clip(len(y) // longest, 1, pieces), dtype=int
            )
        ]

    def arrays(self) -> list[Array]:
        """Each sequence, (T_i, m)."""
        return np.split(self.frames(), np.cumsum(self.lengths[:-1]))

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
        return rows if self.form == "one" else rows.reshape(len(self), -1, *rows.shape[1:])


#: (N, T, m), one (T, m) sequence or table, a list of those of any lengths, or a view of patches.
SequencesLike: TypeAlias = ArrayLike | Sequence[ArrayLike] | Sequences


def readable(array: Array) -> Array:
    """`array` itself if the core reads its dtype, or else a copy in one that holds its values."""
    dtype = array.dtype.newbyteorder("=")
    if dtype not in (np.uint8, np.uint16, np.float32, np.float64):
        dtype = np.dtype(np.float32 if dtype.itemsize <= 2 else np.float64)
    return array.astype(dtype, copy=False)


def as_sequences(Y: Any, m: int | None = None, names: Names = None) -> Sequences:
    """A checked view of (N, T, m), (T, m) or a list of (T_i, m). Arrays are not copied.

    A model gives its number of channels, and the `names` by which a table's columns are matched.
    """
    if is_table(Y):
        values, names = read_table(Y, names, "Y")
        Y = replace(_from_array(values), names=names)
    elif not isinstance(Y, Sequences):
        _refuse_video(Y)
        if isinstance(Y, np.ndarray) and Y.dtype == object and Y.ndim == 1:
            Y = list(Y)
        is_list = isinstance(Y, list | tuple)
        if is_list and len(Y) == 0:
            raise ValueError("Y has no sequences")
        if is_list:
            _refuse_video(Y[0])
        many = is_list and (is_table(Y[0]) or np.ndim(Y[0]) >= 2)
        Y = _from_list(Y, names) if many else _from_array(Y)
    if m is not None and Y.m != m:
        shape = Y.buffer.shape if Y.form in ("one", "array") else (int(Y.lengths[0]), Y.m)
        hint = "; time comes before the channels, so swap the last two axes" * (shape[-2] == m)
        raise ValueError(
            f"Y has shape {shape}, but the model has {m} channels and needs (..., {m}){hint}"
        )
    return Y


def with_gaps(values: Any, name: str) -> tuple[Array, Array | None]:
    """`values` as real numbers, with NaN for a masked value, and where the NaNs are if anywhere."""
    if isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values)):
        values = np.ma.stack(values)
    if np.ma.is_masked(values) and values.dtype.kind in "biuf":
        values = values.astype(np.result_type(values.dtype, np.float32)).filled(np.nan)
    array = np.asarray(values)
    if array.dtype.kind != "f":
        return check_real_array(array, name), None
    if array.dtype.itemsize == 2:  # NumPy sums float16 slowly, and the core needs a copy anyway
        array = readable(array)
    with np.errstate(all="ignore"):
        if np.isfinite(array.sum()):  # one pass, and no temporary array
            return array, None
    gaps = np.isnan(array)
    if np.isinf(array).any():
        check_real_array(np.where(gaps, 0, array), name)
    return array, gaps if gaps.any() else None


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
    if isinstance(Y, np.ndarray) and Y.ndim in (2, 3):  # the core copies whole sequences
        size = 8.0 * Y.shape[-2] * Y.shape[-1] + 32.0 * len(Y) * (Y.ndim == 3)
        require_memory(size, f"Reading Y of shape {Y.shape}", "pass fewer or shorter sequences")
    array, gaps = with_gaps(Y, "Y")
    array = readable(array)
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
    missing = (
        None
        if gaps is None
        else np.array([np.count_nonzero(each) for each in gaps.reshape(N, T, m)])
    )
    return Sequences(
        array, offsets, np.full(N, T), channels, frame_stride, form=form, missing=missing
    )


def _from_list(Y: Any, names: Names) -> Sequences:
    arrays = []
    for i, y in enumerate(Y):
        if is_table(y):
            y, names = read_table(y, names, f"Y[{i}]")
        arrays.append(y if type(y) is np.ndarray else with_gaps(y, f"Y[{i}]")[0])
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
            with_gaps(array, f"Y[{i}]")
        raise
    lengths = np.array([len(array) for array in arrays])
    offsets = (np.cumsum(lengths) - lengths) * joined.frame_stride
    missing = None if joined.missing is None else np.array([np.isnan(y).sum() for y in arrays])
    return replace(
        joined, offsets=offsets, lengths=lengths, form="list", missing=missing, names=names
    )
