"""The posterior of a user's Stan program."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice
from bayesresample.core.loo import leave_one_out
from bayesresample.core.posterior import Posterior
from bayesresample.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIMULATIONS = 200


class StanPosterior(Posterior):
    """A `Posterior` that can check its model, if the program has ``log_lik`` and ``y_rep``."""

    def loo(self) -> pd.Series:
        """ArviZ's leave-one-out estimate of predictive accuracy, from the program's ``log_lik``.

        Returns
        -------
        Series
            ``elpd`` with its ``se``, ``p_loo``, and ``n_unreliable``: the rows whose Pareto k is too high.
        """
        if not any(own.coords for own in self.groups.get("log_likelihood", {}).values()):
            raise InputError(
                "LOO needs each row's log likelihood. Add a vector log_lik to the generated quantities."
            )
        return leave_one_out(self.to_tree(), "row", self.notes)

    def plot(self, kind: str = "density", *, method: str = "auto", level: float = 0.95) -> "Figure":
        """As `Posterior.plot`. ``"predictive"`` sets the data beside the program's first ``_rep`` of them."""
        from bayesresample.display.models import predictive_check_figure

        if (
            check_choice("kind", kind, ("density", "intervals", "trace", "rank", "predictive"))
            != "predictive"
        ):
            return super().plot(kind, method=method, level=level)
        heading = self.heading.replace("Posterior", "Posterior predictive check", 1)
        for name, replicated in self.groups.get("posterior_predictive", {}).items():
            data = self.groups.get("observed_data", {}).get(name)
            if data is not None and data.values.shape == replicated.values.shape[2:]:
                observed, simulated = data.values.ravel(), np.concatenate(replicated.flat)
                chosen = simulated[:: max(len(simulated) // _SIMULATIONS, 1)]
                seen = np.isfinite(observed) & np.isfinite(chosen).all(axis=0)
                if seen.any():
                    return predictive_check_figure(
                        observed[seen], chosen[:, seen], name, heading, self.failure
                    )
        raise InputError(
            "A predictive check needs simulated data. For data named y, add y_rep of the same shape to the "
            "generated quantities."
        )
