"""Compiling, sampling and installing, each run as a script in a process of its own.

Compiling changes the working directory and needs conda's environment. CmdStanPy keeps a temporary folder,
and does not say which processes its chains are. The installer runs an event loop, and can crash Python on
its way out. None of that belongs in the user's process. Like the janitor, this imports nothing of the
package.
"""

import json
import os
import pickle
import re
import shlex
import subprocess
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

JOB, OUTCOME, FAILED = "job.pickle", "outcome.pickle", "Failed: "
_PRINT_ENVIRONMENT = "import json, os; print(); print(json.dumps(dict(os.environ)))"


def _activate(folder: Path, cmdstan: Path, prefix: Path | None) -> None:
    """Take on the environment that ``conda activate`` gives: only its own compiler links conda's CmdStan."""
    if prefix is not None:
        from rattler.shell import ActivationVariables, Shell, activate

        windows, active = os.name == "nt", os.environ.get("CONDA_PREFIX")
        variables = ActivationVariables(Path(active) if active else None)
        text = activate(prefix, variables, Shell.cmd_exe if windows else Shell.bash).script
        report = [sys.executable, "-I", "-c", _PRINT_ENVIRONMENT]
        script = folder / ("activate.bat" if windows else "activate.sh")
        script.write_text(f"{text}\n{subprocess.list2cmdline(report) if windows else shlex.join(report)}\n")
        printed = subprocess.check_output(["cmd", "/d", "/c", script] if windows else ["bash", script])
        os.environ.clear()
        os.environ.update(json.loads(printed.splitlines()[-1]))
    os.environ["CMDSTAN"] = str(cmdstan)


def write_sources(folder: Path, name: str, text: str, includes: Mapping[str, str]) -> tuple[Path, Path]:
    """The copy of a program, and the folder of what it includes."""
    library, program = folder / "includes", folder / "program" / name
    library.mkdir()
    for path, source in [(program, text), *((library / own, source) for own, source in includes.items())]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source, encoding="utf-8")
    return program, library


def with_own_names(message: str) -> str:
    """The user knows the files by their own names, and not by those of the copies."""
    return re.sub(r"'[^'\n]*bayesresample-\w+[/\\](?:program|includes)[/\\]", "'", message)


def compile_program(
    folder: Path,
    cmdstan: Path,
    prefix: Path | None,
    name: str,
    text: str,
    includes: Mapping[str, str],
    options: dict[str, Any],
    target: Path,
) -> None:
    import cmdstanpy

    _activate(folder, cmdstan, prefix)
    program, library = write_sources(folder, name, text, includes)
    built = cmdstanpy.compile_stan_file(
        program, stanc_options={"include-paths": [library.as_posix()]}, cpp_options=options
    )
    os.replace(built, target)


def _find_libraries(folder: Path, cmdstan: Path, prefix: Path | None) -> None:
    """Elsewhere a program knows where its libraries are. Windows looks for them on the PATH."""
    _activate(folder, cmdstan, prefix if os.name == "nt" else None)


def sample(
    folder: Path,
    cmdstan: Path,
    prefix: Path | None,
    executable: Path,
    data: Mapping[str, Any],
    names: Sequence[str],
    options: Mapping[str, Any],
) -> dict[str, Any]:
    import cmdstanpy

    _find_libraries(folder, cmdstan, prefix)
    fit = cmdstanpy.CmdStanModel(exe_file=executable).sample(data, output_dir=folder, **options)

    def by_chain(name: str) -> Any:
        if name.endswith("__"):
            return fit.method_variables()[name].T
        draws = fit.stan_variable(name)
        return draws.reshape(fit.chains, fit.num_draws_sampling, *draws.shape[1:])

    return {name: by_chain(name) for name in names}


def run_chains(
    folder: Path,
    cmdstan: Path,
    prefix: Path | None,
    executable: Path,
    files: Mapping[str, str],
    trial: Sequence[str],
    chains: Sequence[Sequence[str]],
    most_columns: int,
    workers: int,
    show_progress: bool,
) -> tuple[list[str], Any]:
    """Stan's columns, and each chain's draws (1, draw, column) unless there are too many.

    ``trial`` and each of ``chains`` are the program's arguments, which may name the ``files``. Loading
    CmdStanPy here, and its three readings of the output, would take longer than many programs do.
    """
    import stanio

    _find_libraries(folder, cmdstan, prefix)
    for name, text in files.items():
        (folder / name).write_text(text)

    def run(number: int, arguments: Sequence[str]) -> tuple[str, Any]:
        # More digits would show rounding as movement, as on the diagonal of a correlation matrix.
        command = [str(executable), "output", f"file={number}.csv", "sig_figs=15", *arguments]
        last: deque[str] = deque(maxlen=30)
        with subprocess.Popen(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        ) as chain:
            for line in chain.stdout or ():
                if not line.startswith("Iteration:"):
                    last.append(line)
                elif number and show_progress:
                    print(f"Chain [{number}] {line}", end="")
        if chain.returncode:
            # Stan first prints its settings, one to a line.
            said = [line for line in last if not re.fullmatch(r"\s*(\w+( = .*)?)?\s*", line)]
            raise RuntimeError("".join(said) or "It was ended, perhaps for lack of memory or disk space.")
        return stanio.read_csv(str(folder / f"{number}.csv"))

    columns = run(0, trial)[0].split(",")
    if len(columns) > most_columns:
        return columns, None
    with ThreadPoolExecutor(workers) as pool:
        return columns, [draws for _, draws in pool.map(run, range(1, len(chains) + 1), chains)]


def install(folder: Path, prefix: Path, version: str, marker: Path) -> None:
    import asyncio

    import rattler

    async def fetch() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [f"cmdstan {version}.*"],
            gateway=rattler.Gateway(cache_dir=folder / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=folder / "packages", show_progress=False)

    asyncio.run(fetch())
    marker.touch()


def _main(folder: Path) -> None:
    """The outcome's file appears whole or not at all. A failure is printed, as the disk may be full."""
    try:
        with (folder / JOB).open("rb") as file:
            step, arguments = pickle.load(file)
        outcome = globals()[step](folder, **arguments)
        with (folder / "partial").open("wb") as file:
            pickle.dump(outcome, file, pickle.HIGHEST_PROTOCOL)
        (folder / "partial").rename(folder / OUTCOME)
    except Exception as error:
        print(f"\n{FAILED}{json.dumps(with_own_names(str(error)))}")


if __name__ == "__main__":
    _main(Path(os.environ["TMPDIR"]))
