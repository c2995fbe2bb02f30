"""What each command does. Each returns the exit status."""

import json
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

import bayesresample as br
from bayesresample.core.result import Result
from bayesresample.errors import InputError
from bayesresample.files import check_writable
from bayesresample.tables.write import write_csv

NOT_CONVERGED = 3


def _check_outputs(source: str | None, *paths: str | None) -> None:
    """Refuse, before any long work, an output that cannot be written or would replace another file."""
    taken = [Path(source).resolve()] if source else []
    for path in filter(None, paths):
        if (target := check_writable(path)) in taken:
            raise InputError(f"{path} is named twice, and would be overwritten. Choose another name.")
        taken.append(target)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows for JSON, which has no NaN or infinity. Numbers keep every digit."""
    finite = table.notna() & ~table.isin([float("inf"), float("-inf")])
    return table.astype(object).where(finite, None).to_dict("records")


def _print(result: Result, options: Namespace, settings: Mapping[str, Any], **tables: pd.DataFrame) -> None:
    if not options.json:
        print(result)
        return
    tables = {"table": result.summary().reset_index()} | tables
    document = {name: _records(table) for name, table in tables.items()}
    about = {"notes": list(result.notes), "settings": {**settings, "version": br.__version__}}
    print(json.dumps(document | about, indent=1, default=lambda time: time.isoformat()))


def series(options: Namespace) -> int:
    _check_outputs(options.file, options.table, options.figure, options.netcdf)
    if options.figure:
        import matplotlib

        from bayesresample.display.style import figure_format, save_figure

        matplotlib.use("agg")
        figure_format(options.figure)
    shared = (
        "time",
        "value",
        "group",
        "reference",
        "subject",
        "log",
        "engine",
        "priors",
        "draws",
        "warmup",
        "chains",
        "workers",
    )
    fit = br.two_group_series(
        br.read_table(options.file) if options.file else br.datasets.two_group_article(),
        rng=options.seed,
        **{name: getattr(options, name) for name in shared},
    )
    if options.table:
        write_csv(fit.summary().reset_index(), options.table)
    if options.figure:
        save_figure(fit.plot(), options.figure)
    if options.netcdf:
        fit.save(options.netcdf)
    settings = {"engine": fit.engine, "seed": fit.seed, "contrast": fit.contrast, "priors": fit.priors}
    _print(
        fit,
        options,
        {**settings, **fit.settings, "converged": fit.converged},
        windows=fit.windows(),
        pointwise_windows=fit.windows(simultaneous=False),
        diagnostics=fit.diagnostics.reset_index(),
    )
    return 0 if fit.converged else NOT_CONVERGED


def demo(options: Namespace) -> int:
    if not options.json:
        print("Simulated data: group 2 is truly higher by 0.5 from time 8 to 12, and equal elsewhere.\n")
    return series(options)


def install_stan(options: Namespace) -> int:
    from bayesresample.cmdstan.build import executable, stan_dir

    toolchain = br.install_stan(progress=True)
    for program in sorted(stan_dir().glob("*.stan")):
        executable(program, progress=True)
    print(f"Ready: {toolchain}")
    return 0
