"""What every kind of report is asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bayesresample.core.checks import listing, suggestion
from bayesresample.core.design import Design
from bayesresample.core.posterior import Posterior
from bayesresample.errors import InputError

OBSERVATIONS = "observations"


@dataclass(frozen=True, kw_only=True)
class Request:
    level: float = 0.95
    rope: Any = None
    null_value: float | None = None
    priors: Any = "default"
    outside: Mapping[str, Posterior] = field(default_factory=dict)
    n_resamples: int = 9999
    seed: int = 0
    workers: int | None = None
    progress: bool | None = None
    shortcut: bool = True
    blocks: Mapping[str, Any] = field(default_factory=dict)  # the scheme and length, for rows in time order
    unit: str | None = None
    measured_in: str | Mapping[Any, str] | None = None

    def __post_init__(self) -> None:
        if self.unit is not None and not (isinstance(self.unit, str) and self.unit.strip()):
            raise InputError(f'unit={self.unit!r} must be a plural noun, such as "patients".')
        given = self.measured_in
        named = given.values() if isinstance(given, Mapping) else [] if given is None else [given]
        if not all(isinstance(units, str) for units in named):
            raise InputError(f'measured_in={given!r} must be text such as "kg", or a dict of it by column.')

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

    def unit_of(self, design: Design) -> str:
        """What the design's independent units are called, in the plural."""
        return self.unit or (OBSERVATIONS if design.unit_name == "row" else f"{design.unit_name}s")

    def units_by_name(self, outcomes: Iterable[Any], others: Iterable[Any] = ()) -> dict[str, str]:
        """The units of measurement that were given. Plain text is for the ``outcomes``."""
        if not isinstance(self.measured_in, Mapping):
            return dict.fromkeys(map(str, outcomes), self.measured_in) if self.measured_in else {}
        known = list(dict.fromkeys(map(str, (*outcomes, *others))))
        for name in map(str, self.measured_in):
            if name not in known:
                raise InputError(
                    f"measured_in= has {name!r}, which the report does not use.{suggestion(name, known)} "
                    f"Choose from {listing(known)}."
                )
        return {str(name): units for name, units in self.measured_in.items()}
