"""The result of a multilevel regression."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_level
from bayesresample.core.inference_data import MOST_POINTWISE, check_pointwise
from bayesresample.core.loo import leave_one_out
from bayesresample.core.parallel import spans
from bayesresample.core.posterior import Posterior
from bayesresample.core.result import Estimates
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.core.variables import Variable
from bayesresample.errors import InputError
from bayesresample.files import PathLike
from bayesresample.models.effects.rows import InverseLink
from bayesresample.models.multilevel import doubts, population
from bayesresample.models.multilevel.clusters import cluster_log_likelihood
from bayesresample.models.multilevel.fitted import Fitted
from bayesresample.models.multilevel.prediction import NewRows
from bayesresample.models.posterior import groups_of_rows
from bayesresample.models.predictions import check_request, new_table, with_predictors
from bayesresample.models.predictive import checked_rows, draw_from_prior
from bayesresample.models.results import RegressionPosterior

if TYPE_CHECKING:
    from xarray import DataTree

_MOST_STORED = 400_000_000  # draws of effects, at 8 bytes each and as many again while they are written
_AT_ONCE = 2**20  # draws times rows or levels


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MultilevelPosterior(RegressionPosterior):
    """A regression with group terms. It lists the terms, the SDs and correlations, and the family's scale.

    The coefficients compare rows that have the same group effects. `means` and `effects` average over them.
    """

    _fitted: Fitted

    @property
    def engine(self) -> str:
        """``"gibbs"`` or ``"stan"``."""
        return str(self.result.settings["engine"])

    @cached_property
    def fit_statistics(self) -> pd.Series:
        """Pearson's ``dispersion`` given the group effects, which for a Gaussian outcome is sigma squared."""
        return pd.Series({"dispersion": doubts.dispersion(self._fitted)[0]})

    @property
    def model_se(self) -> pd.Series:
        """The posterior SDs of the coefficients."""
        return pd.Series(self._fitted.coefficients.std(axis=(0, 1), ddof=1), list(self.model.terms))

    def _more_columns(self) -> dict[str, pd.Series]:
        return {}

    def _headline(self) -> list[str]:
        return [*self.result._headline(), *self.remarks]

    def _table(
        self, draws: np.ndarray, method: str, level: float, simultaneous: bool = False
    ) -> pd.DataFrame:
        """The estimate, SE and interval of each column of (draw, component)."""
        if check_choice("method", method, ("auto", "eti", "hdi")) == "hdi" or simultaneous:
            by_chain = draws.reshape(*self._fitted.scale.shape, -1)
            drawn = self.result.of_draws(by_chain, list(map(str, range(draws.shape[1]))), "")
            table = Estimates.summary(drawn, method, level, simultaneous=simultaneous)
            return table.drop(columns=["mean", "median"])
        # The same numbers, ten times quicker for the thousands of rows or levels that there may be.
        ordered, tail = np.sort(np.ascontiguousarray(draws.T)), (1 - check_level(level)) / 2
        places = np.clip((len(draws) + 1) * np.array([0.5, tail, 1 - tail]) - 1, 0, len(draws) - 1)
        below, above = ordered[:, np.floor(places).astype(int)], ordered[:, np.ceil(places).astype(int)]
        with np.errstate(all="ignore"):
            middle, low, high = np.where(below < above, below + places % 1 * (above - below), below).T
            numbers = {"estimate": middle, "se": ordered.std(axis=1, ddof=1), "low": low, "high": high}
        return pd.DataFrame(numbers).assign(level=level, method="eti", kind="credible")

    def group_effects(
        self, grouping: Any = None, *, total: bool = False, method: str = "auto", level: float = 0.95
    ) -> pd.DataFrame:
        """How far each level lies from the coefficients, on their scale.

        Parameters
        ----------
        grouping
            What follows the bar, such as ``"school"`` or ``"school:class"``. A lone one needs no name.
        total
            Give each level's own coefficients: its effects, plus the terms' coefficients, plus the effects
            of any levels that it is nested in.
        method, level
            Of the intervals.

        Returns
        -------
        DataFrame
            Indexed by level, with a block of rows for each varying ``term``. `group_posterior` has the draws.
        """
        fitted, k = self._fitted, self._fitted.find(grouping, "grouping")
        own, count = fitted.groupings[k], fitted.sampled.count
        draws = fitted.totals if total else fitted.effects
        parts = [
            self._table(draws(k, levels).reshape(count, -1), method, level)
            for levels in spans(len(own.levels), _AT_ONCE // (count * own.width))
        ]
        table = pd.concat(parts).set_axis(own.labels.repeat(own.width))
        table.insert(0, "term", np.tile(own.columns, len(own.levels)))
        return self._flagged(pd.concat([table.iloc[a :: own.width] for a in range(own.width)]))

    def group_posterior(
        self, grouping: Any = None, term: str | None = None, *, total: bool = False
    ) -> Posterior:
        """What `group_effects` lists, as a posterior that can be plotted, reported and asked about.

        Parameters
        ----------
        grouping, total
            As for `group_effects`.
        term
            One of the varying terms, such as ``"Intercept"``. By default, all of them.

        Returns
        -------
        Posterior
            With a variable for each varying term, and labels such as ``Days | Subject[308]``.
        """
        fitted, k = self._fitted, self._fitted.find(grouping, "grouping")
        own = fitted.groupings[k]
        if (size := own.size * fitted.sampled.count) > MOST_POINTWISE:
            raise InputError(
                f"{own.name} has {size:,} draws of effects, and the limit is {MOST_POINTWISE:,}. Use "
                "group_effects, or fit with fewer draws."
            )
        draws = fitted.totals(k) if total else fitted.effects(k)
        variables = fitted.level_variables(k, draws, slice(None), listed=True)
        if term is not None:
            name = f"{check_choice('term', term, own.columns)} | {own.name}"
            variables = {name: variables[name]}
        return replace(
            self.result,
            variables=variables,
            heading=f"{self.result.heading}: {'coefficients' if total else 'effects'} of each {own.name}",
            notes=list(self.result.notes),
            source=self.result,
        )

    def predict(
        self,
        data: Any = None,
        *,
        method: str = "auto",
        level: float = 0.95,
        scale: str = "response",
        kind: str = "mean",
        simultaneous: bool = False,
    ) -> pd.DataFrame:
        """Predictions for new rows, with intervals.

        A level that the model knows gets its own effects. Any other label is a new level, whose effects are
        drawn from their distribution. Without a grouping's column, the mean is averaged over all levels.

        Parameters
        ----------
        data
            A table, or a dict of columns, with the formula's predictors. By default, the fitted rows.
        method, level, scale, kind, simultaneous
            As for any regression.

        Returns
        -------
        DataFrame
            Each new row's predictors, estimate and interval, and whether each grouping's level was
            ``"known"``, ``"new"`` or the ``"average"``.
        """
        table, family = new_table(self.model, data), self.model.family
        check_request(family, len(table), scale, kind, simultaneous)
        rng, parts = child_generator(self.seed, Purpose.NEW_LEVELS), []
        rows = NewRows.of(self._fitted, table, rng)
        for block in spans(
            len(table), len(table) if simultaneous else _AT_ONCE // self._fitted.sampled.count
        ):
            eta, open_variance = rows.eta(block)
            means = eta if scale == "link" else family.average(eta, open_variance)
            parts.append(self._table(means, method, level, simultaneous).drop(columns="se"))
            if kind == "observation":
                outcomes = self._table(rows.outcomes(eta, open_variance, rng), "eti", level)
                limits = {end: outcomes[end].to_numpy() for end in ("low", "high")}
                parts[-1] = parts[-1].assign(**limits, method="simulation", kind="prediction")
        found = pd.concat(parts).set_axis(table.index).assign(**rows.treatment())
        return with_predictors(self.model, table, self._flagged(found))

    def _averages(self, term: Any, by: Any, *others: Any) -> Posterior:
        asked, terms = by if isinstance(by, list | tuple) else [by], self.model.matrices.encoding.sources
        for own in self._fitted.groupings:
            if own.name in asked and not any(own.name in columns for columns in terms.values()):
                raise InputError(
                    f"Means and effects are averages over all levels of {own.name}, so they cannot be by it. "
                    "For each level's own, use predict or group_effects."
                )
        return super()._averages(term, by, *others)

    def _inverse_link(self, table: pd.DataFrame) -> InverseLink:
        groupings, family, p = self._fitted.groupings, self.model.family, len(self.model.terms)
        columns = [own.new_z(table) for own in groupings]
        return lambda eta, parameters: family.average(
            eta, population.effect_variance(groupings, columns, parameters[:, p:])
        )

    def population_coefficients(self) -> Posterior:
        """The coefficients that a regression without the group terms estimates, as a cluster bootstrap does.

        For a binomial outcome they are nearer zero than the model's own. For counts the intercept is higher.

        Returns
        -------
        Posterior
            For each draw, the coefficients that best fit the rows' means over all levels.
        """
        draws = population.population_coefficients(self.model, self._fitted.groupings, self._plausible())
        heading = f"{self.result.heading}: population averages"
        return self.result.of_draws(draws.reshape(*self._fitted.scale.shape, -1), self.model.terms, heading)

    def _replicated(self, count: int, rng: np.random.Generator, *, prior: bool) -> np.ndarray:
        fitted, model, rows = self._fitted, self.model, checked_rows(self.model)
        if prior:
            assert self._prior is not None
            coefficients = draw_from_prior(model, self._prior, count, rng)[:, :-1]
            scales, effects = fitted.target.draw_from_prior(count, rng)
            of_groups = fitted.units.of_eta * (fitted.target.matrix[:, : effects.shape[1]] @ effects.T).T
            eta = coefficients @ model.matrices.x.T + model.glm.offset + of_groups
        else:
            chosen = rng.choice(fitted.sampled.count, count)
            scales, eta = fitted.sampled.one(chosen)[0], fitted.eta(chosen)
        mean, scale = model.family.inverse_link(eta[:, rows]), scales[:, -1:] * fitted.units.of_scale
        return model.family.simulate(mean, model.glm.weights[rows], scale, rng)

    def _whole(self, groups: Mapping[str, Mapping[str, Variable]]) -> Posterior:
        """With the effects of every level, where ``result`` has only those that it checks."""
        if (size := self._fitted.sampled.effects.size) > _MOST_STORED:
            raise InputError(
                f"There are {size:,} draws of group effects, and the limit for exporting is "
                f"{_MOST_STORED:,}. Fit with fewer draws, or save fit.result, which has the other parameters."
            )
        variables = {**self.result.variables, **self._fitted.effect_variables()}
        return replace(self.result, variables=variables, groups=groups, verdict=self.result.convergence)

    def _pointwise(self, cluster: Any) -> dict[str, dict[str, Variable]]:
        fitted = self._fitted
        if cluster is None:
            every_draw = np.arange(fitted.sampled.count).reshape(fitted.scale.shape)
            if self.model.glm.frequency is not None:
                raise InputError("With frequency=, pointwise values are of whole levels. Pass cluster=.")
            check_pointwise(every_draw.size * len(self.model.glm.y))
            eta = np.stack([*map(fitted.eta, every_draw)])
            return groups_of_rows(self.model, eta, fitted.scale[..., None], self.seed)
        k = fitted.find(cluster, "cluster")
        check_pointwise(fitted.sampled.count * len(fitted.groupings[k].levels))
        values = cluster_log_likelihood(fitted, k, child_generator(self.seed, Purpose.CLUSTER_INTEGRALS))
        # In ArviZ's layout, variables of one name share their dimensions.
        name = "y (by cluster)" if "y" in self.model.terms else "y"
        return {"log_likelihood": {name: Variable(values, fitted.cluster_coords(k))}}

    def loo(self, cluster: Any = None) -> pd.Series:
        """ArviZ's leave-one-out estimate of predictive accuracy.

        Parameters
        ----------
        cluster
            A grouping, to leave out each of its levels whole. The score is then for predicting a new level.
            By default single rows are left out, and the score is for another row of a known level.

        Returns
        -------
        Series
            ``elpd`` with its ``se``, ``p_loo``, and ``n_unreliable``: the units whose Pareto k is too high.
        """
        groups = {"log_likelihood": self._pointwise(cluster)["log_likelihood"]}
        tree = replace(self.result, variables=self._fitted.parameters(), groups=groups).to_tree()
        return leave_one_out(tree, "row" if cluster is None else "cluster", self.result.notes)

    def to_arviz(self, pointwise: bool | None = None, *, cluster: Any = None) -> "DataTree":
        """The draws with each level's effects, and the log likelihood and predictive draws of each row.

        Parameters
        ----------
        pointwise
            By default the rows' values are left out if there would be over 150 million of each.
        cluster
            A grouping, for the log likelihood of each of its levels in place of the rows' values.

        Returns
        -------
        DataTree
            In the form that the installed ArviZ takes.
        """
        if pointwise is None:
            size = self._fitted.sampled.count * len(self.model.glm.y)
            pointwise = cluster is not None or (size <= MOST_POINTWISE and self.model.glm.frequency is None)
        return self._whole(self._pointwise(cluster) if pointwise else {}).to_arviz()

    def to_tree(self) -> "DataTree":
        """The draws with each level's effects, as an ``xarray.DataTree`` in ArviZ's layout."""
        return self._whole({}).to_tree()

    def save(self, path: PathLike) -> None:
        """Write the draws with each level's effects as a netCDF file, which ArviZ and `load` can open."""
        self._whole({}).save(path)
