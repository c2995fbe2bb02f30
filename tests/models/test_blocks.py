"""Regressions and reports of rows in time order."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx
from scipy import signal

import bayesresample as br

X, NOISE = signal.lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=(2, 3000)))
TABLE = pd.DataFrame({"x": X, "y": X + NOISE}, pd.date_range("2018-01-01", periods=3000))


@pytest.mark.parametrize("scheme", ["stationary", "circular", "moving"])
def test_blocks_give_the_long_run_error(scheme):
    fit = br.regression("y ~ x", TABLE.sample(frac=1, random_state=0), scheme=scheme, n_resamples=2000, rng=1)
    theirs = sm.OLS(TABLE["y"], sm.add_constant(X)).fit(
        cov_type="HAC", cov_kwds={"maxlags": fit.block_length}
    )
    assert_allclose(fit.se, theirs.bse, rtol=0.1)
    assert (fit.se > 1.5 * fit.model_se).all() and fit.notes == []
    options = {"scheme": scheme, "block_length": 9, "n_resamples": 20, "rng": 1}
    slopes = br.bootstrap(TABLE, "slope", value=["x", "y"], **options).replicates
    assert_allclose(br.regression("y ~ x", TABLE, **options).replicates[:, 1], slopes)


def test_a_report_keeps_only_what_allows_for_the_order():
    options = {"scheme": "stationary", "n_resamples": 999, "rng": 1}
    for report, right in (
        (br.compare("y ~ x", TABLE, **options), br.regression("y ~ x", TABLE, **options).interval().of("x")),
        (
            br.compare(TABLE, value="y", **options),
            br.bootstrap(TABLE, "mean", value="y", **options).interval(),
        ),
    ):
        assert set(report.table["approach"]) == {"default bootstrap"} and "blocks" in " ".join(report.notes)
        assert report.table[["low", "high"]].iloc[-1].tolist() == approx(list(right))
    with pytest.raises(br.InputError, match="blocks"):
        br.regression("y ~ x", TABLE, scheme="moving", method="posterior")
