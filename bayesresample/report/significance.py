"""The tests of a statistic: by permutation, by the bootstrap and by the textbook's formula."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bayesresample.core.design import Design
from bayesresample.errors import InputError
from bayesresample.report.classical_tests import classical_test
from bayesresample.report.request import Request
from bayesresample.report.rows import Tested
from bayesresample.resampling import probes
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.significance.bootstrap import bootstrap_test
from bayesresample.resampling.significance.permutation import permutation_test
from bayesresample.resampling.significance.result import TestResult

PERMUTATION, SHIFTED = "permutation", "shifted bootstrap"


@dataclass
class Testing:
    """The tests of one sample or one comparison, and what is to be said about them."""

    tests: list[Tested] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def run(self, approach: str, test: "partial[TestResult]") -> bool:
        """Whether it could be run."""
        try:
            result = test()
        except InputError as reason:
            # What follows the first sentence is a remedy for someone who called the test itself.
            self.notes.append(f"There is no {approach} test. {str(reason).split('. ')[0].rstrip('.')}.")
            return False
        if result.is_uninformative:
            self.notes.append(f"There is no {approach} test, as every resample gives the same statistic.")
            return False
        found = {name: getattr(result, name) for name in ("null", "statistic", "pvalue")}
        self.tests.append(Tested(approach=approach, method=approach + ", exact" * result.exact, **found))
        self.notes += result.notes
        if result.method != approach:
            self.checks.append(
                f"The {approach} gave a smaller p-value than permuting does, and takes the larger."
            )
        return True


def run_tests(
    estimator: Estimator, design: Design, statistic: Any, contrast: str, null: float, request: Request
) -> Testing:
    """Means are tested by Welch's t, which holds its level best when the spreads differ."""
    own, found = estimator.design, Testing()
    one_column = estimator.statistic.n_columns == 1
    shifts = one_column and not estimator.is_ratio and probes.is_location(estimator)
    rearranges = own.n_groups > 1 or not one_column or estimator.neutral is not None
    if not shifts and not (rearranges and estimator.neutral in (None, null)):
        return Testing(
            notes=[f"There is no test, because no rearrangement of the data has the null {null:g}."]
        )
    options = {
        "n_resamples": request.n_resamples,
        "null_value": null if shifts else 0.0,
        **request.resampling,
    }
    if estimator.is_mean and one_column:
        # The estimator's own design has a proportion's categories as 0/1 values.
        data = own.source or own
        permuted = found.run(PERMUTATION, partial(permutation_test, data, **options))
        # Unless its statistic is named, the bootstrap test of independent groups permutes them too.
        named = "welch_t" if not permuted and data.is_plain and len(data.blocks) > 1 else None
        found.run(SHIFTED, partial(bootstrap_test, data, named, **options))
    else:
        found.run(PERMUTATION, partial(permutation_test, design, statistic, contrast=contrast, **options))
    found.tests += filter(None, [classical_test(estimator, null)])
    return found


def with_holm(comparisons: Sequence[Sequence[Tested]]) -> list[list[Tested]]:
    """Each comparison's tests, adjusted among those of the same approach."""
    families: dict[str, list[float]] = {}
    for test in (test for tests in comparisons for test in tests):
        families.setdefault(test.approach, []).append(test.pvalue)
    adjusted = {}
    for approach, pvalues in families.items():
        ordered = np.sort(pvalues)
        steps = np.maximum.accumulate(ordered * np.arange(len(ordered), 0, -1)).clip(max=1)
        adjusted[approach] = dict(zip(ordered, steps.tolist(), strict=True))
    return [
        [replace(test, pvalue=adjusted[test.approach][test.pvalue], unadjusted=test.pvalue) for test in tests]
        for tests in comparisons
    ]
