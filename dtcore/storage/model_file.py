"""The model file: a zip of a JSON manifest and `.npy` arrays, with a SHA-256 of it all."""

import hashlib
import json
import os
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np

import dtcore
import dtcore.storage.kinds  # defines the schemas
from dtcore.storage import format1
from dtcore.storage.user_classes import learned_by
from dtcore.storage.values import BLOCK_BYTES, Decoder, encode, read_array
from dtcore.support.atomic import atomic_write
from dtcore.support.checks import Array
from dtcore.support.resources import require_memory

FORMAT_VERSION = 2
_MANIFEST, _FORMAT_NAME = "manifest.json", "dtcore model"
_DIGITS = 64  # of the checksum, which is the zip's comment


def save(model: object, path: str | os.PathLike[str]) -> None:
    """Write a model or a fitted estimator to a file. If that fails, an older file stays whole.

    Run-time options (`cache`, `n_jobs`, `progress` and `on_error`) are not saved.

    Parameters
    ----------
    model : object
        Any of dtcore's models, an object of a `dtcore.storage.storable` class, or lists, tuples and
        dicts of those.
    path : str or path-like
        The file to write. Its usual suffix is `.dtm`.

    Examples
    --------
    >>> dtcore.save(dtcore.VideoReader(size=(48, 48)), "reader.dtm")
    """
    if isinstance(model, str | os.PathLike):
        raise ValueError("save takes the model first and the path second: save(model, path)")
    name, arrays = type(model).__name__, dict[str, Array]()
    inner = vars(model)["estimator"] if name == "FrozenEstimator" else model
    if hasattr(inner, "fit") and hasattr(inner, "get_params") and not learned_by(inner):
        raise ValueError(f"this {name} is not fitted; call fit before saving it")
    try:
        tree = encode(model, arrays)
    except ValueError as error:
        raise ValueError(f"cannot save this {name}: {error}") from error
    manifest = {"format": _FORMAT_NAME, "version": FORMAT_VERSION, "written_by": dtcore.__version__}

    with atomic_write(path) as draft, draft.open("rb+") as file:
        with ZipFile(file, "w") as archive:  # a bare ZipInfo has no date, so reruns are identical
            archive.writestr(ZipInfo(_MANIFEST), json.dumps(manifest | {"model": tree}))
            for member, array in arrays.items():
                with archive.open(ZipInfo(member), "w", force_zip64=array.nbytes > 2**30) as out:
                    np.lib.format.write_array(out, array, (1, 0), allow_pickle=False)
            archive.comment = bytes(_DIGITS)
        file.truncate(file.tell() - _DIGITS)
        file.write(_checksum(file, file.seek(0, os.SEEK_END)))


def _checksum(file: IO[bytes], length: int) -> bytes:
    """Of the file's first `length` bytes, after which it is left."""
    digest = hashlib.sha256()
    file.seek(0)
    for start in range(0, length, BLOCK_BYTES):
        digest.update(file.read(min(BLOCK_BYTES, length - start)))
    return digest.hexdigest().encode()


def is_model(path: Path) -> bool:
    """Whether `path` is a file that begins as a model does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(128)
    return start.startswith(format1.MAGIC) or (
        start[:2] == b"PK" and _FORMAT_NAME.encode() in start
    )


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote, in this release or any earlier one.

    The file is data: it can neither run code nor choose a module to import.

    Parameters
    ----------
    path : str or path-like
        A model file. One that is truncated, altered, foreign or too new raises `ValueError`.

    Returns
    -------
    object
        The model, with default run-time options.

    Examples
    --------
    >>> dtcore.save(dtcore.VideoReader(size=(48, 48)), "reader.dtm")
    >>> dtcore.load("reader.dtm").size
    (48, 48)
    """
    with Path(path).open("rb") as file:
        if not (start := file.peek()).startswith((format1.MAGIC, b"PK")):
            raise ValueError(f"{path} is not a dtcore model file")
        is_old, size = start.startswith(format1.MAGIC), Path(path).stat().st_size
        require_memory((3 if is_old else 2) * size, f"loading {path}", "use a larger machine")
        try:
            if is_old:
                return format1.read(file.read())
            return _read(file if file.seekable() else BytesIO(file.read()))
        except (MemoryError, ImportError):
            raise
        except Exception as error:  # a false file can make a parser or a constructor raise anything
            raise ValueError(f"cannot load {path}: {error}") from error


def _read(file: IO[bytes]) -> Any:
    size = file.seek(0, os.SEEK_END)
    checksum, comment = _checksum(file, size - _DIGITS), file.read()
    try:
        archive = ZipFile(file)
        # Zip tools drop the comment when they repack a file. Each member's own CRC still guards it.
        if checksum != comment and not comment.endswith(b"\0\0"):
            raise BadZipFile
    except (BadZipFile, NotImplementedError, OSError, ValueError) as error:
        raise ValueError("it is truncated or altered: its checksum does not match") from error
    members = {info.filename: info for info in archive.infolist()}
    if _MANIFEST not in members:
        raise ValueError("it is not a dtcore model file")
    stored = all(info.compress_type == ZIP_STORED for info in members.values())
    if not stored or sum(info.file_size for info in members.values()) > size:
        raise ValueError("its members must be stored whole, without compression")

    manifest = json.loads(archive.read(members.pop(_MANIFEST)))
    if manifest.get("format") != _FORMAT_NAME:
        raise ValueError("it is not a dtcore model file")
    if (version := manifest["version"]) != FORMAT_VERSION:
        raise ValueError(
            f"it has format version {version}, from dtcore {manifest['written_by']}, but this "
            f"dtcore reads up to version {FORMAT_VERSION}; a newer dtcore may read it"
        )

    def take_array(member: str) -> Array:
        if member not in members:  # each is taken once, so the arrays cannot outgrow the file
            raise ValueError(f"its array {member} is missing, or is used twice")
        with archive.open(info := members.pop(member)) as npy:
            np.lib.format.read_magic(npy)
            shape, column_major, dtype = np.lib.format.read_array_header_1_0(npy)
            shape = shape[::-1] if column_major else shape
            array = read_array(npy, info.file_size - npy.tell(), dtype.str, shape)
            npy.read()  # the CRC is checked at the member's end
        return array.T if column_major else array

    model = Decoder(take_array).decode(manifest["model"])
    if members:
        raise ValueError(f"its member {next(iter(members))} belongs to no model")
    return model
