"""Compiling a Stan program once, into the user's cache."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

from filelock import FileLock

from bayesresample.cmdstan import steps
from bayesresample.cmdstan.child import StepError, run_step
from bayesresample.cmdstan.sources import Sources, place_of, read_sources
from bayesresample.cmdstan.toolchain import Toolchain, build_dir, find_toolchain, require_toolchain
from bayesresample.core.progress import announce
from bayesresample.errors import StanError


def stan_dir() -> Path:
    """The Stan sources: inside an installed package, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "stan" if (package / "stan").is_dir() else package.parent / "stan"


def _options(program: Path | str) -> dict[str, Any]:
    """Only our own programs go without range checks. In another, a bad index would read stray memory."""
    is_ours = isinstance(program, Path) and program.resolve().is_relative_to(stan_dir().resolve())
    # Stan's default, -O3, takes five times as long to compile our programs and barely speeds them up.
    return {"O": "2"} | ({"STAN_NO_RANGE_CHECKS": True} if is_ours else {})


def _target(program: Path | str, sources: Sources, toolchain: Toolchain) -> Path:
    """Where the compiled program belongs. The name changes with its sources and the toolchain."""
    key = hashlib.sha256(repr((*sources, _options(program), str(toolchain))).encode()).hexdigest()[:16]
    return build_dir() / f"{Path(sources.name).stem}-{key}{'.exe' if os.name == 'nt' else ''}"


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
    return toolchain is not None and _target(program, read_sources(program, stan_dir()), toolchain).exists()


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
    if toolchain is None:
        return None
    record = _failure_record(_target(program, read_sources(program, stan_dir()), toolchain))
    return record.read_text(encoding="utf-8") if record.exists() else None


def executable(program: Path | str, *, progress: bool | None = None) -> Path:
    """The compiled program. It is built again only when it, what it includes or the toolchain changes."""
    toolchain, sources = require_toolchain(), read_sources(program, stan_dir())
    target = _target(program, sources, toolchain)
    if target.exists():
        return target
    announce(f"Compiling {place_of(program).name}. This takes about a minute, and happens once.", progress)
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                _compile(program, sources, toolchain, target)
    except OSError as error:
        raise StanError(
            f"Cannot compile into {target.parent} ({error.strerror}). "
            "Set BAYESRESAMPLE_CACHE to a folder that you can write to."
        ) from error
    return target


def _compile(program: Path | str, sources: Sources, toolchain: Toolchain, target: Path) -> None:
    try:
        run_step(
            steps.compile_program,
            target.parent,
            cmdstan=toolchain.cmdstan,
            prefix=toolchain.conda_prefix,
            **sources._asdict(),
            options=_options(program),
            target=target,
        )
    except StepError as error:
        message = f"{toolchain} could not compile {place_of(program).name}.{_cause(str(error))}"
        _failure_record(target).write_text(message, encoding="utf-8")
        raise StanError(message) from None
    _failure_record(target).unlink(missing_ok=True)


def _cause(console: str) -> str:
    """What stanc said of the program, with its line. If it said nothing, the end of what make printed."""
    if found := re.search(
        r"^(?:Syntax|Semantic) error.*?(?=^\S*make\S*: |\Z)", console, re.DOTALL | re.MULTILINE
    ):
        return f"\n{found[0].strip()}"
    return "\n".join(
        [" Check its C++ compiler.", *(line[:300] for line in console.strip().splitlines()[-15:])]
    )
