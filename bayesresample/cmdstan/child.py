"""The steps that run in a process of their own.

Compiling changes the working directory and reads the environment. The installer runs an event loop,
and can crash Python on its way out. Neither belongs in the user's process.
"""

import os
import subprocess
import sys
from pathlib import Path

# Stan's default, -O3, takes five times as long to compile our programs and barely speeds them up.
CPP_OPTIONS = {"STAN_NO_RANGE_CHECKS": True, "O": "2"}


def run_step(step: str, folder: Path, *arguments: str, variables: dict[str, str] | None = None) -> str:
    """Run a step in a scratch folder and return the end of what it printed. Judge it by its files."""
    environment = os.environ | (variables or {}) | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
    command = [sys.executable, "-P", __file__, step, str(folder), *arguments]
    finished = subprocess.run(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    return "\n".join(line[:300] for line in finished.stdout.strip().splitlines()[-15:])


def _compile(folder: Path, name: str) -> None:
    import cmdstanpy

    built = cmdstanpy.compile_stan_file(folder / name, cpp_options=CPP_OPTIONS)
    Path(built).rename(folder / "built")


def _install(folder: Path, prefix: str, version: str, marker: str) -> None:
    import asyncio

    from rattler import Gateway, VirtualPackage, install, solve

    async def fetch() -> None:
        records = await solve(
            ["conda-forge"],
            [f"cmdstan {version}.*"],
            gateway=Gateway(cache_dir=folder / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, prefix, cache_dir=folder / "packages", show_progress=False)

    asyncio.run(fetch())
    Path(marker).touch()


if __name__ == "__main__":
    try:
        if sys.argv[1] == "compile":
            _compile(Path(sys.argv[2]), *sys.argv[3:])
        else:
            _install(Path(sys.argv[2]), *sys.argv[3:])
    except Exception as error:
        sys.exit(str(error))
