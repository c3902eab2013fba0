"""The model file: a fixed header, a JSON tree, the bytes of its arrays, and a SHA-256 of it all."""

import hashlib
import json
import os
import struct
from itertools import chain
from pathlib import Path
from typing import Any

from dtcore.storage.encoding import Decoder, encode, is_unfitted
from dtcore.support.atomic import atomic_write
from dtcore.support.checks import Array
from dtcore.support.resources import require_memory

FORMAT_VERSION = 1
_MAGIC = b"\x89DTCORE\n"
_HEADER = struct.Struct("<8sIQ")  # magic, format version, bytes of JSON
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model or a fitted estimator to `path`. If that fails, an older file stays whole."""
    if isinstance(model, str | os.PathLike):
        raise ValueError("save takes the model first and the path second: save(model, path)")
    name = type(model).__name__
    if is_unfitted(getattr(model, "estimator", model) if name == "FrozenEstimator" else model):
        raise ValueError(f"this {name} is not fitted; call fit before saving it")
    arrays: list[Array] = []
    try:
        tree = json.dumps(encode(model, arrays), separators=(",", ":")).encode()
    except ValueError as error:
        raise ValueError(f"cannot save this {name}: {error}") from error
    header = _HEADER.pack(_MAGIC, FORMAT_VERSION, len(tree))
    checksum = hashlib.sha256()
    with atomic_write(path) as draft, draft.open("wb") as file:
        for part in chain((header, tree), (array.tobytes() for array in arrays)):
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())


def is_model(path: Path) -> bool:
    """Whether `path` is a file that begins as a model does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. The file is data: it can neither run code nor import a module."""
    tree, data = _verified_parts(Path(path))
    decoder = Decoder(data)
    try:
        model = decoder.decode(json.loads(bytes(tree)))
        if decoder.data:
            raise ValueError("it holds bytes that belong to no array")
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"{path} is not a valid dtcore model: {error}") from error
    return model


def _verified_parts(path: Path) -> tuple[memoryview, memoryview]:
    """The JSON and the array bytes of a whole model file of a known version."""
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if not header.startswith(_MAGIC):
            raise ValueError(f"{path} is not a dtcore model file")
        require_memory(2 * path.stat().st_size, f"loading {path}", "use a larger machine")
        rest = memoryview(file.read())
    if len(rest) < _CHECKSUM_SIZE:
        raise ValueError(f"{path} is truncated")
    _, version, tree_size = _HEADER.unpack(header)
    if version != FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, but this dtcore reads version "
            f"{FORMAT_VERSION}; a newer dtcore may read it"
        )
    body, checksum = rest[:-_CHECKSUM_SIZE], hashlib.sha256(header)
    checksum.update(body)
    if checksum.digest() != rest[-_CHECKSUM_SIZE:] or tree_size > len(body):
        raise ValueError(f"{path} is truncated or altered: its checksum does not match")
    return body[:tree_size], body[tree_size:]
