"""Versioned files that are written whole or not at all."""

import fcntl
import json
import os
import shutil
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from numpy.typing import NDArray

from l2r_planner.core.errors import ConfigError, DamageError, RunError

FORMAT = 6
PARTIAL_SUFFIX = ".partial"
Arrays = Mapping[str, NDArray[Any]]
T = TypeVar("T")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once all of it is on disk."""
    partial = path.with_name(path.name + PARTIAL_SUFFIX)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def locked(path: Path, busy: str) -> Iterator[None]:
    """Makes a folder, and keeps other writers out. The lock ends with its process."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        folder = os.open(path, os.O_RDONLY)
    except OSError as error:
        raise RunError(f"cannot make the folder {path}: {error.strerror}") from error
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise RunError(f"another process is {busy} {path}; stop it first") from error
        yield
    finally:
        os.close(folder)


def copy_file(source: Path, path: Path) -> None:
    with _explained(source, ""), source.open("rb") as old, replacing(path) as new:
        shutil.copyfileobj(old, new)


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        file.write(json.dumps({"format": FORMAT, **document}, indent=2).encode() + b"\n")


def write_arrays(path: Path, header: Mapping[str, Any], arrays: Arrays, compress: bool) -> None:
    members: dict[str, Any] = {"header": json.dumps({"format": FORMAT, **header}), **arrays}
    if any(np.asarray(member).dtype.hasobject for member in members.values()):
        raise TypeError(f"{path} would need pickle")  # NumPy 1 has no switch to refuse it.
    with replacing(path) as file:
        (np.savez_compressed if compress else np.savez)(file, **members)


def fields_to_arrays(name: str, value: Any) -> dict[str, Any]:
    """A dataclass of arrays and numbers, as `name.field`."""
    return {f"{name}.{field.name}": getattr(value, field.name) for field in fields(value)}


def fields_from_arrays(name: str, kind: type[T], arrays: Arrays) -> T:
    return kind(*(arrays[f"{name}.{field.name}"][()] for field in fields(kind)))  # type: ignore[arg-type]


@contextmanager
def reading_json(path: Path, remedy: str = "") -> Iterator[dict[str, Any]]:
    """The document. What goes wrong while it is in use is reported as damage to the file.

    `remedy` is a way out for a user who has no copy of the file.
    """
    with _explained(path, remedy):
        yield _checked(json.loads(path.read_bytes()), path)


@contextmanager
def reading_arrays(path: Path, remedy: str = "") -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays, each read when it is asked for; errors as in `reading_json`."""
    with (
        _explained(path, remedy),
        path.open("rb") as file,
        np.load(file, allow_pickle=False) as arrays,
    ):
        yield _checked(json.loads(str(arrays["header"])), path), arrays


def _checked(document: dict[str, Any], path: Path) -> dict[str, Any]:
    if document["format"] > FORMAT:
        raise RunError(
            f"{path} has format {document['format']}, but this version reads up to {FORMAT}; "
            "upgrade l2r_planner"
        )
    return document


@contextmanager
def _explained(path: Path, remedy: str) -> Iterator[None]:
    damage = (
        ValueError,
        KeyError,
        TypeError,
        EOFError,
        OverflowError,
        RuntimeError,  # What zipfile makes of a flipped flag or method.
        SyntaxError,  # With the next, what NumPy makes of a garbled header.
        tokenize.TokenError,
        zipfile.BadZipFile,
        zlib.error,
        ConfigError,
    )
    way_out = "restore it from a copy" + f", or {remedy}" * bool(remedy)
    try:
        yield
    except FileNotFoundError as error:
        raise DamageError(f"{path} is missing; {way_out}") from error
    except PermissionError as error:
        raise RunError(f"cannot read {path}: {error.strerror}") from error
    except OSError as error:
        raise DamageError(f"cannot read {path}: {error.strerror or error}; {way_out}") from error
    except MemoryError as error:
        raise DamageError(f"{path} is damaged, or too large for this computer: {error}") from error
    except damage as error:
        cause = error if isinstance(error, ConfigError) else type(error).__name__
        raise DamageError(f"{path} is damaged ({cause}); {way_out}") from error
