"""Posteriors from elsewhere, as further rows of a report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesresample.core.checks import listing
from bayesresample.core.diagnostics import Sampling, judge, worst_figures
from bayesresample.core.posterior import Posterior
from bayesresample.core.variables import scalars
from bayesresample.errors import InputError
from bayesresample.report.quantity import Quantity
from bayesresample.report.rows import GIVEN, Row, credible_row


def outside_draws(posteriors: Any) -> dict[str, Posterior]:
    """By name, from an ArviZ variable, one of our own posteriors or an array of draws, or a dict of those."""
    if posteriors is None:
        return {}
    if not isinstance(posteriors, dict):
        posteriors = {getattr(posteriors, "name", None) or "given": posteriors}
    return {str(name): _of_one_number(str(name), given) for name, given in posteriors.items()}


def _of_one_number(name: str, given: Any) -> Posterior:
    given = getattr(given, "posterior", given)
    if isinstance(given, Mapping):
        if len(names := list(getattr(given, "data_vars", given))) != 1:
            raise InputError(
                f"posteriors[{name!r}] has {len(names)} variables. Pass one, as in data.posterior['b']."
            )
        given = given[names[0]]
    extra = set(getattr(given, "dims", ())) - {"chain", "draw", "sample"}
    draws = np.asarray(getattr(given, "draws", given), dtype=float)
    if extra or draws.ndim > 2 or draws.size < 20 or not np.isfinite(draws).all():
        raise InputError(
            f"posteriors[{name!r}] must be finite draws of one number. Pick a component with .sel()."
        )
    if isinstance(given, Posterior):
        return given
    variables = scalars(np.atleast_2d(draws), [name])
    about: dict[str, Any] = {"method": "given", "seed": 0, "heading": name, "is_scalar": True}
    return Posterior(variables=variables, sampling=Sampling(), verdict=judge(variables, Sampling()), **about)


def check_placed(given: Mapping[str, Posterior], quantities: Sequence[Quantity]) -> None:
    """Where there are several quantities, a posterior's name says which it is of."""
    names = [quantity.name for quantity in quantities]
    if len(names) > 1 and (unknown := given.keys() - set(names)):
        raise InputError(
            f"Name each of posteriors= for its quantity, from {listing(names)}, not {listing(unknown)}."
        )


def outside_rows(
    given: Mapping[str, Posterior], quantities: Sequence[Quantity], level: float
) -> list[list[Row | None]]:
    return [
        [
            credible_row(quantity, GIVEN, f"posterior: {name}", posterior.draws, level, posterior.converged)
            if len(quantities) == 1 or name == quantity.name
            else None
            for quantity in quantities
        ]
        for name, posterior in given.items()
    ]


def outside_checks(given: Mapping[str, Posterior]) -> list[str]:
    return [
        f"Posterior {name}: {worst_figures(own.diagnostics)}."
        + " It has not converged." * (not own.converged)
        for name, own in given.items()
    ]
