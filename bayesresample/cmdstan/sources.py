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


def read_sources(program: Path, library: Path) -> Sources:
    """As for stanc, an include at any depth is relative to the program. Or else to ``library``."""
    includes: dict[str, str] = {}

    def follow(directive: re.Match[str]) -> str:
        name = directive[2].strip('"<>')
        path = next((own for own in (program.parent / name, library / name) if own.is_file()), None)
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

    return Sources(re.sub(r"[^A-Za-z0-9_-]", "_", program.stem) + ".stan", read(program), includes)
