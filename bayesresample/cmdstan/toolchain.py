"""Where CmdStan, its compiler and our compiled programs are."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from bayesresample.errors import StanError

OLDEST_VERSION = (2, 37)
INSTALLED_VERSION = "2.39"
HOW_TO_GET = "Run `bayesresample install-stan`, or set CMDSTAN to a CmdStan folder of version 2.37 or newer."


def cache_dir() -> Path:
    """The user's cache, or the folder that BAYESRESAMPLE_CACHE names."""
    chosen = os.environ.get("BAYESRESAMPLE_CACHE") or platformdirs.user_cache_dir("bayesresample", False)
    return Path(chosen).expanduser().absolute()


def build_dir() -> Path:
    """The cache, or a private stand-in where its path has a character that make cannot handle."""
    cache = cache_dir()
    if re.fullmatch(r"[\w./\\:+-]+", str(cache)):
        return cache
    if os.name == "nt":
        return Path(os.environ["PUBLIC"], "bayesresample")
    folder = Path(f"/var/tmp/bayesresample-{os.getuid()}")
    # Programs are run from here, so another user must not have put it there first.
    if os.path.lexists(folder) and folder.lstat().st_uid != os.getuid():
        raise StanError(
            f"{folder} belongs to another user. Set BAYESRESAMPLE_CACHE to a path without spaces."
        )
    return folder


def install_prefix() -> Path:
    return build_dir() / f"cmdstan-{INSTALLED_VERSION}"


def install_marker() -> Path:
    """The file that an installation writes last."""
    return install_prefix() / "installed"


@dataclass(frozen=True)
class Toolchain:
    """A CmdStan that can compile."""

    cmdstan: Path
    version: tuple[int, ...]

    @property
    def conda_prefix(self) -> Path | None:
        """The conda environment that holds it: in ``bin``, or on Windows in ``Library/bin``."""
        above = self.cmdstan.parents[1:3] if self.cmdstan.parent.name == "bin" else ()
        return next((folder for folder in above if (folder / "conda-meta").is_dir()), None)

    def __str__(self) -> str:
        return f"CmdStan {'.'.join(map(str, self.version))} at {self.cmdstan}"


def _toolchain_at(folder: Path) -> Toolchain | None:
    makefile = folder / "makefile"
    text = makefile.read_text(errors="replace") if makefile.is_file() else ""
    found = re.search(r"CMDSTAN_VERSION := (\d+)\.(\d+)\.(\d+)", text)
    version = tuple(map(int, found.groups())) if found else ()
    return Toolchain(folder.resolve(), version) if version >= OLDEST_VERSION else None


def find_toolchain() -> Toolchain | None:
    """The CmdStan that CMDSTAN names, else the newest in ``~/.cmdstan``, else the one we installed."""
    named = [Path(os.environ["CMDSTAN"]).expanduser()] if os.environ.get("CMDSTAN") else []
    prefixes = [install_prefix()] if install_marker().exists() else []
    for folders in (
        named,
        Path.home().glob(".cmdstan/cmdstan-*"),
        [prefix / place / "cmdstan" for prefix in prefixes for place in ("bin", "Library/bin")],
    ):
        if usable := [toolchain for toolchain in map(_toolchain_at, folders) if toolchain]:
            return max(usable, key=lambda toolchain: toolchain.version)
    return None


def require_toolchain() -> Toolchain:
    if toolchain := find_toolchain():
        return toolchain
    named = os.environ.get("CMDSTAN")
    cause = f"CMDSTAN is {named}, which holds no recent CmdStan." if named else "CmdStan was not found."
    raise StanError(f'{cause} {HOW_TO_GET} The built-in engine, "gibbs", needs neither.')
