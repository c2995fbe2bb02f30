"""What every kind of comparison is asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bayesresample.core.checks import listing
from bayesresample.core.posterior import Posterior
from bayesresample.errors import InputError


@dataclass(frozen=True)
class Request:
    level: float
    rope: Any
    priors: Any
    outside: Mapping[str, Posterior]
    n_resamples: int
    seed: int
    workers: int | None
    progress: bool | None
    shortcut: bool
    blocks: Mapping[str, Any]  # the scheme and its length, for rows in time order

    @property
    def running(self) -> dict[str, Any]:
        return {"rng": self.seed, "workers": self.workers, "progress": self.progress}

    @property
    def resampling(self) -> dict[str, Any]:
        return self.running | {"shortcut": self.shortcut}

    @property
    def has_priors(self) -> bool:
        return not isinstance(self.priors, str)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("level", "rope", "priors", "n_resamples", "seed")}

    def outside_for(self, quantity: str, alone: bool) -> dict[str, Posterior]:
        """Where there are several quantities, a posterior's name says which it is of."""
        return {name: draws for name, draws in self.outside.items() if alone or name == quantity}

    def check_all_placed(self, quantities: Sequence[str]) -> None:
        if len(quantities) > 1 and (unknown := self.outside.keys() - set(quantities)):
            raise InputError(
                f"Name each of posteriors= for its quantity, from {listing(quantities)}, not "
                f"{listing(unknown)}."
            )
