import arviz
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesresample as br
from bayesresample.timeseries import bands
from tests.helpers import figure_text, fit_series


@pytest.fixture(scope="module")
def fit():
    return fit_series()


def test_the_summary_describes_the_draws(fit):
    table, draws = fit.summary(), fit.draws["difference"].reshape(-1, 24)
    expected = np.quantile(draws, [0.025, 0.25, 0.5, 0.75, 0.975], axis=0).T
    assert_allclose(table[["low", "low_50", "estimate", "high_50", "high"]], expected)
    assert_allclose(table["p_positive"], (draws > 0).mean(axis=0))
    assert_allclose(table["trend"], np.median(fit.draws["trend"], axis=(0, 1)))
    assert_allclose(fit.summary(0.8)["low"], np.quantile(draws, 0.1, axis=0))
    table["estimate"] = 0
    assert fit.summary()["estimate"].any()


def test_the_band_holds_whole_curves_of_another_run(fit):
    low, high = fit.summary()[["band_low", "band_high"]].to_numpy().T
    fresh = fit_series(rng=2).draws["difference"]
    assert ((low <= fresh) & (fresh <= high)).all(axis=2).mean() == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("n_times", [1, 10, 1000])
def test_the_band_keeps_its_level_over_any_number_of_times_and_curves(n_times):
    low, high = bands.simultaneous_band(list(np.random.default_rng(0).normal(size=(3, 4000, n_times))), 0.95)
    # Four binomial standard errors of 4,000 draws. Unstretched, 3,000 times would give 22%.
    assert np.prod(stats.norm.cdf(high) - stats.norm.cdf(low)) == pytest.approx(0.95, abs=0.014)


def test_windows_split_where_the_sign_changes():
    centre = np.array([2, 2, -2, 0, 0, 2.0])
    assert bands.runs(centre - 1, centre + 1) == [(0, 1, 1), (2, 2, -1), (5, 5, 1)]
    assert bands.runs(centre - 5, centre + 5) == []


def test_arviz_takes_the_draws_and_agrees_on_the_diagnostics(fit):
    theirs = arviz.summary(fit.to_arviz(), round_to="none")
    columns = ["r_hat", "ess_bulk"]
    # The two middle draws are equally far from the median, so rounding decides their order in R-hat.
    assert_allclose(theirs.loc[fit.diagnostics.index, columns], fit.diagnostics[columns], 1e-7, 1e-4)
    assert fit.to_arviz().posterior["difference"].dims == ("chain", "draw", "time")
    assert not fit.to_arviz().sample_stats["diverging"].any()


def test_it_draws_longer_until_it_converges():
    with pytest.warns(br.ConvergenceWarning):
        assert not fit_series(chains=2, draws=150).converged
    # With no warm-up the first attempt keeps its dispersed starts and untuned proposals.
    table = br.datasets.simulate_two_group(n_times=50, n_series=(3, 3), noise=0.02, shift=3, rng=0)
    fit = fit_series(table, warmup=0)
    assert fit.converged
    assert fit.settings["effort"] > 1


def test_a_failed_fit_says_so_wherever_its_numbers_are_shown():
    with pytest.warns(br.ConvergenceWarning, match="ESS is"):
        fit = fit_series(draws=20)
    assert "not converged" in fit.notes[0]
    assert repr(fit).startswith("NOT CONVERGED")
    assert "NOT CONVERGED" in fit._repr_html_()
    assert not fit.summary()["converged"].any()
    assert "higher" not in repr(fit)
    check = fit.compare(n_resamples=99)
    tables = (
        fit.windows(False),
        fit.timing(False),
        fit.curves(),
        fit.at(2.5),
        fit.change(8).summary(),
        check.table,
    )
    assert not any(table["converged"].any() for table in (*tables, fit.sensitivity()))
    for figure in (fit.plot(), fit.plot("predictive"), check.plot(), fit.peak().plot()):
        assert any("not converged" in text for text in figure_text(figure))
    report = br.compare(fit, n_resamples=99)
    assert not report.converged
    assert report.finding[0].startswith("The posterior has not converged, and is set aside.")
    assert "credible" not in " ".join(report.finding)
    assert "not converged" in fit.to_arviz().posterior.attrs["notes"]


def test_labels_stay_text():
    table = br.datasets.two_group_article()
    table = table.assign(group=table["group"].map({1: "$\\bad{$", 2: "<b>x"}))
    table = table.rename(columns={"group": "_g", "value": "$ and $\\oops"})
    fit = fit_series(table, group="_g", value="$ and $\\oops")
    assert {"_g <b>x", "_g $\\bad{$ (reference)", "$ and $\\oops"} <= set(figure_text(fit.plot()))
    assert "<b>x" not in fit._repr_html_()


@pytest.mark.parametrize("start", [pd.Timestamp("2024-03-20", tz="Europe/Madrid"), pd.Timedelta(0)])
def test_dates_and_durations_plot_and_save(start, tmp_path):
    table = br.datasets.two_group_article()
    fit = fit_series(table.assign(time=start + pd.to_timedelta(table["time"], "h")))
    assert any(text.startswith("time") for text in figure_text(fit.plot()))
    fit.save(tmp_path / "fit.nc")
    assert_allclose(arviz.from_netcdf(tmp_path / "fit.nc").posterior["trend"], fit.draws["trend"])


def test_progress_goes_to_standard_error_on_request(capsys):
    fit_series()
    assert capsys.readouterr() == ("", "")
    fit_series(progress=True)
    output = capsys.readouterr()
    assert output.out == ""
    assert "Sampling" in output.err
