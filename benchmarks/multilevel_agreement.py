"""Multilevel fits of real data beside lme4's and rstanarm's, and our two engines beside each other.

    python -m benchmarks.multilevel_agreement [name ...]
    python -m benchmarks.multilevel_agreement --refit-peers

The peers' fits are kept in tests/data/multilevel.json, which the second command writes again in about a
quarter of an hour. InstEval is too slow for rstanarm and for Stan.

A gap is the largest distance of a peer's estimate from our median, in our posterior SDs. lme4 gives the
peak of a likelihood and rstanarm has other priors, so some gap is due, most of all for an SD of few levels.
SE is the range of our terms' SDs over the peer's. The last column is the largest distance between the
engines' means in Monte Carlo SEs, over all that the summary lists. Past 4 it is a miss.
"""

import json
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import bayesresample as br
from benchmarks import multilevel_peers as peers

STORED = Path(__file__).parent.parent / "tests" / "data" / "multilevel.json"
_LARGE = "InstEval"


def refit_peers() -> None:
    found = {
        name: case._asdict()
        | {"lme4": peers.lme4(case)}
        | ({} if name == _LARGE else {"rstanarm": peers.rstanarm(case)})
        for name, case in peers.CASES.items()
    }
    STORED.write_text(
        "{\n" + ",\n".join(f'"{name}": {json.dumps(own)}' for name, own in found.items()) + "\n}\n"
    )


def beside(fit, peer: dict) -> str:
    terms = list(fit.model.terms)
    theirs = pd.Series(dict(zip(terms, np.atleast_1d(peer["terms"]), strict=True)) | peer["scales"])
    gaps, ratios = ((fit.estimate - theirs) / fit.se).abs(), fit.se[terms] / peer["errors"]
    worst = gaps[terms].max(skipna=False), gaps.drop(terms).max(skipna=False)
    return f"{worst[0]:.2f} | {worst[1]:.2f} | {ratios.min():.2f} to {ratios.max():.2f}"


def between_engines(gibbs, stan) -> str:
    errors = [array_stats.mcse(own.draws, chain_axis=0, draw_axis=1) for own in (gibbs, stan)]
    worst = ((gibbs.mean - stan.mean).abs() / np.hypot(*errors)).max()
    return f"{worst:.1f}" + " MISSED" * (worst > 4 or not (gibbs.converged and stan.converged))


def main(names: list[str]) -> None:
    stored = json.loads(STORED.read_text())
    print("| Data | lme4: terms | scales | SE | rstanarm: terms | scales | SE | Engines |")
    for name in names or peers.CASES:
        case = peers.CASES[name]
        fit = partial(br.regression, case.formula, case.table(), family=case.family, rng=1)
        gibbs = fit()
        cells = [beside(gibbs, stored[name]["lme4"])]
        if name != _LARGE:
            cells += [beside(gibbs, stored[name]["rstanarm"]), between_engines(gibbs, fit(engine="stan"))]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.ModelWarning)
    refit_peers() if sys.argv[1:] == ["--refit-peers"] else main(sys.argv[1:])
