"""Whether the outcome is a number or a class. The models and the loss say which."""

import numbers
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_groups, as_numbers
from bayesresample.core.design import Pool, is_binary
from bayesresample.errors import InputError
from bayesresample.models import families
from bayesresample.models.families import Family
from bayesresample.models.formulas import Formula
from bayesresample.models.model import Model, Rows, build_model
from bayesresample.models.validation.inputs import Kind

FAMILIES = ("auto", "gaussian", "binomial", "poisson", "categorical")
# What a loss is made for, if it is made for one kind of outcome.
Suits = Literal["numbers", "counts", "classes"] | None


@dataclass(frozen=True, eq=False)
class Outcome:
    """The rows are in the design's order."""

    family: Family | None  # None for more than two classes
    y: np.ndarray  # numbers, or the codes of classes
    weights: np.ndarray
    labels: np.ndarray | None = None  # of the classes, by code

    @cached_property
    def observed(self) -> np.ndarray:
        """The outcome as the user wrote it."""
        return self.y if self.labels is None else self.labels[self.y.astype(np.intp)]

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    @property
    def name(self) -> str:
        return "categorical" if self.family is None else self.family.name

    @property
    def is_measured(self) -> bool:
        """Whether it is a number or a count, and no class or share."""
        return self.family is not None and not self.family.has_trials

    @property
    def n_classes(self) -> int:
        return 0 if self.labels is None else len(self.labels)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one prediction: a number, or with more than two classes a probability for each."""
        return (self.n_classes,) if self.n_classes > 2 else ()

    def is_classified_by(self, kind: Kind) -> bool:
        """Whether such an estimator learns and predicts labels. If it does not say, 0 and 1 are numbers."""
        if self.labels is None:
            return False
        return kind == "classifier" or (kind == "undeclared" and self.labels.tolist() != [0, 1])

    def codes_of(self, labels: np.ndarray) -> np.ndarray:
        codes = pd.Index(self.labels).get_indexer(np.ravel(labels))
        if (codes < 0).any():
            raise InputError(
                f"A model predicted {listing(np.ravel(labels)[codes < 0][:1].tolist())}, which is not one "
                f"of the outcome's classes ({listing(pd.Index(self.labels))})."
            )
        return codes

    def likeliest(self, predicted: np.ndarray) -> np.ndarray:
        """The code of the class that each row's probabilities favour."""
        return predicted.argmax(axis=-1) if self.shape else (predicted > 0.5).astype(np.intp)

    def unit_classes(self, pool: Pool) -> np.ndarray:
        """What to spread evenly over the folds: the strata, and within them the outcome's classes."""
        strata = np.repeat(np.arange(len(pool.strata) - 1), np.diff(pool.strata))
        if self.is_measured:
            return strata
        codes = np.ceil(self.y).astype(np.intp)
        highest = codes if pool.offsets is None else np.maximum.reduceat(codes, pool.offsets[:-1])
        return strata * (codes.max() + 1) + highest


def formula_model(formula: Formula, rows: Rows, family: str, suits: Suits) -> Model:
    """Whole numbers are counts only if the family or the loss says so."""
    if family == "categorical":
        raise InputError("A formula cannot fit more than two classes. Pass a classifier instead.")
    model = build_model(formula, rows, families.asked_for(family))
    return (
        model.with_family(families.GAUSSIAN)
        if family == "auto" and suits != "counts" and model.family.is_count
        else model
    )


def outcome_of_formula(model: Model, column: pd.Series) -> Outcome:
    """Two classes keep the labels of ``column``, unless the formula computes them."""
    glm, labels = model.glm, None
    if glm.family.has_trials and is_binary(glm.y):
        codes, found = as_groups(column)
        labels = _as_array(found if len(found) == 2 and np.array_equal(codes, glm.y) else [0, 1])
    return Outcome(glm.family, glm.y, glm.weights, labels)


def outcome_of_column(
    column: pd.Series, weights: np.ndarray, family: str, suits: Suits, kinds: Collection[Kind]
) -> Outcome:
    codes, labels = as_groups(column)
    if family == "auto":
        family = _suggested(column, labels, suits, kinds)
    if family == "categorical" or (family == "binomial" and len(labels) == 2):
        if len(labels) < 2 or (len(labels) > 2 and "regressor" in kinds):
            raise InputError(
                f"{column.name!r} has {len(labels):,} classes ({listing(labels)}). A classifier needs two "
                "or more, and a regressor needs numbers."
            )
        return Outcome(
            families.BINOMIAL if len(labels) == 2 else None, codes.astype(float), weights, _as_array(labels)
        )
    y = as_numbers(column)
    (named := families.family_named(family)).check(y, str(column.name))
    return Outcome(named, y, weights)


def _as_array(labels: list[object]) -> np.ndarray:
    return pd.Series(labels).to_numpy()


def _suggested(column: pd.Series, labels: list[object], suits: Suits, kinds: Collection[Kind]) -> str:
    if not all(isinstance(label, numbers.Number) for label in labels):
        # Among many numbers, a word is a slip that as_numbers will point out.
        is_slip = "classifier" not in kinds and pd.to_numeric(pd.Series(labels), "coerce").count() > 10
        return "gaussian" if is_slip else "categorical"
    if len(labels) == 2:
        # A probability and a regressor's prediction are on one scale only if the values are 0 and 1.
        on_own_scale = labels != [0, 1] and not {"regressor", "undeclared"}.isdisjoint(kinds)
        is_measured = on_own_scale or set(kinds) == {"regressor"}
        if suits == "classes" or not is_measured:
            return "binomial"
    elif suits != "numbers" and "regressor" not in kinds and ("classifier" in kinds or suits == "classes"):
        if (as_numbers(column) % 1).any():
            raise InputError(
                f"{column.name!r} has fractions, so it holds no classes. Use a regressor and a loss for "
                'numbers, or pass family="binomial" for shares.'
            )
        return "categorical"
    return families.suggest_family(as_numbers(column)).name if suits == "counts" else "gaussian"
