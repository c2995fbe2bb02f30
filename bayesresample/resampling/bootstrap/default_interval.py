"""Which interval is the default. The coverage studies in benchmarks/ are the evidence for each choice."""

from bayesresample.resampling.bootstrap import classical_intervals
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.schemes.units import Blocks
from bayesresample.resampling.schemes.values import MadeValues, Parametric

BINOMIAL = ("wilson", "newcombe")


def on_log_scale(estimator: Estimator) -> bool:
    """Scales and their ratios are studentized on the log scale. Their differences cannot be."""
    is_difference = estimator.design.n_groups > 1 and estimator.statistic.n_groups == 1
    return bool(estimator.statistic.scale) and not (is_difference and estimator.contrast == "difference")


def default_method(estimator: Estimator, plan: Plan, component: int, has_variance: bool) -> str:
    """``has_variance`` says that the user gave a function for it."""
    if isinstance(plan, Blocks):
        return "studentized" if has_variance else "percentile"
    if (
        estimator.is_mean
        and (formulas := classical_intervals.available(estimator, component))
        and formulas[0] in BINOMIAL
    ):
        return formulas[0]
    statistic = estimator.statistic
    linear = statistic.linear and statistic.has_error_formula and isinstance(plan, MadeValues)
    like_mean = linear or _declared(estimator, component)[0]
    if has_variance or on_log_scale(estimator) or (like_mean and estimator.contrast != "ratio"):
        return "studentized"
    return unstudentized_method(estimator, plan, component)


def unstudentized_method(estimator: Estimator, plan: Plan, component: int) -> str:
    """The default where studentizing does not help, or leaves the interval unbounded."""
    if isinstance(plan, Parametric):
        return "bc"
    return _declared(estimator, component)[1] if plan.resamples_units else "percentile"


def _declared(estimator: Estimator, component: int) -> tuple[bool, str]:
    statistic = estimator.resampled.statistic
    return statistic.default_interval(component % len(statistic.components or "1"))
