"""Ways of stating one model that must agree, and input that must be refused or doubted."""

import numpy as np
import pandas as pd
import pytest

import bayesresample as br
from bayesresample.models.multilevel import fit as fitting
from tests.models.multilevel.tables import SLEEP, simulated, sleep, sleep_fit

TABLE = simulated("gaussian", [6] * 10).assign(row=np.arange(60), one="a", twin=lambda rows: rows["g"] + 100)
TABLE = TABLE.assign(pair=TABLE["row"] // 2, trio=TABLE["row"] // 3)


def assert_close(first, second, terms=slice(None)):
    """Medians of about 2,000 effective draws each differ with an SE of 0.04 SDs."""
    (a, a_sd), (b, b_sd) = (
        (own.estimate.to_numpy()[terms], own.se.to_numpy()[terms]) for own in (first, second)
    )
    assert (np.abs(a - b) < 0.18 * a_sd).all()
    np.testing.assert_allclose(a_sd, b_sd, rtol=0.15)


def test_units_and_origins_change_nothing():
    table = sleep().assign(
        Reaction=lambda rows: 1e-6 * rows["Reaction"] + 5, Days=lambda rows: 24 * rows["Days"] + 48_000
    )
    moved, fit = br.regression(SLEEP, table, rng=1), sleep_fit()
    terms = ["Days", "sd(Days | Subject)", "sigma"]
    np.testing.assert_allclose(moved.estimate[terms] * [24e6, 24e6, 1e6], fit.estimate[terms], rtol=1e-4)
    new = moved.predict({"Days": 48_000, "Subject": "new"})[["low", "high"]]
    np.testing.assert_allclose(
        1e6 * (new - 5), fit.predict({"Days": 0, "Subject": "new"})[["low", "high"]], rtol=1e-4
    )


def test_the_order_of_rows_and_the_type_of_labels_change_nothing():
    table = sleep().sample(frac=1, random_state=0)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(table["Subject"], "D")
    for labels in (table["Subject"].astype(str), pd.Categorical(table["Subject"], range(300, 400)), dates):
        fit = br.regression(SLEEP, table.assign(Subject=labels), rng=1)
        np.testing.assert_allclose(fit.estimate, sleep_fit().estimate, rtol=1e-4)
        assert fit.predict(table.assign(Subject=labels).head(1))["Subject level"].item() == "known"


def test_cluster_adds_the_varying_intercept_unless_it_is_there():
    before, written = TABLE.copy(), br.regression("y ~ x + (1 | g)", TABLE, rng=1)
    for formula, cluster in [("y ~ x", "g"), ("y ~ x", TABLE["g"].to_numpy()), ("y ~ x + (1 | g)", "twin")]:
        fit = br.regression(formula, TABLE, method="posterior", cluster=cluster, rng=1)
        np.testing.assert_array_equal(fit.draws, written.draws)
    assert "sd(Intercept | h)" in br.regression("y ~ x + (1 | g)", TABLE, cluster="h", rng=1).labels
    lone = br.regression("y ~ x", TABLE, method="posterior", cluster="row", rng=1)
    np.testing.assert_array_equal(lone.draws, br.regression("y ~ x", TABLE, method="posterior", rng=1).draws)
    pd.testing.assert_frame_equal(TABLE, before)


def test_names_that_clash_with_an_index_or_with_arvizs():
    table = TABLE.rename(columns={"y": "out", "x": "y"}).set_index("g", drop=False)
    assert "10 clusters" in br.compare(table, "out ~ y + (1 | g:one)", n_resamples=999, rng=1).methods
    tree = br.regression("out ~ y + (1 | g)", table, rng=1).to_arviz(cluster="g")
    assert tree.log_likelihood["y (by cluster)"].shape == (4, 1000, 10)


def test_terms_are_spelt_as_in_lme4():
    def scales(terms):
        return br.regression(f"y ~ x + {terms}", TABLE, rng=1).labels[2:-1]

    assert scales("(x || g)") == scales("(1 | g) + (0 + x | g)") == ["sd(Intercept | g)", "sd(x | g)"]
    assert scales("(1 | g/h)") == ["sd(Intercept | g)", "sd(Intercept | g:h)"]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "negative_binomial"])
def test_a_frequency_is_that_many_rows(family):
    table = simulated(family, [5] * 12, level=0.5).assign(n=np.arange(60) % 4)
    options = {"family": family, "rng": 1}
    counted = br.regression("y ~ x + (x | g)", table, frequency="n", **options)
    assert_close(
        counted, br.regression("y ~ x + (x | g)", table.loc[table.index.repeat(table["n"])], **options)
    )


def test_trials_are_that_many_binary_rows():
    table = simulated("binomial", [20] * 12).assign(x=lambda rows: rows["x"] > 0)
    counts = table.groupby(["g", "x"], as_index=False).agg(hits=("y", "sum"), n=("y", "size"))
    options = {"family": "binomial", "priors": {"Intercept": 3, "x": 3}, "rng": 1}
    rows = br.regression("y ~ x + (1 | g)", table, **options)
    assert_close(rows, br.regression("cbind(hits, n - hits) ~ x + (1 | g)", counts, **options))
    assert_close(rows, br.regression("hits / n ~ x + (1 | g)", counts, weights="n", **options))


def test_weights_are_precisions_and_one_of_zero_leaves_its_row_out():
    weights = np.where(TABLE["row"] % 7, 100.0, 0)
    fit = br.regression(
        "y ~ x + (1 | g)", TABLE.assign(y=TABLE["y"] + 50 * (weights == 0)), weights=weights, rng=1
    )
    kept = br.regression("y ~ x + (1 | g)", TABLE[weights > 0], rng=1)
    assert_close(fit, kept, slice(3))
    assert fit.estimate["sigma"] == pytest.approx(10 * kept.estimate["sigma"], rel=0.02)


def test_priors_that_are_given_are_in_the_users_units():
    priors = {"sd(Days|Subject)": 0.01, "cor(Intercept, Days | Subject)": 50, "Days": (3, 0.001)}
    fit = br.regression(SLEEP, sleep(), priors=priors, rng=1)
    assert fit.estimate["Days"] == pytest.approx(3, abs=0.001)
    assert fit.mean["sd(Days | Subject)"] == pytest.approx(0.01 * np.sqrt(2 / np.pi), rel=0.08)
    assert fit.se["cor(Intercept, Days | Subject)"] == pytest.approx(101**-0.5, rel=0.08)
    assert_close(br.regression(SLEEP, sleep(), priors="flat", rng=1), sleep_fit())


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ x + (1 | g)", {"method": "case"}, "cluster='g'"),
        ("y ~ x + (1 | g)", {"strata": "h"}, "strata= has no meaning"),
        ("y ~ x + (1 | g)", {"scheme": "stationary"}, "blocks of rows"),
        ("y ~ x + (1 | g)", {"rebalance": "x > 0"}, "Rebalancing"),
        ("y ~ x + (1 | g)", {"engine": "nuts"}, "'stan', 'gibbs'"),
        ("y ~ x", {"engine": "stan", "method": "posterior"}, "engine= is for"),
        ("y ~ x + (1 | one)", {}, "one level"),
        ("y ~ x + (1 | row)", {}, "has one row"),
        ("(y > 0) ~ x + (1 | row)", {"family": "binomial"}, "has one row"),
        ("y ~ x + (1 | g) + (x | g)", {}, "in two terms"),
        ("y ~ x + (factor(row) | g)", {}, "limit is 30"),
        ("y ~ x + (x + I(2 * x) | g)", {}, "combination of the others"),
        ("twin ~ x + (1 | g)", {}, "same throughout each level"),
        ("I(2 * x) ~ x + (1 | g)", {}, "fits every row exactly"),
        ("y ~ x + (1 | g)", {"priors": {"sd(g)": 1}}, r"sd\(Intercept \| g\)"),
        ("y ~ x + (1 | g)", {"priors": {"sd(Intercept | g)": -1}}, "positive SD"),
        ("y ~ x + (1 | g)", {"priors": {"sd(Intercept | g)": 1e-9}}, "next to zero"),
        ("y ~ x + (x | g)", {"priors": {"cor(Intercept, x | g)": (0, 1)}}, "LKJ"),
        (
            "y ~ x + (1 | g)",
            {"priors": {"sigma": (0, 0)}},
            "positive",
        ),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, options, message):
    with pytest.raises(br.InputError, match=message):
        br.regression(formula, TABLE, rng=1, **options)


def test_draws_that_would_not_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_EFFECT_DRAWS", 30_000)
    assert br.regression("y ~ x + (1 | g)", TABLE, rng=1).draws.shape[1] == 500
    with pytest.raises(br.InputError, match="10 group effects make 40,000 values"):
        br.regression("y ~ x + (1 | g)", TABLE, draws=1000, rng=1)


def test_missing_labels_and_unknown_groupings_are_named():
    table = TABLE.assign(g=TABLE["g"].mask(TABLE["row"] == 3))
    with pytest.raises(br.InputError, match="'g' has 1 missing value"):
        br.regression("y ~ x + (1 | g)", table)
    fit = br.regression("y ~ x + (1 | g)", table, missing="drop", rng=1)
    assert "Dropped 1 of 60" in fit.notes[0]
    with pytest.raises(br.InputError, match="any new label"):
        fit.predict(table)
    with pytest.raises(br.InputError, match="They are 'g'"):
        fit.group_effects("h")
    with pytest.raises(br.InputError, match="use predict or group_effects"):
        fit.effects("x", by="g")
    with pytest.raises(br.InputError, match="regression's posterior"):
        br.cross_validate("y ~ x + (1 | g)", TABLE)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ factor(g) + (1 | g)", {}, "a coefficient already"),
        ("y ~ x + (1 | g) + (1 | twin)", {}, "group the rows alike"),
        ("y ~ x + (1 | row)", {"weights": 1 + TABLE["h"]}, "meta-analysis"),
        ("y ~ x + (I(g %% 2) | g)", {}, "does not vary within its levels"),
        ("y ~ x + (I(row %% 2) | pair)", {}, "more rows than effects"),
        ("y ~ x + (factor(row %% 3) | trio)", {"weights": 1 + TABLE["row"] % 3}, "more rows than effects"),
        ("g > 4 ~ x + (1 | g)", {"family": "binomial"}, "never varies within a level"),
        ("round(exp(x + 2)) ~ (1 | g)", {"family": "poisson"}, "negative_binomial"),
    ],
)
def test_doubtful_models_warn(formula, options, message):
    with pytest.warns(br.ModelWarning, match=message):
        fit = br.regression(formula, TABLE, rng=1, **options)
    assert any(message in note for note in fit.notes)


@pytest.mark.parametrize(
    ("terms", "options"),
    [
        ("(I(g %% 2) || g)", {}),
        ("(x | pair)", {}),  # as the pairs differ in x
        ("(I(row %% 2) | pair)", {"priors": {"sigma": (0.5, 0)}}),
        ("(I(row %% 2) | trio)", {}),
    ],
)
def test_scales_that_the_data_can_tell_apart_raise_no_doubt(terms, options):
    assert not br.regression(f"y ~ x + {terms}", TABLE, rng=1, **options).notes


@pytest.mark.parametrize(
    ("slip", "message"),
    [("S0 ", "both 'S0', 'S0 '"), ("\xa0S0", "count as two"), (" ", "blank"), ("", "blank")],
)
def test_slips_in_the_labels_are_refused(slip, message):
    labels = ("S" + TABLE["g"].astype(str)).mask(TABLE["row"] == 0, slip)
    for column in (labels, labels.astype("category")):
        with pytest.raises(br.InputError, match=message):
            br.regression("y ~ x + (1 | h:g)", TABLE.assign(g=column))


def test_a_number_beside_its_text_is_refused_and_capitals_are_noted():
    with pytest.raises(br.InputError, match="count as two"):
        br.regression("y ~ x + (1 | g)", TABLE.assign(g=["0", *TABLE["g"][1:]]))
    with pytest.warns(br.ReliabilityWarning, match="'A', 'a' differ only by case"):
        fit = br.regression("y ~ (1 | g)", TABLE.assign(g=np.repeat(list("Aabcdefghi"), 6)), rng=1)
    assert len(fit.group_effects()) == 10


@pytest.mark.parametrize(
    "held_as",
    [pd.Timestamp, lambda day: pd.Timestamp(day).date(), lambda day: pd.Timestamp(day, tz="Asia/Tokyo")],
)
def test_a_date_finds_its_level_however_it_is_held(held_as):
    fit = br.regression("y ~ (1 | g)", TABLE.assign(g=[held_as(f"2020-01-1{g}") for g in TABLE["g"]]), rng=1)
    day = pd.Timestamp("2020-01-13")
    found = fit.predict({"g": [day, day.date(), "2020-01-13", "2020-02-01", "some day"]})
    assert list(found["g level"]) == ["known"] * 3 + ["new"] * 2
    assert (found["estimate"][:3] == fit.predict().loc[18, "estimate"]).all()
    assert fit.predict({"g": "2020-01-13T00:00+01:00"})["g level"].item() == "new"


def test_slopes_that_vary_are_noted_where_the_model_denies_them():
    (note,) = br.regression("Reaction ~ Days", sleep(), method="posterior", cluster="Subject", rng=1).notes
    assert "For 'Days', the effect differs between the levels of Subject" in note
    assert "(Days | Subject)" in note
    assert not br.regression(
        "y ~ x + (1 | g)", simulated("poisson", [20] * 30), family="poisson", rng=1
    ).notes
