"""Fitting a multilevel model: choosing an engine, and drawing until the chains agree."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core import diagnostics
from bayesresample.core.blas import one_blas_thread
from bayesresample.core.columns import role_column
from bayesresample.core.identifiers import check_identifiers
from bayesresample.core.posterior import Posterior
from bayesresample.core.progress import announce
from bayesresample.errors import InputError
from bayesresample.models.families import Family
from bayesresample.models.formulas import Formula, GroupTerm, Terms
from bayesresample.models.model import Model
from bayesresample.models.multilevel import doubts
from bayesresample.models.multilevel.fitted import Fitted
from bayesresample.models.multilevel.groupings import Grouping, count_groups, groupings_of
from bayesresample.models.multilevel.result import MultilevelPosterior
from bayesresample.models.multilevel.target import make_target
from bayesresample.samplers.driver import Settings, settle

ENGINES = ("auto", "stan", "gibbs")
MOST_EFFECT_DRAWS = 1_000_000_000  # at 4 bytes each
_DRAWS, _FEWER_DRAWS = 1000, 500
# From this ESS up, R-hat seldom fails by chance, so the verdict can wait until it is asked for.
_AMPLE_ESS = 900


def with_cluster(formula: Formula, data: pd.DataFrame, cluster: Any) -> tuple[Formula, pd.DataFrame]:
    """With a varying intercept for the clusters, unless a term has their groups already."""
    column = role_column(data, cluster, "cluster")
    name = column.name
    if name not in data or not data[name].equals(column):
        while name in data:
            name = f"{name}_"
        data = data.copy(deep=False)
        data[name] = column.array
    terms, count = formula.right.groups, partial(count_groups, data)
    if any(count(*own.by) == count(*own.by, name) == count(name) for own in terms):
        return formula, data
    right = replace(formula.right, groups=(*terms, GroupTerm(Terms(True, (), (), ()), (name,), True)))
    return replace(formula, text=f"{formula.text} + (1 | {name})", right=right), data


def has_lone_rows(model: Model) -> bool:
    """Whether the last term's groups are single rows, to which a varying intercept would add nothing."""
    codes = pd.factorize(model.rows.table[model.formula.right.groups[-1].by[0]])[0]
    return doubts.has_row_noise(model) and doubts.is_row_by_row(model, codes)


def is_slow(family: Family, n_rows: int, n_levels: int) -> bool:
    """Whether a fit would take over half a minute or so, which is too long to run unasked."""
    return n_levels > 30_000 or (not family.is_linear and n_rows > 50_000)


def _settled(n_parameters: int, n_effects: int, draws: int | None, **options: Any) -> Settings:
    settings = settle(n_parameters, draws=_DRAWS if draws is None else draws, **options)
    if draws is None and settings.chains * _DRAWS * n_effects > MOST_EFFECT_DRAWS / 2:
        settings = replace(settings, draws=_FEWER_DRAWS)
    if (size := settings.chains * settings.draws * n_effects) > MOST_EFFECT_DRAWS:
        raise InputError(
            f"{settings.chains} chains of {settings.draws:,} draws of {n_effects:,} group effects make "
            f"{size:,} values, and the limit is {MOST_EFFECT_DRAWS:,}. Ask for fewer draws or chains."
        )
    return settings


def _shortfalls(drawn: Posterior) -> Sequence[str]:
    """Without the warning, as the chains may yet be run again."""
    sizes = [diagnostics.batch_ess(own.flat) for own in drawn.variables.values()]
    if np.concatenate(sizes).min() > _AMPLE_ESS and not drawn.divergences:
        return []
    return diagnostics.judge(drawn.variables, drawn.sampling).problems


@one_blas_thread()
def fit_multilevel(
    model: Model, priors: Any, engine: str, notes: list[str], *, draws: int | None, **options: Any
) -> MultilevelPosterior:
    """A number of ``draws`` is used as it is. By default the chains run longer until they converge."""
    groupings = groupings_of(model.formula.right.groups, model.rows)
    for column, labels in {own.name: own for each in groupings for own in each.levels.levels}.items():
        notes += check_identifiers(labels, column)
    target, units, prior = make_target(model, groupings, priors)
    settings = _settled(len(model.terms) + len(target.known), target.parts[-1].start, draws, **options)
    notes += doubts.confounding(model, groupings, target)
    name = "stan" if engine == "stan" else "gibbs"
    remedy = "Ask for more draws, give firmer priors, or leave out a group term."
    shortfalls: Sequence[str] = []
    for sampled in import_module(f"bayesresample.models.multilevel.{name}_engine").attempts(target, settings):
        fitted = Fitted(model, groupings, target, units, sampled)
        drawn = Posterior(
            variables=fitted.parameters() | fitted.effect_variables(slowest_only=True),
            method="posterior",
            seed=settings.seed,
            heading=f"Posterior of the {model.title}",
            notes=notes,
            sampling=replace(sampled.sampling, remedy=remedy),
        )
        if draws is not None or not (shortfalls := _shortfalls(drawn)):
            break
        announce(f"The chains fall short: {shortfalls[0]}.", settings.progress)
    if shortfalls:
        drawn.convergence  # noqa: B018
    notes += doubts.overdispersion(fitted)
    if [own.columns for own in groupings] == [("Intercept",)]:
        notes += doubts.missing_slopes(fitted)
    remarks = [_sizes(model, groupings), f"Engine: {name}", f"Priors: {prior.description}"]
    return MultilevelPosterior(drawn.screened(), model, remarks, _prior=prior, _fitted=fitted)


def _sizes(model: Model, groupings: Sequence[Grouping]) -> str:
    levels = ", ".join(f"{len(own.levels):,} levels of {own.name}" for own in groupings)
    return f"{model.glm.size:,} rows in {levels}"
