"""The ``series`` and ``demo`` commands."""

import pandas as pd

import bayesresample as br
from bayesresample.cli.output import NOT_CONVERGED, Output
from bayesresample.cli.reading import Options, read_for, take
from bayesresample.tables.write import as_json, write_csv


def _take_numbers(options: Options, *names: str) -> Options:
    """Those of the options that are plain numbers, and so name no column and no duration."""
    found = [name for name in names if pd.notna(pd.to_numeric(options.get(name, ""), errors="coerce"))]
    return {name: float(text) for name, text in take(options, *found).items()}


def series(options: Options) -> int:
    output = Output(options)
    numbers = _take_numbers(options, "time_step", "trials", "exposure")
    table = read_for(options, "time") if "file" in options else br.datasets.two_group_article()
    asked, resampling = take(options, "level", "rope"), take(options, "n_resamples")
    groups, scale = options.pop("contrast", None), options.pop("scale", None)
    if options.pop("independent", False):
        options["subject"] = None
    options |= numbers
    if options.get("model") == "general":
        del options["model"]
    if "model" in options and (others := take(options, "family", "event", "trials", "exposure")):
        raise br.InputError(f"The article's model is Gaussian. Leave out --model or --{next(iter(others))}.")
    options["paired"] = not options.pop("unpaired", False)
    fit = br.two_group_series(table, **options) if "model" in options else br.series(table, **options)
    if scale:
        fit = fit.on_scale(scale)
    if groups:
        fit = fit.contrast(*groups)
    summary = fit.summary(**asked).reset_index()
    if "table" in output.paths:
        write_csv(summary, output.paths["table"])
    if "netcdf" in output.paths:
        fit.save(output.paths["netcdf"])
    output.write(fit, lambda: br.compare(fit, **asked, **resampling, **output.words), table)
    if output.json:
        settings = {name: getattr(fit, name) for name in ("model", "engine", "seed", "priors", "converged")}
        settings["contrast"] = ", ".join(fit.contrasts)
        tables = {
            "table": summary,
            "curves": fit.curves(asked.get("level", 0.95)).reset_index(),
            "windows": fit.windows(**asked),
            "pointwise_windows": fit.windows(False, **asked),
        }
        about = {"diagnostics": fit.diagnostics.reset_index(), "notes": fit.notes}
        print(
            as_json(
                tables | about | {"settings": settings | dict(fit.settings) | {"version": br.__version__}}
            )
        )
    else:
        print(fit.finding(**asked))
    return 0 if fit.converged else NOT_CONVERGED


def demo(options: Options) -> int:
    if not options.get("json"):
        print("Simulated data: group 2 is truly higher by 0.5 from time 8 to 12, and equal elsewhere.\n")
    return series(options)
