"""From a path or a stream to its bytes, and from bytes to UTF-8."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

from bayesresample.errors import InputError
from bayesresample.tables.cells import Reading, listed

MOST_BYTES = 2**31
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ("utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be", "cp1252")


def _too_large() -> InputError:
    return InputError("The file is past the limit of 2 GB. Read it with pandas, and pass the DataFrame.")


def content(path: Any) -> tuple[bytes | str, Path | None]:
    """What the file or stream holds, and the path of a regular file."""
    if hasattr(path, "read") or path == "-":
        return (sys.stdin.buffer if path == "-" else path).read(), None
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be a path or an open file, not a {type(path).__name__}.")
    try:
        if (file := Path(path).expanduser().absolute()).stat().st_size > MOST_BYTES:
            raise _too_large()
        return file.read_bytes(), file if file.is_file() else None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _only_member(stream: IO[bytes]) -> IO[bytes] | None:
    """The file in a zip archive, unless that is a workbook."""
    if not zipfile.is_zipfile(stream):
        return None
    archive = zipfile.ZipFile(stream)
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
    if "[Content_Types].xml" in names or "mimetype" in names:
        return None
    if len(names) != 1:
        raise InputError(f"The archive holds {listed(names)}. Unpack it, and name one file.")
    return archive.open(names[0])


_PACKED: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"PK\x03\x04": _only_member,
}


def unpacked(raw: bytes) -> bytes:
    opener = next((opener for start, opener in _PACKED.items() if re.match(start, raw)), None)
    try:
        if opener is None or (stream := opener(io.BytesIO(raw))) is None:
            return raw
        plain = io.BytesIO()
        while part := stream.read(2**24):
            if plain.tell() + plain.write(part) > MOST_BYTES:
                raise _too_large()
        return plain.getvalue()
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"The file cannot be unpacked ({error}). Fetch or pack it again.") from None


def as_utf8(raw: bytes | str, encoding: str | None, reading: Reading) -> bytes:
    """``raw`` itself, if nothing about it needs to change."""
    if isinstance(raw, bytes) and encoding:
        try:
            raw = raw.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"The file cannot be read as encoding={encoding!r}: {error}.") from None
    elif isinstance(raw, bytes) and not raw.isascii():
        from bs4 import UnicodeDammit

        found = UnicodeDammit(raw, user_encodings=["utf-8", "cp1252"])
        if found.original_encoding not in _ENCODINGS or found.contains_replacement_characters:
            raise _unknown_encoding()
        if found.original_encoding == "cp1252":
            reading.notes.append(
                "The file was read as Windows-1252. If labels look wrong, name its encoding=."
            )
        raw = raw if found.original_encoding == "utf-8" else found.unicode_markup or ""
    data = (raw.encode(errors="replace") if isinstance(raw, str) else raw).removeprefix(b"\xef\xbb\xbf")
    if re.match(rb'(?i)\s*(<[?!]|<html|<table|(\[\s*)?\{\s*")', data):
        raise InputError(
            "The file holds HTML, XML or JSON, whatever its name. Save it as CSV or as a workbook."
        )
    if b"\0" in data:
        # Some exports pad a cell with NUL. A header that has one is not text.
        if b"\0" in data.splitlines()[0]:
            raise _unknown_encoding()
        data = data.replace(b"\0", b"")
    if b"\r" not in data or b"\r\n" in data[: data.find(b"\n") + 1]:
        return data
    # A return by itself ends an old Mac's line. Among Unix lines it is a part of some pasted text.
    return re.sub(b"\r(?!\n)", b"\n" if data.count(b"\r") >= data.count(b"\n") else b" ", data)


def _unknown_encoding() -> InputError:
    return InputError(
        "The file is in no format that can be read. If it is text, but not UTF-8, UTF-16 or Windows-1252, "
        "name its encoding= (--encoding). Otherwise save it as CSV."
    )
