"""Stan's columns of draws as named variables, and as ArviZ's groups."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayesresample.cmdstan.declarations import Declarations
from bayesresample.core.variables import Variable, numbered

Groups = dict[str, dict[str, Variable]]
_STATISTICS = {
    "lp__": ("lp", float),
    "accept_stat__": ("acceptance_rate", float),
    "stepsize__": ("step_size", float),
    "treedepth__": ("tree_depth", np.int64),
    "n_leapfrog__": ("n_steps", np.int64),
    "divergent__": ("diverging", bool),
    "energy__": ("energy", float),
}


def _label(column: str) -> str:
    """``theta[1,2]`` for the column ``theta.1.2``, and ``pair.2[1]`` for a tuple's ``pair:2.1``."""
    parts = (part.split(".") for part in column.split(":"))
    return ".".join(name + f"[{','.join(place)}]" * bool(place) for name, *place in parts)


def named_variables(columns: Sequence[str], draws: np.ndarray) -> dict[str, Variable]:
    """From draws (chain, draw, column). Each column of a tuple or complex number is a variable of its own."""
    variables, start = {}, 0
    by_name = itertools.groupby(
        map(_label, columns), lambda label: re.sub(r"^(\w+)\[[\d,]+\]$", r"\1", label)
    )
    for name, own in by_name:
        labels = list(own)
        shape = tuple(int(size) for size in re.findall(r"\d+", labels[-1].removeprefix(name)))
        # Stan's first index moves fastest.
        values = draws[:, :, start : start + len(labels)].reshape(*draws.shape[:2], *shape, order="F")
        variables[name] = Variable(values, numbered(name, shape, first=1), may_be_constant=True)
        start += len(labels)
    return variables


def sampler_statistics(variables: Mapping[str, Variable], max_treedepth: int) -> dict[str, Variable]:
    """Under ArviZ's names."""
    found = {name: variables[column].values.astype(kind) for column, (name, kind) in _STATISTICS.items()}
    found["reached_max_treedepth"] = found["tree_depth"] >= max_treedepth
    return {name: Variable(values) for name, values in found.items()}


def sorted_into_groups(
    variables: Mapping[str, Variable], data: Mapping[str, Any], declared: Declarations, outcome: str | None
) -> Groups:
    """``log_lik`` and ``y_rep`` take the name of the ``outcome``, by which ArviZ matches them to the data.

    Any other ``x_rep`` replicates the data ``x``.
    """
    groups: Groups = {"posterior": {}, "log_likelihood": {}, "posterior_predictive": {}, "observed_data": {}}
    for name, variable in variables.items():
        group, key = _place(name, data, outcome) if name in declared.computed else ("posterior", name)
        if key in groups[group]:
            group, key = "posterior", name
        observed = data.get(key) if group != "posterior" else None
        if isinstance(observed, np.ndarray):
            groups["observed_data"][key] = Variable(observed, numbered(key, observed.shape, first=1))
            if observed.shape == variable.values.shape[2:]:
                variable = replace(variable, coords=groups["observed_data"][key].coords)
        is_whole = group == "posterior_predictive" and declared.computed[name]["type"] == "int"
        if is_whole and np.isfinite(variable.values).all():
            variable = replace(variable, values=variable.values.astype(np.int64))
        groups[group][key] = variable
    # A program that only simulates has nothing else to summarise.
    groups["posterior"] = groups["posterior"] or dict(variables)
    return {name: group for name, group in groups.items() if group}


def _place(name: str, data: Mapping[str, Any], outcome: str | None) -> tuple[str, str]:
    if name == "log_lik":
        return "log_likelihood", outcome or name
    if name == "y_rep":
        return "posterior_predictive", outcome or name
    if name.endswith("_rep") and name.removesuffix("_rep") in data:
        return "posterior_predictive", name.removesuffix("_rep")
    return "posterior", name
