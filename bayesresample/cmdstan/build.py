"""Compiling a Stan program once, into the user's cache."""

import hashlib
import os
import shutil
from pathlib import Path

from filelock import FileLock

from bayesresample.cmdstan.child import CPP_OPTIONS, run_step
from bayesresample.cmdstan.scratch import scratch
from bayesresample.cmdstan.toolchain import Toolchain, build_dir, require_toolchain
from bayesresample.core.progress import announce
from bayesresample.errors import StanError


def stan_dir() -> Path:
    """The Stan sources: inside an installed package, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "stan" if (package / "stan").is_dir() else package.parent / "stan"


def _sources(program: Path) -> dict[str, str]:
    """A program and those of our function files that it includes, by relative path."""
    text = program.read_text(encoding="utf-8")
    included = [line.split()[1] for line in text.splitlines() if line.lstrip().startswith("#include")]
    return {program.name: text} | {name: (stan_dir() / name).read_text(encoding="utf-8") for name in included}


def _key(sources: dict[str, str], toolchain: Toolchain) -> str:
    recipe = (sources, CPP_OPTIONS, toolchain.version, toolchain.variables())
    return hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]


def executable(program: Path, *, progress: bool | None = None) -> Path:
    """The compiled program. It is built again only when its source or the toolchain changes."""
    toolchain, sources = require_toolchain(), _sources(program)
    suffix = ".exe" if os.name == "nt" else ""
    target = build_dir() / f"{program.stem}-{_key(sources, toolchain)}{suffix}"
    if target.exists():
        return target
    announce(f"Compiling {program.name}. This takes about a minute, and happens once.", progress)
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                _compile(program.name, sources, toolchain, target)
    except OSError as error:
        raise StanError(
            f"Cannot compile into {target.parent} ({error.strerror}). "
            "Set BAYESRESAMPLE_CACHE to a folder that you can write to."
        ) from error
    return target


def _compile(name: str, sources: dict[str, str], toolchain: Toolchain, target: Path) -> None:
    with scratch(target.parent) as folder:
        for relative, text in sources.items():
            (folder / relative).parent.mkdir(exist_ok=True)
            (folder / relative).write_text(text, encoding="utf-8")
        output = run_step("compile", folder, name, variables=toolchain.variables())
        if not (folder / "built").exists():
            raise StanError(f"{toolchain} could not compile {name}. Check its C++ compiler.\n{output}")
        shutil.move(folder / "built", target)
