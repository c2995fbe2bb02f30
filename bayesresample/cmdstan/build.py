"""Compiling a Stan program once, into the user's cache."""

import hashlib
import os
import shutil
from pathlib import Path

from filelock import FileLock

from bayesresample.cmdstan.child import CPP_OPTIONS, run_step
from bayesresample.cmdstan.scratch import scratch
from bayesresample.cmdstan.toolchain import Toolchain, build_dir, find_toolchain, require_toolchain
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


def _target(program: Path, toolchain: Toolchain) -> Path:
    """Where the compiled program belongs. The name changes with its sources and the toolchain."""
    recipe = (_sources(program), CPP_OPTIONS, toolchain.version, toolchain.variables())
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]
    return build_dir() / f"{program.stem}-{key}{'.exe' if os.name == 'nt' else ''}"


def _failure_record(target: Path) -> Path:
    return target.with_name(f"{target.name}.failed")


def is_compiled(program: Path) -> bool:
    """Whether a program can run at once, with no wait for the compiler.

    Parameters
    ----------
    program : Path
        A Stan file.

    Returns
    -------
    bool
        False too if there is no CmdStan.
    """
    toolchain = find_toolchain()
    return toolchain is not None and _target(program, toolchain).exists()


def known_failure(program: Path) -> str | None:
    """Why the last attempt to compile a program with this toolchain failed, in any process.

    Parameters
    ----------
    program : Path
        A Stan file.

    Returns
    -------
    str or None
        The message of that attempt's ``StanError``, or None if no attempt is known to have failed.
    """
    toolchain = find_toolchain()
    if toolchain is None or not (record := _failure_record(_target(program, toolchain))).exists():
        return None
    return record.read_text(encoding="utf-8")


def executable(program: Path, *, progress: bool | None = None) -> Path:
    """The compiled program. It is built again only when its source or the toolchain changes."""
    toolchain, sources = require_toolchain(), _sources(program)
    target = _target(program, toolchain)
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
            message = f"{toolchain} could not compile {name}. Check its C++ compiler.\n{output}"
            _failure_record(target).write_text(message, encoding="utf-8")
            raise StanError(message)
        shutil.move(folder / "built", target)
        _failure_record(target).unlink(missing_ok=True)
