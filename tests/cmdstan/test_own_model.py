"""sample_stan, on the manual's program and on one with every kind of data and output."""

import copy
import dataclasses
import decimal
import json
import pickle
import re
import warnings

import arviz
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats

import bayesresample as br
from bayesresample.cmdstan.build import executable
from bayesresample.cmdstan.data import checked_data
from bayesresample.cmdstan.declarations import read_declarations
from tests.helpers import ROOT, mean_and_error

pytestmark = pytest.mark.stan
PROGRAM = re.search(r'"""(.*?)"""', (ROOT / "docs/own-model.md").read_text(encoding="utf-8"), re.DOTALL)[1]
Y, SIGMA = np.array([28, 8, -3, 7, -1, 1, 18, 12]), np.array([15, 10, 16, 11, 9, 11, 10, 18])
SCHOOLS = {"J": 8, "y": Y, "sigma": SIGMA}
ODD = ROOT / "tests/stan/odd_shapes.stan"
ODD_DATA = {"N": 3, "count": [1, 2, 1], "x": [[1, 2], [3, 4], [5, 6]], "pair": (1, [10, -10]), "fault": 0}


@pytest.fixture(scope="module")
def schools():
    return br.sample_stan(PROGRAM, SCHOOLS, rng=1)


def test_eight_schools_match_their_integrals(schools):
    mu, tau = np.meshgrid(np.linspace(-20, 30, 400), np.arange(0.025, 30, 0.05))
    density = stats.norm.pdf(mu, 0, 5) * stats.norm.pdf(tau, 0, 5)
    density *= stats.norm.pdf(Y, mu[..., None], np.hypot(tau[..., None], SIGMA)).prod(axis=2)
    first = (Y[0] * tau**2 + mu * SIGMA[0] ** 2) / (tau**2 + SIGMA[0] ** 2)
    assert schools.labels == ["mu", "tau", *(f"{name}[{j}]" for name in ("z", "theta") for j in range(1, 9))]
    found, error = mean_and_error(schools.draws[..., [0, 1, 10]])
    assert (np.abs(found - [np.average(own, weights=density) for own in (mu, tau, first)]) < 4 * error).all()
    assert (schools.converged, schools.divergences, schools.notes) == (True, 0, [])


def test_the_draws_are_cmdstanpys_whatever_the_workers(schools, tmp_path):
    import cmdstanpy

    model = cmdstanpy.CmdStanModel(exe_file=executable(PROGRAM))
    fit = model.sample(SCHOOLS, seed=1, adapt_delta=0.95, parallel_chains=1, show_progress=False)
    assert_allclose(np.concatenate(schools.variables["theta"].values), fit.stan_variable("theta"), rtol=1e-7)


def test_arviz_finds_its_groups_after_saving_and_pickling(schools, tmp_path):
    schools.save(tmp_path / "schools.nc")
    theta = schools.variables["theta"].values
    for own in (schools, br.load(tmp_path / "schools.nc"), pickle.loads(pickle.dumps(schools))):
        assert_frame_equal(own.summary(), schools.summary())
        tree = own.to_arviz()
        assert_allclose(tree.log_likelihood["y"], stats.norm.logpdf(Y, theta, SIGMA))
        assert_array_equal(tree.observed_data["y"], Y)
        assert tree.posterior_predictive["y"].dims[2:] == tree.observed_data["y"].dims
        assert {"diverging", "energy", "tree_depth", "lp"} <= set(tree.sample_stats.data_vars)
        assert_allclose(
            own.derive(lambda d: d["theta"][0] - d["theta[3]"]).draws, theta[..., 0] - theta[..., 2]
        )
    assert -32 < arviz.loo(tree, pointwise=True)["elpd" if arviz.__version__ >= "1" else "elpd_loo"] < -30
    assert len(br.compare(schools).figures) == 4


def test_constants_and_nan_are_no_stuck_chains(tmp_path):
    (tmp_path / "data.json").write_text(json.dumps(ODD_DATA | {"pair": {"1": 1, "2": [10, -10]}}))
    posterior = br.sample_stan(str(ODD), tmp_path / "data.json", outcome="count", rng=1)
    table = posterior.summary()
    assert (posterior.converged, posterior.notes) == (True, [])
    assert table.loc[["L[1,1]", "L[1,2]", "echo[1,2]", "echo[3,1]"], "estimate"].tolist() == [1, 0, 2, 5]
    assert_allclose(table.loc[["both.2[1]", "both.2[2]"], "estimate"], [10, -10], atol=0.1)
    assert table.loc["unset", ["estimate", "low", "high"]].isna().all()
    mu = posterior.variables["mu"].values
    assert_allclose(posterior.derive({"mu": 2}).draws, 2 * mu)
    assert_allclose(posterior.derive(lambda d: d["mu"] * d["echo"][2, 1]).draws, 6 * mu)
    tree = posterior.to_arviz()
    assert_allclose(tree.log_likelihood["count"], mu[..., None] * [1, 2, 1])
    assert tree.posterior_predictive["count"].dtype == tree.observed_data["count"].dtype == np.int64
    posterior.save(tmp_path / "odd.nc")
    assert_frame_equal(br.load(tmp_path / "odd.nc").summary(), table)
    br.compare(posterior).save(tmp_path / "odd.json")


def test_divergences_and_nan_on_some_draws_are_told():
    with pytest.warns(br.ConvergenceWarning, match=r"transitions diverged\. Raise adapt_delta"):
        funnel = br.sample_stan(ODD, ODD_DATA | {"fault": 1}, adapt_delta=0.5, max_treedepth=15, rng=1)
    assert not funnel.converged
    assert funnel.divergences == funnel.to_arviz().sample_stats["diverging"].sum() > 0
    with pytest.warns(br.ModelWarning, match="no estimate of 'root'"):
        partly = br.sample_stan(ODD, ODD_DATA | {"fault": 4}, rng=1)
    assert partly.converged
    assert np.isnan([partly.estimate["root"], partly.probability(above=0)["root"]]).all()


def test_loo_and_the_predictive_check_use_the_programs_own_values(schools):
    with warnings.catch_warnings(action="ignore", category=br.ModelWarning):
        found = copy.deepcopy(schools).loo()
    assert found["n_units"] == 8
    assert -32 < found["elpd"] < -30
    simulated, data = (line.get_xdata() for line in schools.plot("predictive").axes[1].lines)
    assert data == Y.mean()
    assert abs(simulated.mean() - schools.mean["mu"]) < 0.3 * simulated.std()
    bare = dataclasses.replace(schools, groups={})
    with pytest.raises(br.InputError, match="Add a vector log_lik"):
        bare.loo()
    with pytest.raises(br.InputError, match="add y_rep"):
        bare.plot("predictive")


def test_a_start_outside_its_bounds_is_named():
    with pytest.raises(br.InputError, match=r"initial= breaks the declaration in .*line 9.* is -3,"):
        br.sample_stan(PROGRAM, SCHOOLS, initial={"tau": -3})


def test_tree_depth_and_starts():
    starts = [{"mu": -50, "tau": 1}, {"mu": 50.0, "z": np.zeros(8)}]
    with pytest.warns(br.ConvergenceWarning) as caught:
        short = br.sample_stan(
            PROGRAM, SCHOOLS, initial=starts, chains=2, warmup=0, draws=9, max_treedepth=1, rng=1
        )
    assert any("reached the largest tree depth" in str(own.message) for own in caught)
    assert short.draws[0, 0, 0] < -40 < 40 < short.draws[1, 0, 0]


@pytest.mark.parametrize(
    ("change", "error", "said"),
    [
        ({"x": np.ones((2, 3))}, br.InputError, "x has 2 by 3 values, but the program declares 3 by 2"),
        ({"count": [1, 0, 1]}, br.InputError, r"count\[2\] is 0.*'odd_shapes.stan', line 4.*add 1"),
        ({"count": [1, 308, 1]}, br.InputError, r"count\[2\] is 308.*factorize\(count\)"),
        ({"fault": 2}, br.StanError, r"(?s)log\(0\).*pass initial="),
        ({"fault": 3}, br.StanError, r"index 4 out of range.*\(in 'odd_shapes.stan', line 23"),
    ],
)
def test_what_only_stan_can_find(change, error, said):
    with pytest.raises(error, match=said):
        br.sample_stan(ODD, ODD_DATA | change)


def test_progress_leaves_standard_output_alone(capsys):
    br.sample_stan(PROGRAM, SCHOOLS, rng=1, progress=True)
    output = capsys.readouterr()
    assert output.out == ""
    assert "chain 4" in output.err


def test_too_many_draws_are_refused_before_they_are_made():
    with pytest.raises(br.InputError, match="40,000,000 draws of 41 values"):
        br.sample_stan(PROGRAM, SCHOOLS, draws=10**7)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CMDSTAN", str(br.install_stan().cmdstan))
    monkeypatch.setenv("BAYESRESAMPLE_CACHE", str(tmp_path / "cache"))
    yield
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"N": 2.5}, "N is 2.5, but the program declares N an int"),
        ({"N": 2**31}, "a whole number up to 2,147,483,647"),
        ({"N": [3]}, r"N has the shape \(1,\), but the program declares one number"),
        ({"N": None}, "N is missing"),
        ({"N": pd.NA}, "N is missing"),
        ({"count": 1}, "count is one number, but the program declares a list"),
        ({"count": pd.array([1, None, 1])}, r"count\[2\] is missing"),
        ({"count": pl.Series([1, 1, None])}, r"count\[3\] is missing"),
        ({"count": np.ma.masked_equal([1, 9, 1], 9)}, r"count\[2\] is missing"),
        ({"count": pd.Categorical(["a", "b", "a"])}, "count has 'a'.*factorize"),
        ({"count": ["1", "2", "1"]}, "count has '1'"),
        ({"count": pd.date_range("2020", periods=3)}, "count has '2020.*dates into days"),
        ({"x": [[1, 2], [3, np.nan], [5, 6]]}, r"x\[2,2\] is missing"),
        ({"x": [[1, 2], [3], [5, 6]]}, "rows of x differ in length"),
        ({"x": np.ones((3, 2)) * 1j}, "x is complex"),
        ({"pair": 1}, "declares pair a tuple of 2"),
        ({"pair": (1.5, [1, 2])}, r"pair\.1 is 1\.5"),
        ({"count": pd.Series([1, 2, 1])[::-1], "x": pd.DataFrame(np.ones((3, 2)))}, "different orders"),
    ],
)
def test_bad_data_are_refused_before_any_compile(change, said, empty_cache):
    with pytest.raises(br.InputError, match=said):
        br.sample_stan(ODD, ODD_DATA | change)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "said"),
    [
        (["data {\n int N\n}"], {}, br.StanError, r"Syntax error in 'model\.stan', line 3"),
        (["model { y ~ normal(0, 1); }"], {}, br.StanError, r"(?s)'model\.stan', line 1.*y.* not in scope"),
        (["absent.stan"], {}, br.InputError, "Cannot read the Stan file absent.stan"),
        ([SCHOOLS, PROGRAM], {}, br.InputError, "file or its text, not a dict"),
        (
            [PROGRAM, {"J": 8, "y": Y, "Sigma": SIGMA}],
            {},
            br.InputError,
            "lack 'sigma'.*Did you mean 'Sigma'",
        ),
        ([PROGRAM, pl.DataFrame({"y": Y, "sigma": SIGMA})], {}, br.InputError, "lack 'J'"),
        ([PROGRAM, [8, Y, SIGMA]], {}, br.InputError, "must be a dict"),
        ([PROGRAM, "absent.json"], {}, br.InputError, "Cannot read the data"),
        ([PROGRAM, SCHOOLS], {"initial": {"theta": Y}}, br.InputError, "'theta' is not known"),
        ([PROGRAM, SCHOOLS], {"initial": [{"mu": 0}]}, br.InputError, "a list of 4"),
        ([PROGRAM, SCHOOLS], {"outcome": "effect"}, br.InputError, "'effect' is not known"),
        ([PROGRAM, SCHOOLS], {"adapt_delta": 95}, br.InputError, "between 0 and 1"),
    ],
)
def test_bad_programs_and_options_are_refused_before_any_compile(
    arguments, options, error, said, empty_cache
):
    with pytest.raises(error, match=said):
        br.sample_stan(*arguments, **options)


@pytest.mark.parametrize(
    "kind",
    [
        list,
        tuple,
        pd.Series,
        pl.Series,
        pd.Categorical,
        lambda values: pd.array(values, "Int64"),
        lambda values: np.array(values, np.float32),
        lambda values: [decimal.Decimal(value) for value in values],
    ],
)
def test_any_kind_of_column_gives_the_same_data(kind):
    x = (pl.DataFrame if kind is pl.Series else pd.DataFrame)({"a": [True, False, True], "b": [2.5, 4, 6]})
    given = ODD_DATA | {"N": np.float64(3), "count": kind([1, 2, 1]), "x": x, "unused": object()}
    data = checked_data(given, read_declarations(ODD))
    assert json.dumps([data[name].tolist() for name in ("N", "count", "x")]) == (
        "[3, [1, 2, 1], [[1.0, 2.5], [0.0, 4.0], [1.0, 6.0]]]"
    )


def test_nan_reaches_a_program_that_looks_for_it():
    declared = read_declarations("data { vector[2] y; } transformed data { int lost = is_nan(y[1]); }")
    assert_array_equal(checked_data({"y": [None, 2]}, declared)["y"], [np.nan, 2])
