"""Under- and oversampling, and undoing what they do to a model."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, special

from bayesresample.core.checks import check_choice, check_keywords, listing
from bayesresample.core.columns import as_groups, find_column
from bayesresample.core.frames import as_pandas, notes_of
from bayesresample.core.result import Result
from bayesresample.core.seeds import Purpose, Rng, child_generator, resolve_seed
from bayesresample.errors import InputError
from bayesresample.models.formulas import mentioned_columns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What the rebalanced rows may take. Making them takes up to twice as much.
MOST_BYTES = 4 * 10**9


@dataclass(frozen=True, eq=False)
class Balancer:
    """Brings two classes to a ratio, under any weights on the rows.

    Each row has a fixed place in a random queue, and the front of the queue is kept or copied first. So
    a rebalanced fit is an ordinary function of the rows, which can be resampled like any other.
    """

    queues: Sequence[np.ndarray]  # the rows of each class
    labels: Sequence[Any]
    minority: int
    method: str
    ratio: float
    on_outcome: bool
    correct: bool = True

    def apply(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """New counts (replicate, row), and each class's sampling rate (replicate, 2)."""
        queued = [counts[:, queue].astype(float) for queue in self.queues]
        sizes = np.column_stack([part.sum(axis=1) for part in queued])
        shares = np.where(np.arange(2) == self.minority, self.ratio, 1)
        scale = (np.min if self.method == "under" else np.max)(sizes / shares, axis=1, keepdims=True)
        wanted = np.where(np.isclose(scale * shares, sizes), sizes, np.maximum(np.round(scale * shares), 1))
        rates = np.divide(wanted, sizes, out=np.ones_like(sizes), where=sizes > 0)
        new = np.zeros(counts.shape)
        for queue, part, copies, rest in zip(
            self.queues, queued, np.floor(rates).T, (wanted - np.floor(rates) * sizes).T, strict=True
        ):
            new[:, queue] = copies[:, None] * part + np.clip(
                rest[:, None] - (np.cumsum(part, axis=1) - part), 0, part
            )
        return new, rates

    def rate_of_rows(self, rates: np.ndarray) -> np.ndarray:
        by_row = np.empty((len(rates), sum(map(len, self.queues))))
        for k, queue in enumerate(self.queues):
            by_row[:, queue] = rates[:, [k]]
        return by_row

    def describe(self) -> str:
        split = "the outcome" if self.on_outcome else "a predictor"
        return f"{self.method}sampled on {split} to a ratio of {self.ratio:g}"


def repeated_rows(counts: np.ndarray, table: Any) -> np.ndarray:
    """Each row's number, as often as ``counts`` says, if that many rows of the table fit in memory."""
    entries = table.nnz * 1.5 / table.shape[0] if sparse.issparse(table) else np.size(table[:1])
    # Beside its entries a row has a number, a label and a weight.
    most = max(int(MOST_BYTES / (8 * (entries + 3))), len(counts))
    if counts.sum() > most:
        raise InputError(
            f"Rebalancing makes {counts.sum():,.0f} rows, and the limit for rows this wide is {most:,}. "
            'Choose a smaller ratio=, or method="under".'
        )
    return np.repeat(np.arange(len(counts)), counts.astype(np.intp))


def _classes(table: pd.DataFrame, by: Any) -> pd.Series:
    if not isinstance(by, str) or by in table.columns or by.isidentifier():
        column = find_column(table, by, "by")
        used = [by]
    else:
        used = mentioned_columns(by, table.columns)
        try:
            column = pd.Series(table.eval(by, local_dict={}, global_dict={}), name=by)
        except (SyntaxError, NameError, TypeError, ValueError, AttributeError, NotImplementedError) as error:
            raise InputError(
                f'by={by!r} is neither a column nor a condition such as "x > 0.5": {error}.'
            ) from None
    for name in used:
        if (absent := table[name].isna()).any():
            raise InputError(
                f"{name!r} has {absent.sum():,} missing values, so their class is unknown. Drop those rows."
            )
    return column


def make_balancer(classes: pd.Series, method: str, ratio: float, seed: int, **traits: bool) -> Balancer:
    check_choice("method", method, ("under", "over"))
    if not (isinstance(ratio, numbers.Real) and 0 < ratio < math.inf):
        raise InputError(f"ratio={ratio!r} must be positive: the smaller class's new size over the larger's.")
    codes, labels = as_groups(classes)
    if len(labels) != 2:
        raise InputError(
            f"Rebalancing needs two classes, and {classes.name!r} has {len(labels):,} ({listing(labels)}). "
            'Split the rows with a condition such as "x > 0.5".'
        )
    rng = child_generator(seed, Purpose.REBALANCING)
    queues = [rng.permutation(np.flatnonzero(codes == k)) for k in (0, 1)]
    return Balancer(queues, labels, int(len(queues[1]) <= len(queues[0])), method, float(ratio), **traits)


def rebalancing_options(rebalance: Any) -> dict[str, Any]:
    """``rebalance=`` as a dict. It may be a method, a condition, or a dict already."""
    if rebalance is True or isinstance(rebalance, str):
        rebalance = (
            {} if rebalance is True else {"method" if rebalance in ("under", "over") else "by": rebalance}
        )
    if not isinstance(rebalance, Mapping):
        raise InputError(
            'rebalance= must be "under", "over", a condition, or a dict of by, method, ratio and correct.'
        )
    defaults = {"by": None, "method": "under", "ratio": 1.0, "correct": True}
    check_keywords(rebalance, defaults)
    return defaults | dict(rebalance)


def balancer_for(
    options: Mapping[str, Any], table: pd.DataFrame, y: np.ndarray, outcome_columns: Sequence[Any], seed: int
) -> Balancer:
    """The balancer inside a model, which knows whether a split involves the outcome."""
    by = options["by"]
    classes = pd.Series(y, name="the outcome") if by is None else _classes(table, by)
    on_outcome = by is None or bool(mentioned_columns(str(by), outcome_columns))
    return make_balancer(
        classes,
        options["method"],
        options["ratio"],
        seed,
        on_outcome=on_outcome,
        correct=bool(options["correct"]),
    )


def success_class(balancer: Balancer, y: np.ndarray) -> int | None:
    """Which class is exactly the ones of a 0/1 outcome, if either is. Then an offset undoes the sampling."""
    ones = (
        k for k in (0, 1) if (y[balancer.queues[k]] == 1).all() and (y[balancer.queues[1 - k]] == 0).all()
    )
    return next(ones, None)


def log_odds_shift(rates: np.ndarray, success: int) -> np.ndarray:
    """What sampling the classes at these rates, (replicate, 2), adds to the log odds of success."""
    return np.log(rates[:, success] / rates[:, 1 - success])


def without_offset(probabilities: Any, offset: float) -> Any:
    return special.expit(special.logit(probabilities) - offset)


@dataclass(frozen=True, repr=False, eq=False)
class Rebalanced(Result):
    """Rebalanced rows, and three ways to undo the rebalancing.

    Attributes
    ----------
    data
        The rows, in their order and with their labels. Copies share a label.
    weights
        For each of those rows, one over its class's sampling rate.
    offset
        What to subtract from a logistic intercept: the log of the second class's sampling rate over
        the first's, or 0 if the split is on a predictor.
    seed
        Repeats the result when passed as ``rng``.
    notes
        What qualifies the result.
    """

    data: pd.DataFrame
    weights: pd.Series
    offset: float
    seed: int
    _balancer: Balancer
    _by: str
    _rates: np.ndarray
    notes: Sequence[str]

    def correct(self, probabilities: ArrayLike) -> float | np.ndarray | pd.Series | pd.DataFrame:
        """Turn the probabilities from a model of ``data`` into those of the original population.

        Parameters
        ----------
        probabilities
            Of the second class, or two columns for the two classes.

        Returns
        -------
        float, ndarray, Series or DataFrame
            In the shape that was given.
        """
        values = np.asarray(probabilities, dtype=float)
        if not ((values >= 0) & (values <= 1)).all():
            raise InputError(
                "probabilities must lie from 0 to 1. Pass predicted probabilities, not log odds."
            )
        is_both = values.ndim == 2 and values.shape[1] == 2 and np.allclose(values.sum(axis=1), 1)
        given = probabilities if isinstance(probabilities, pd.Series | pd.DataFrame) else values
        return without_offset(given, self.offset * np.array([-1, 1]) if is_both else self.offset)

    def summary(self) -> pd.DataFrame:
        """What happened to each class.

        Returns
        -------
        DataFrame
            Its number of rows ``before`` and ``after``, and the ``weight`` that undoes the change.
        """
        before = np.array([len(queue) for queue in self._balancer.queues])
        columns = {
            "before": before,
            "after": np.round(before * self._rates).astype(int),
            "weight": 1 / self._rates,
        }
        return pd.DataFrame(columns, index=pd.Index(self._balancer.labels, name=self._by))

    def plot(self) -> "Figure":
        """The size of each class, before and after.

        Returns
        -------
        Figure
        """
        from bayesresample.display.models import counts_figure

        return counts_figure(self.summary()[["before", "after"]], self._headline()[0])

    def _headline(self) -> list[str]:
        return [
            f"Rows {self._balancer.describe()}, by {self._by}",
            f"Offset {self.offset:.4g}, seed {self.seed}",
        ]


def rebalance(
    data: pd.DataFrame,
    *,
    by: Any,
    method: str = "under",
    ratio: float = 1.0,
    outcome: Any = None,
    rng: Rng = None,
) -> Rebalanced:
    """Drop rows of one class (``"under"``), or copy rows of the other as evenly as can be (``"over"``).

    Sampling on the outcome shifts a logistic intercept by a known amount, and sampling on a predictor
    does not. To cross-validate, pass ``rebalance=`` to `cross_validate`: rebalancing first puts copies
    of a row on both sides of a fold.

    Parameters
    ----------
    data
        The rows. They are not changed.
    by
        A column with two classes, or a condition such as ``"x1 > 0.5"``.
    method
        ``"under"`` or ``"over"``.
    ratio
        The smaller class's new size over the larger's.
    outcome
        The outcome's column. Without it a column in ``by`` is taken for the outcome, and a condition for
        a split of a predictor.
    rng
        A seed or a Generator.

    Returns
    -------
    Rebalanced
        The new rows in ``data``, with the ``weights``, ``offset`` and ``correct`` that undo the change.

    References
    ----------
    King and Zeng (2001), Logistic regression in rare events data.

    Examples
    --------
    >>> import bayesresample as br, pandas as pd
    >>> balanced = br.rebalance(pd.DataFrame({"y": [0] * 90 + [1] * 10}), by="y", rng=1)
    >>> len(balanced.data), round(float(balanced.correct(0.5)), 3)
    (20, 0.1)
    """
    if not isinstance(data := as_pandas(data), pd.DataFrame):
        raise InputError(f"data must be a DataFrame, not a {type(data).__name__}.")
    classes, seed = _classes(data, by), resolve_seed(rng)
    on_outcome = by in data.columns
    if outcome is not None:
        on_outcome = by == outcome or bool(
            mentioned_columns(str(by), [find_column(data, outcome, "outcome").name])
        )
    balancer = make_balancer(classes, method, ratio, seed, on_outcome=on_outcome)
    counts, rates = balancer.apply(np.ones((1, len(data))))
    rows = repeated_rows(counts[0], data)
    success = 1 if outcome is None or not on_outcome else success_class(balancer, as_groups(data[outcome])[0])
    notes = notes_of(data)
    if success is None:
        offset = math.nan
        notes.append(
            "The classes are not the outcome's two values, so no offset undoes this. Use the weights."
        )
    else:
        offset = float(log_odds_shift(rates, success)[0]) if on_outcome else 0.0
    weights = pd.Series(1 / balancer.rate_of_rows(rates)[0, rows], data.index[rows], name="weight")
    return Rebalanced(data.iloc[rows].copy(), weights, offset, seed, balancer, str(by), rates[0], notes)
