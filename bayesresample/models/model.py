"""A formula, a family and a design, checked against the data."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_numbers, find_column, first_offender, role_column
from bayesresample.core.declare import declare_rows
from bayesresample.core.design import Design, mean_weight
from bayesresample.errors import InputError
from bayesresample.models import families
from bayesresample.models.families import Family
from bayesresample.models.formulas import Formula, Matrices
from bayesresample.models.glm import Glm, orthogonal_basis
from bayesresample.resampling.shortcuts import with_many_counts_expanded


@dataclass(frozen=True, eq=False)
class Rows:
    """The complete rows of a table in the design's order, with their weights and offset."""

    design: Design
    table: pd.DataFrame
    positions: np.ndarray  # in the user's table
    extras: Mapping[str, pd.Series]

    @property
    def stand_ins(self) -> np.ndarray | None:
        """Which rows are copies of another, that only hold the places of a survey's emptied units."""
        return self.design.columns[1] if len(self.design.columns) > 1 else None

    def matrices(self, formula: Formula, binomial: bool) -> Matrices:
        """Stand-ins take no part in what a formula learns from its rows, such as a mean or a knot."""
        if self.stand_ins is None:
            return formula.matrices(self.table, self.positions, binomial)
        own = np.flatnonzero(~self.stand_ins)
        made = formula.matrices(self.table.iloc[own], self.positions[own], binomial)
        lender = np.argmax(self.positions[own] == self.positions[self.stand_ins.argmax()])
        rows = np.where(self.stand_ins, lender, np.cumsum(~self.stand_ins) - 1)
        return replace(made, x=made.x[rows], offset=made.offset[rows], outcome=made.outcome[rows])

    def numbers(self, role: str, default: float) -> np.ndarray:
        """A copy, which later changes to the user's table cannot reach."""
        given = self.extras.get(role)
        return np.full(len(self.table), default) if given is None else np.array(as_numbers(given))

    @cached_property
    def weights(self) -> np.ndarray:
        weights = self.numbers("weights", 1.0)
        if (weights < 0).any() or not weights.any():
            found = first_offender(self.extras["weights"], weights <= 0)
            raise InputError(f"Weights cannot be negative or all zero, but there is {found}. Correct them.")
        return weights if self.stand_ins is None else weights * ~self.stand_ins


def complete_rows(
    data: pd.DataFrame, columns: list[Any], extras: Mapping[str, Any], expand: bool = False, **design: Any
) -> Rows:
    """``extras`` are further columns by role, each a name, an array or None.

    With ``expand``, each row comes as often as its frequency says.
    """
    named = {role: role_column(data, given, role) for role, given in extras.items() if given is not None}
    declared = declare_rows(
        data, [*(find_column(data, name, "The variable") for name in columns), *named.values()], **design
    )
    declared = declared.expanded() if expand else with_many_counts_expanded(declared)
    positions = declared.columns[0]
    in_order = len(positions) == len(data) and (positions[1:] > positions[:-1]).all()
    # pandas copies on write, so a shallow copy is safe from later changes to the user's table.
    table = data.copy(deep=False) if in_order else data.iloc[positions]
    return Rows(
        declared,
        table,
        positions,
        {role: c.iloc[positions].set_axis(table.index) for role, c in named.items()},
    )


@dataclass(frozen=True, eq=False)
class Model:
    formula: Formula
    matrices: Matrices
    glm: Glm
    rows: Rows
    offset_column: Any  # what offset= was, which new rows need too

    @property
    def family(self) -> Family:
        return self.glm.family

    @property
    def terms(self) -> tuple[str, ...]:
        return self.matrices.terms

    @cached_property
    def design(self) -> Design:
        """The outcome is the design's one column, so that a scheme can make it anew."""
        return replace(self.rows.design, columns=(self.glm.y,), names=("",))

    @property
    def title(self) -> str:
        success = f" (success is {self.matrices.outcome_names[1]})" if self.matrices.is_categorical else ""
        return f"{self.family.label} regression {self.formula.text}{success}"

    @property
    def outcome_name(self) -> str:
        """Of two columns, that of the successes."""
        return self.matrices.outcome_names[-1 if self.matrices.is_categorical else 0]

    def with_family(self, family: Family) -> "Model":
        return replace(self, glm=replace(self.glm, family=family))

    def with_sampling_weights(self) -> "Model":
        """Their scale is no evidence, so they are made to average 1, as in R's svyglm.

        A share's trials and a rate's exposures stay, and a Gaussian model's own variance takes up any scale.
        """
        glm = self.glm
        if glm.family.is_linear or (self.matrices.outcome.shape[1] == 1 and (glm.y % 1).any()):
            return self
        mean = mean_weight(self.rows.weights, self.design.frequency)
        return replace(self, glm=replace(glm, weights=glm.weights / mean))

    def unbounded_terms(self) -> list[str]:
        values = self.glm.first_fit.values(self.glm.to_terms)[0]
        return [term for term, value in zip(self.terms, values, strict=True) if np.isinf(value)]

    def separation(self) -> str | None:
        """What is wrong, if the data have no finite estimate."""
        if self.glm.has_estimate:
            return None
        if not self.glm.first_fit.directions.any():
            raise InputError("The rows of positive weight leave the predictors collinear. Leave out a term.")
        outcomes = "the zeros" if self.family.is_count else "some outcomes"
        return (
            f"The data show separation: the predictors fit {outcomes} perfectly, so "
            f"{listing(self.unbounded_terms())} cannot be estimated."
        )

    @property
    def is_overdispersed(self) -> bool:
        glm = self.glm
        if glm.family.scale_name or not glm.has_estimate or (glm.family.has_trials and not (glm.y % 1).any()):
            return False
        return (
            glm.dispersion > 1.1 and special.chdtrc(glm.residual_df, glm.dispersion * glm.residual_df) < 0.025
        )

    def fit_statistics(self) -> dict[str, float]:
        glm, family, level = self.glm, self.family, np.ones((len(self.glm.y), 1))
        deviance = float(glm.mass @ family.unit_deviance(glm.y, glm.mean, glm.extra))
        null_mean = family.inverse_link(glm.offset)
        if "Intercept" in self.terms:
            null_mean = replace(glm, basis=level, to_terms=np.eye(1), known_extra=glm.extra).mean
        null_deviance = float(glm.mass @ family.unit_deviance(glm.y, null_mean, glm.extra))
        scale = np.sqrt(deviance / glm.size) if family.is_linear else glm.extra
        with np.errstate(all="ignore"):
            log_likelihood = glm.counted(family.log_likelihood(glm.y, glm.weights, glm.eta, scale)).sum()
            return {
                "deviance": deviance,
                "null_deviance": null_deviance,
                "r_squared": float(1 - np.divide(deviance, null_deviance)),
                "aic": float(2 * (len(self.terms) + bool(family.scale_name) - log_likelihood)),
                "dispersion": glm.dispersion,
            }

    def new_rows(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        x, offset = self.matrices.encoding.new_rows(table)
        if self.offset_column is None:
            return x, offset
        if not isinstance(self.offset_column, str):
            raise InputError(
                "New rows cannot share an offset array. Write offset(...) in the formula instead."
            )
        return x, offset + as_numbers(find_column(table, self.offset_column, "offset"))


def _basis(matrices: Matrices, design: Design, family: Family) -> tuple[np.ndarray, np.ndarray]:
    """Where there is none, the message adds what in the formula is the likely cause."""
    try:
        return orthogonal_basis(matrices.x, matrices.terms, design.frequency, spare=bool(family.scale_name))
    except InputError as error:
        uses = Counter(chain(*matrices.encoding.sources.values()))
        if len(matrices.x) <= len(matrices.terms) < 2 * max(uses.values(), default=0):
            raise InputError(f"{error} Most come from {uses.most_common(1)[0][0]!r}.") from None
        if any("[False]" in term for term in matrices.terms):
            raise InputError(
                f"{error} As in R, a condition in an interaction has a column for False too. To multiply by "
                "it, write as.numeric(condition)."
            ) from None
        raise


def _read_outcome(
    matrices: Matrices, family: Family | None, weights: np.ndarray
) -> tuple[Family, np.ndarray, np.ndarray]:
    """The family, the outcome and the weights. A binomial outcome is a share, and its weight the trials."""
    columns, names = matrices.outcome, matrices.outcome_names
    y = columns[:, -1]
    if columns.shape[1] == 2:
        if family and not family.has_trials:
            raise InputError(
                f"The outcome has the columns {listing(names)}. It must be one number or, with "
                'family="binomial", two categories or successes + failures.'
            )
        if columns.min() < 0:
            raise InputError(
                f"A count cannot be negative, but {names[columns.min(axis=0).argmin()]} has "
                f"{columns.min():g}. Give the successes, and then the failures."
            )
        trials = columns.sum(axis=1)
        y = y if matrices.is_categorical else columns[:, 0] / np.where(trials == 0, 1, trials)
        return families.BINOMIAL, y, weights * trials
    family = family or families.suggest_family(y)
    family.check(y, names[0])
    return family, y, weights


def build_model(
    formula: Formula, rows: Rows, family: Family | None, offset_column: Any = None, multilevel: bool = False
) -> Model:
    """Without a family, the outcome suggests one. Only a ``multilevel`` caller goes on to fit group terms."""
    if (groups := formula.right.groups) and not multilevel:
        raise InputError(
            f"Group terms such as (1 | {groups[0].name}) are for a regression's posterior. Use "
            f'method="posterior" there, or leave them out and pass cluster={groups[0].by[0]!r}. For a '
            "condition write I(a | b)."
        )
    matrices = rows.matrices(formula, binomial=family is not None and family.has_trials)
    if family is None and formula.addends and families.is_counts(matrices.outcome):
        raise InputError(
            f"{matrices.outcome_names[0]} may be a sum, or successes and failures. Put a sum in I(), or pass "
            'family="binomial".'
        )
    family, y, weights = _read_outcome(matrices, family, rows.weights)
    offset = matrices.offset + rows.numbers("offset", 0.0) if "offset" in rows.extras else matrices.offset
    glm = Glm(
        family,
        *_basis(matrices, rows.design, family),
        np.ascontiguousarray(y),
        weights,
        offset,
        rows.design.pools[0],
    )
    return Model(formula, matrices, glm, rows, offset_column)
