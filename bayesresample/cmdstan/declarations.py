"""What a Stan program declares. stanc tells that at once, long before a compile would."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesresample.cmdstan import steps
from bayesresample.cmdstan.build import stan_dir
from bayesresample.cmdstan.sources import place_of, read_sources
from bayesresample.cmdstan.toolchain import require_toolchain
from bayesresample.errors import StanError

# The "type" is "int", "real", "complex" or, for a tuple, a list of declarations. "dimensions" counts axes.
Declaration = dict[str, Any]


@dataclass(frozen=True)
class Declarations:
    """The variables of each block, by name."""

    data: dict[str, Declaration]
    parameters: dict[str, Declaration]
    computed: dict[str, Declaration]  # transformed parameters, and then generated quantities
    expects_nan: bool  # it calls is_nan, so a NaN among its data may be meant


def read_declarations(program: Path | str) -> Declarations:
    """An error in the program is raised here, with its line."""
    sources, stanc = read_sources(program, stan_dir()), require_toolchain().cmdstan / "bin" / "stanc"
    with tempfile.TemporaryDirectory(prefix="bayesresample-") as folder:
        copy, library = steps.write_sources(Path(folder), *sources)
        command = [str(stanc), "--info", f"--include-paths={library.as_posix()}", copy.as_posix()]
        try:
            ran = subprocess.run(
                command, capture_output=True, encoding="utf-8", errors="replace", check=False
            )
        except OSError as error:
            raise StanError(f"Cannot run {stanc}: {error.strerror}. Run `make build` in CmdStan.") from None
    if ran.returncode:
        said = steps.with_own_names(ran.stderr.strip())
        raise StanError(f"Stan could not compile {place_of(program).name}.\n{said}")
    blocks = json.loads(ran.stdout)
    return Declarations(
        blocks["inputs"],
        blocks["parameters"],
        blocks["transformed parameters"] | blocks["generated quantities"],
        "is_nan" in blocks["functions"],
    )
