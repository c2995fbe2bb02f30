"""Numbers to as many digits as their uncertainty warrants."""

import math
from dataclasses import dataclass

from bayesresample.display.text import number


@dataclass(frozen=True)
class Rounding:
    """Writes all the values of one quantity to the same decimal place."""

    place: int | None = None  # the power of ten of the last digit; None where there is no uncertainty
    exponent: int = 0  # shared by all the values, if they are tiny or huge

    @classmethod
    def for_error(cls, error: float, size: float = 0.0) -> "Rounding":
        """To the second digit of a standard error, for values of about this size."""
        if not 0 < error < math.inf:
            return cls()
        place = math.floor(math.log10(error)) - 1
        exponent = math.floor(math.log10(max(size, error) if math.isfinite(size) else error))
        return cls(max(place, exponent - 14), exponent if abs(place) > 7 and abs(exponent) > 4 else 0)

    def __call__(self, value: float) -> str:
        if math.isnan(value):
            return ""
        if math.isinf(value):
            return "infinity" if value > 0 else "-infinity"
        if self.place is None:
            return number(value)
        decimals = self.exponent - self.place
        digits = f"{round(value / 10.0**self.exponent, decimals):z,.{max(decimals, 0)}f}"
        return f"{digits}e{self.exponent}" if self.exponent else digits


def probability(value: float) -> str:
    """Three decimals, and never a certainty that a finite number of draws cannot show."""
    if math.isnan(value):
        return ""
    return ">0.999" if value > 0.999 else "<0.001" if value < 0.001 else f"{value:.3f}"
