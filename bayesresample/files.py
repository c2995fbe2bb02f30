"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesresample.errors import InputError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> Path:
    """The file that ``path`` names, or an error if it cannot be written."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    if not all(os.access(part, os.W_OK) for part in (target.parent, target) if part.exists()):
        raise InputError(f"Cannot write {path}: permission is denied. Choose another place.")
    return target


def identity(file: PathLike | int) -> tuple[int, int]:
    """What every path, link and descriptor of an existing file has in common."""
    found = os.stat(file if isinstance(file, int) else Path(file).expanduser())
    return found.st_dev, found.st_ino


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A path to write to, which replaces ``path`` only if the block succeeds."""
    target = check_writable(path)
    partial = target.with_name(f".partial-{secrets.token_hex(6)}{target.suffix}")
    try:
        yield partial
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
