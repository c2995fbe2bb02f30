"""Running a Stan program's sampler."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayesresample.cmdstan import steps
from bayesresample.cmdstan.build import executable
from bayesresample.cmdstan.child import StepError, run_step
from bayesresample.cmdstan.sources import place_of
from bayesresample.cmdstan.toolchain import require_toolchain
from bayesresample.core.progress import wanted
from bayesresample.errors import StanError

_ITERATION = re.compile(r"Chain \[(\d+)\] Iteration: +(\d+) / (\d+)")


def sample(
    program: Path, data: Mapping[str, Any], names: Sequence[str], *, progress: bool | None, **options: Any
) -> dict[str, np.ndarray]:
    """Draws (chain, draw, ...) of the named variables, such as ``"mu"`` or ``"divergent__"``.

    ``options`` go to ``CmdStanModel.sample``.
    """
    options |= {"show_console": wanted(progress), "show_progress": False, "sig_figs": 12}
    return sample_by(steps.sample, program, progress, data=dict(data), names=list(names), options=options)


def sample_by(step: Callable[..., Any], program: Path | str, progress: bool | None, **more: Any) -> Any:
    """What one of the `steps` that sample returns. The program is compiled first, if need be."""
    compiled, toolchain = executable(program, progress=progress), require_toolchain()
    try:
        with _bars() as watch:
            return run_step(
                step,
                watch=watch,
                cmdstan=toolchain.cmdstan,
                prefix=toolchain.conda_prefix,
                executable=compiled,
                **more,
            )
    except StepError as error:
        console = str(error).split("Command and output files")[0].replace("Error during sampling:", "")
        said = "\n".join(list(dict.fromkeys(filter(None, map(str.strip, console.splitlines()))))[:8])
        raise StanError(f"Stan failed to run {place_of(program).name}.\n{said}") from None


@contextlib.contextmanager
def _bars() -> Iterator[Callable[[str], None]]:
    """Follows Stan's console, with a bar for each chain that appears in it."""
    bars: dict[str, Any] = {}

    def watch(line: str) -> None:
        for chain, done, total in _ITERATION.findall(line):
            if chain not in bars:
                from tqdm.auto import tqdm

                bars[chain] = stack.enter_context(tqdm(desc=f"chain {chain}", total=int(total), leave=False))
            bars[chain].update(int(done) - bars[chain].n)

    with contextlib.ExitStack() as stack:
        yield watch
