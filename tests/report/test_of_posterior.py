"""compare on a posterior alone."""

import json
import pickle

import arviz
import numpy as np
import pandas as pd
import pytest
from arviz_base import from_dict
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import bayesresample as br
from tests.helpers import figure_text

SCHOOLS = ["a", "<b>$x$", "c"]


def made_elsewhere(shift=0, **statistics):
    rng = np.random.default_rng(0)
    mu = rng.normal(1, 1, (4, 1000)) + shift * np.arange(4)[:, None]
    posterior = {"mu": mu, "theta": rng.normal([-5, 0, 5], 1, (4, 1000, 3)), "one": np.ones((4, 1000))}
    groups = {"posterior": posterior} | ({"sample_stats": statistics} if statistics else {})
    return from_dict(groups, dims={"theta": ["school"]}, coords={"school": SCHOOLS})


def test_the_numbers_and_the_words():
    tree = made_elsewhere()
    report = br.compare(tree, level=0.9, rope=0.5)
    table = report.table.set_index("quantity")
    assert list(table.index) == ["mu", *(f"theta[{name}]" for name in SCHOOLS), "one"]
    row = table.loc["mu", ["estimate", "low", "high", "p_positive", "p_negligible"]].astype(float)
    assert_allclose(row, [1, -0.645, 2.645, 0.841, np.diff(stats.norm.cdf([-0.5, 0.5], 1))[0]], atol=0.07)
    assert report.converged
    assert "90% credible interval excludes 0 for 2 of them" in report.finding[1]
    assert "seed" not in report.methods_paragraph
    assert tree["posterior"]["mu"].values.flags.writeable
    assert br.compare(tree, null_value=1, value="mu").table["p_positive"].item() == pytest.approx(
        0.5, abs=0.03
    )
    assert br.compare(tree, value=["theta[c]", "mu"]).table["quantity"].tolist() == ["theta[c]", "mu"]


def test_every_container_of_arviz_gives_the_same_table():
    tree = made_elsewhere()
    dataset, table = tree["posterior"].to_dataset(), br.compare(tree).table
    older = [arviz.from_datatree(tree)] if arviz.__version__ < "1" else []
    turned, stacked = dataset.transpose("school", "draw", "chain"), dataset.stack(sample=("chain", "draw"))
    for given in (*older, tree["posterior"], dataset, turned, stacked):
        assert_frame_equal(br.compare(given).table, table)
    assert_frame_equal(br.compare(dataset["theta"]).table, table[1:4].reset_index(drop=True))
    for part in (dataset["mu"].sel(chain=0), stacked["mu"].isel(sample=slice(1500))):
        assert br.compare(part).table["estimate"].item() == pytest.approx(np.median(part))


@pytest.mark.parametrize("suffix", ["html", "md", "tex", "csv", "json"])
def test_every_format(suffix, tmp_path):
    report = pickle.loads(pickle.dumps(br.compare(made_elsewhere())))
    report.save(path := tmp_path / f"report.{suffix}")
    text = path.read_text(encoding="utf-8")
    if suffix in ("csv", "json"):
        table = pd.read_csv(path) if suffix == "csv" else pd.DataFrame(json.loads(text)["table"])
        assert_allclose(table["high"], report.table["high"])
    else:
        assert "R-hat" in text
        assert "<b>" not in text


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (lambda: made_elsewhere(shift=1), "R-hat is 1.[0-9]+ for mu"),
        (lambda: made_elsewhere(diverging=np.eye(4, 1000, dtype=bool)), "4 transitions diverged"),
        (lambda: made_elsewhere()["posterior"]["one"], "chain 1 never moved"),
    ],
)
def test_failed_chains_are_marked_everywhere(given, said):
    with pytest.warns(br.ConvergenceWarning, match=said):
        report = br.compare(given())
    assert not report.converged
    assert "not converged" in report.finding[0]
    assert "NOT CONVERGED" in " ".join(figure_text(report.plot()))


def test_a_sticky_energy_is_told():
    energy = np.random.default_rng(0).normal(size=(4, 1000)).cumsum(axis=1)
    with pytest.warns(br.ConvergenceWarning, match="E-BFMI is 0.0"):
        assert "E-BFMI" in br.compare(made_elsewhere(energy=energy)).notes[0]


@pytest.mark.parametrize(
    "make",
    [
        lambda: br.beta_sampler(3, 7, rng=1),
        lambda: br.bayesian_bootstrap(br.datasets.iq(), "mean", value=["math", "verbal"], rng=1),
        lambda: br.regression("math ~ verbal", br.datasets.iq(), method="posterior", rng=1),
        lambda: br.metropolis([1, 2, 3], rng=1),
    ],
)
def test_our_own_posteriors(make):
    report = br.compare(posterior := make())
    assert_allclose(report.table[["low", "high"]].T.squeeze(), np.squeeze(tuple(posterior.interval())))
    assert "The seed was 1." in report.methods_paragraph
    assert all(draw().axes for _, draw in report.figures)


def test_labelled_states_are_reported_by_their_frequencies():
    table = br.compare(br.metropolis({"dry": 3, "wet": 1}, rng=1)).table
    assert table.set_index("state")["frequency"].to_dict() == pytest.approx(
        {"dry": 0.75, "wet": 0.25}, abs=0.01
    )


def test_mistakes_are_named():
    tree = made_elsewhere()
    with pytest.raises(br.InputError, match="Did you mean 'theta'"):
        br.compare(tree, value="thetas")
    with pytest.raises(br.InputError, match="no statistic"):
        br.compare(tree, "median")
    with pytest.raises(br.InputError, match="no posterior group"):
        br.compare(from_dict({"prior": {"mu": np.ones((4, 10))}}))
    with pytest.raises(br.InputError, match="at least 4 draws"):
        br.compare(tree.isel(draw=slice(2)))
