"""What a statistic's quantities are called, and the units that they are in."""

from collections.abc import Mapping

from bayesresample.report.quantity import Quantity, as_rope
from bayesresample.report.request import Request
from bayesresample.report.wording import capitalised, with_units
from bayesresample.resampling import probes
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.statistics.catalogue import Proportion


def own_words(estimator: Estimator) -> str:
    """The statistic of its columns, such as "mean of weight", before any groups are compared."""
    statistic, design = estimator.statistic, estimator.design
    name, column = statistic.label or statistic.name, (design.source or design).names[0]
    if isinstance(statistic, Proportion) and statistic.of is not None:
        return f"proportion with {column or 'the value'} = {statistic.of}"
    if estimator.is_of_differences:
        return f"{name} of the differences" + f" in {column}" * (column not in ("", "value"))
    if design.wide:
        return name + f" for {column}" * bool(column)
    return name + estimator.title.removeprefix(statistic.name).removesuffix(f": {estimator.direction}")


def compared_words(estimator: Estimator) -> str:
    """Such as "difference in the mean of weight"."""
    is_contrast = estimator.design.n_groups > 1 and estimator.statistic.n_groups == 1
    is_share = isinstance(estimator.statistic, Proportion) and estimator.statistic.of is not None
    if is_contrast or (is_share and estimator.is_of_differences):
        return f"{'ratio of' if estimator.is_ratio else 'difference in'} the {own_words(estimator)}"
    return own_words(estimator)


def own_units(estimator: Estimator, units: Mapping[str, str]) -> str:
    """Those of the statistic itself, where they follow from the columns'."""
    statistic, names = estimator.statistic, (estimator.design.source or estimator.design).names
    first, last = (units.get(names[k], "") for k in (0, -1))
    if not (first or last) or statistic.is_ratio or isinstance(statistic, Proportion):
        return ""
    if statistic.linear:
        return f"{last} per {first or f'unit of {names[0]}'}" if last else ""
    if statistic.scale == 2:
        return f"{first}\u00b2" if first.isalpha() else f"({first})\u00b2"
    is_like_data = statistic.scale or statistic.extensive or probes.is_location(estimator)
    return first if is_like_data and (statistic.n_columns == 1 or statistic.scale) else ""


def quantity_of(estimator: Estimator, request: Request, units: Mapping[str, str], alone: bool) -> Quantity:
    """Of one sample, or of one group against the reference. Unless it is ``alone``, it shares its axis."""
    words, direction = compared_words(estimator), estimator.direction
    null = estimator.neutral if request.null_value is None else request.null_value
    # One sample's location is held against nothing, but the chance that it is positive still has a meaning.
    neutral = 0.0 if null is None and estimator.statistic.location else null
    own = "" if estimator.is_ratio else own_units(estimator, units)
    return Quantity(
        name=direction or words,
        label=direction or words,
        estimates=with_units(words, direction),
        axis=with_units(capitalised(words) + f", {direction}" * bool(direction and alone), own),
        units=own,
        neutral=neutral,
        is_judged=null is not None,
        rope=as_rope(request.rope, neutral, estimator.is_ratio),
        is_ratio=estimator.is_ratio,
    )
