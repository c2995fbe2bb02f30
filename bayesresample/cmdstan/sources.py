"""A Stan program and everything that it includes."""

import re
from pathlib import Path
from typing import NamedTuple

from bayesresample.errors import InputError

_INCLUDE = re.compile(r'(#include[ \t]+)("[^"\n]+"|<[^>\n]+>|\S+)')


class Sources(NamedTuple):
    """Ready to be written into another folder, under names that make can handle."""

    name: str
    text: str
    includes: dict[str, str]


def place_of(program: Path | str) -> Path:
    """A program's file. A ``str`` is a program's text, which counts as a file in the working directory."""
    return Path("model.stan") if isinstance(program, str) else program


def read_sources(program: Path | str, library: Path) -> Sources:
    """As for stanc, an include at any depth is relative to the program. Or else to ``library``."""
    place = place_of(program)
    includes: dict[str, str] = {}

    def follow(directive: re.Match[str]) -> str:
        name = directive[2].strip('"<>')
        path = next((own for own in (place.parent / name, library / name) if own.is_file()), None)
        if path is None:  # Either it stands in a comment, or stanc will say where it is missed.
            return directive[0]
        # The copy of a file from above the program's folder must stay inside the new one.
        inside = re.sub(r"\.\.|^/|[:\\]", "__", name)
        if inside not in includes:
            includes[inside] = ""  # A file may include itself.
            includes[inside] = read(path)
        return f'{directive[1]}"{inside}"'

    def read(path: Path) -> str:
        try:
            return _INCLUDE.sub(follow, path.read_text(encoding="utf-8-sig", errors="replace"))
        except OSError as error:
            raise InputError(f"Cannot read the Stan file {path}: {error.strerror}. Check its path.") from None

    text = _INCLUDE.sub(follow, program) if isinstance(program, str) else read(program)
    return Sources(re.sub(r"[^A-Za-z0-9_-]", "_", place.stem) + ".stan", text, includes)
