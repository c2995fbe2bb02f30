"""The filter, and what both engines make of the general model, against dense algebra."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.extending import register_jitable
from numpy.testing import assert_allclose
from scipy import linalg, stats

from bayesresample.cmdstan import run as cmdstan
from bayesresample.timeseries import stan_engine
from bayesresample.timeseries.gibbs import entries, groups, lanes, parameters, subjects
from bayesresample.timeseries.gibbs.consequences import Consequences
from bayesresample.timeseries.gibbs.filter import STEP, System, add_smoothed, make_room, run_filter
from bayesresample.timeseries.gibbs.layout import ChainLayout
from bayesresample.timeseries.model import CENTRES, WIDTHS, SeriesModel
from bayesresample.timeseries.preparing import prepare
from benchmarks import series_calibration as calibration
from benchmarks import series_dense as dense
from tests.timeseries.test_article_filter import dense_case

TIMES = calibration.TIMES


@entries.entry
@register_jitable
def smooth(system, room, readings, deviance):
    lanes.as_lanes(deviance)[0] = run_filter(system, room, readings)
    add_smoothed(system, room)


def filled(values):
    array = lanes.zeros(*values.shape[:-1])
    array[:] = values
    return array


def smoothed(system, readings):
    room, deviance = make_room(*system.loading.shape[:3]), lanes.zeros(1)
    smooth(system, room, filled(readings), deviance)
    return deviance[0], room


def dense_lane(system, lane):
    """The matrices from standard normal draws to the shocks, and to the readings."""
    n_times, n_slots, n_blocks, _ = system.loading.shape
    roots, state, to_readings = [], np.zeros((n_blocks, 2, 2 * n_blocks * n_times)), []
    for t, steps in enumerate(system.steps):
        for block, (decay, gap, own, tied, turn) in enumerate(steps[system.components].tolist()):
            roots.append(np.sqrt(system.size[t, block, lane]) * np.array([[own, tied], [0, turn]]))
            state[block] = decay * np.array([[1, gap], [0, 1]]) @ state[block]
            state[block, :, 2 * len(roots) - 2 : 2 * len(roots)] = roots[-1]
        to_readings += [system.loading[t, slot, :, lane] @ state[:, 0] for slot in range(n_slots)]
    return linalg.block_diag(*roots), np.array(to_readings)


@given(st.integers(0, 10**6), st.integers(1, 30), st.integers(1, 3), st.integers(1, 4))
def test_any_system_has_the_dense_likelihood_and_means(seed, n_times, n_slots, n_blocks):
    rng = np.random.default_rng(seed)
    steps = np.zeros((n_times, 3), STEP)
    for name in STEP.names:
        steps[name] = rng.uniform(0, 1, steps.shape)
    # Units this extreme make the determinant overflow unless its logarithm is taken on the way.
    unit = 10.0 ** rng.integers(-6, 7)
    noise = np.where(
        rng.random((n_times, n_slots, 8)) < 0.3, np.inf, unit**2 * rng.exponential(size=(n_times, n_slots, 8))
    )
    size, loading = (
        rng.exponential(size=(n_times, n_blocks, 8)),
        unit * rng.normal(size=(n_times, n_slots, n_blocks, 8)),
    )
    system = System(
        steps, rng.integers(3, size=n_blocks), n_slots, filled(size), filled(loading), filled(noise)
    )
    readings = unit * rng.normal(size=noise.shape)
    deviance, room = smoothed(system, readings)
    for lane in (0, 7):
        to_shocks, to_readings = dense_lane(system, lane)
        seen = np.isfinite(noise[..., lane]).ravel()
        y, variance, to_seen = (
            readings[..., lane].ravel()[seen],
            noise[..., lane].ravel()[seen],
            to_readings[seen],
        )
        covariance = to_seen @ to_seen.T + np.diag(variance)
        pull = np.linalg.solve(covariance, y)
        assert deviance[lane] == pytest.approx(
            np.linalg.slogdet(covariance)[1] + y @ pull, rel=1e-7, abs=1e-7
        )
        assert_allclose(room.shocks[..., lane].ravel(), to_shocks @ to_seen.T @ pull, atol=1e-7)
        assert_allclose(room.residual[..., lane].ravel()[seen], variance * pull, atol=1e-7 * unit)


@entries.entry
@register_jitable
def set_laws(rules, scales):
    parameters.set_laws(rules, scales, 0, len(rules.components))


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_the_articles_components_give_the_likelihood_of_its_own_filter(seed, size):
    case, data = dense_case(seed, size), model_of("article")[0].data
    data = replace(
        data,
        grid=replace(data.grid, times=np.arange(size), gap=case.gap),
        position=case.position,
        group=case.group,
        value=case.y,
    )
    priors = dict(
        zip(
            ["sigma_obs", "sigma_trend", "sigma_difference", "level", "slope", "difference"],
            [1, 1, 1, *case.start],
            strict=True,
        )
    )
    model = SeriesModel("article", data, priors | {"level_mean": case.level_mean})
    layout = ChainLayout(model)
    scales = layout.new_state().scales
    scales.values[:] = layout.coordinates.values_of(dict(zip(priors, case.scales / model.unit, strict=False)))
    set_laws(layout.study.rules, scales)
    # Each row has a slot of its own, and reads the trend and, in the second group, the jumps.
    loading, noise, readings = (
        np.zeros((size, len(case.y), 2, 8)),
        np.full((size, len(case.y), 8), np.inf),
        np.zeros((size, len(case.y), 8)),
    )
    rows = case.position, np.arange(len(case.y))
    loading[rows] = model.unit * np.column_stack([np.ones(len(case.y)), case.group])[..., None]
    noise[rows], readings[rows] = case.scales[0] ** 2, (case.y - case.level_mean)[:, None]
    sizes = np.ones((size, 2, 8))
    sizes[1:, 1] = np.logaddexp(0, case.mixing)[:, None] ** -2
    deviance, _ = smoothed(
        System(scales.steps, np.arange(2), len(case.y), filled(sizes), filled(loading), filled(noise)),
        readings,
    )
    assert -deviance[0] / 2 - size * np.log(2 * np.pi) == pytest.approx(case.log_likelihood, rel=1e-7)


def model_of(design, seed=0):
    table, truth = calibration.simulate(design, np.random.default_rng(seed))
    options = {"baseline": 0, "adjust": "age"} if design == "pairs" else {}
    subject = "id" if design in ("subjects", "pairs") else None
    data = prepare(table, time="time", value="value", group="group", subject=subject, **options).data
    return SeriesModel(
        "article" if design == "article" else "general", data, calibration.priors_of(design)
    ), truth


def dense_rows(model, draw):
    """The rows' means and covariance, given a draw."""
    data = model.data
    means = draw["trend"] + np.vstack([0 * draw["trend"], draw["difference"]])
    covariance = dense.row_covariance(TIMES, draw, data.position, data.group, data.unit)
    return means[data.group, data.position] + data.x @ draw.get("coefficient", []), covariance


def repeated(draw, n):
    return {name: np.repeat(np.array(own)[None], n, axis=0) for name, own in draw.items()}


@given(st.integers(0, 10**6), st.sampled_from(["rows", "subjects", "pairs"]))
def test_each_units_likelihood_and_variance_are_the_dense_normal_ones(seed, design):
    model, truth = model_of(design, seed)
    data, (means, covariance) = model.data, dense_rows(model, truth)
    covariance += np.diag(model.unit**2 * model.extra_noise[data.group, data.position])
    found = Consequences(model, repeated(truth, 2))
    for unit, log_likelihood in enumerate(found.log_likelihoods()[1]):
        rows = np.flatnonzero(data.unit == unit)
        root = np.linalg.cholesky(covariance[np.ix_(rows, rows)])
        expected = stats.multivariate_normal(means[rows], stats.Covariance.from_cholesky(root)).logpdf(
            data.value[rows]
        )
        assert log_likelihood - len(rows) * np.log(model.unit) == pytest.approx(expected, rel=1e-5, abs=1e-5)
    assert_allclose(model.unit * found.row_sds()[1, data.group, data.position], np.sqrt(np.diag(covariance)))


def test_new_subjects_have_the_models_mean_and_covariance():
    model, truth = model_of("pairs")
    means, covariance = dense_rows(model, truth)
    rows = model.origin + model.unit * Consequences(model, repeated(truth, 20_000)).new_rows(
        np.random.Generator(np.random.SFC64(0))
    )
    standard = linalg.solve_triangular(np.linalg.cholesky(covariance), (rows - means).T, lower=True)
    # Five standard errors of a variance from 20,000 draws.
    assert_allclose(standard @ standard.T / 20_000, np.eye(len(means)), atol=0.05)


@entries.entry
@register_jitable
def log_likelihood(study, state):
    rules, scales, cast, cells, curves = study.rules, state.scales, study.cast, study.cells, state.curves
    parameters.set_laws(rules, scales, 0, len(rules.components))
    parameters.set_profiles(rules, scales)
    subjects.set_own(cast, cells, curves)
    return subjects.log_likelihood(
        rules, scales, cast, cells, curves, state.subject_system, state.subject_room
    )


def test_rows_may_have_precisions_of_their_own():
    """The likelihood is right up to a constant, so two draws are compared."""
    model, first = model_of("pairs")
    data, layout, rng = model.data, ChainLayout(model), np.random.default_rng(0)
    second = (
        first | dense.draw_parameters(TIMES, 3, model.priors, rng) | {"coefficient": np.array([0.3, -0.2])}
    )
    precision, state, found = rng.exponential(size=len(data.value)), layout.new_state(), []
    entries.collect(
        subjects.NormalRows(layout.places, np.column_stack([data.x, data.value]), precision),
        layout.study.cells,
    )
    for draw in (first, second):
        means, covariance = dense_rows(model, draw)
        state.scales.values[:] = layout.coordinates.values_of(
            {name: draw[name] for name in draw if name not in ("trend", "difference", "coefficient")}
        )
        state.curves.means[:] = draw["trend"] + np.vstack([0 * draw["trend"], draw["difference"]])
        state.curves.coefficients[:-1] = draw["coefficient"]
        ours = log_likelihood(layout.study, state)
        covariance += np.diag(state.scales.noise[data.group, data.position] * (1 / precision - 1))
        found.append(ours - stats.multivariate_normal(means, covariance).logpdf(data.value))
    assert found[0] == pytest.approx(found[1], abs=1e-5)


@entries.entry
@register_jitable
def renew(variances, usual, precision, pull, rng):
    for k in range(1, len(variances)):
        variances[k] = groups.renewed_variance(variances[k - 1], usual, precision, pull, rng)


@pytest.mark.parametrize("pull", [1.0, 3.5])
def test_a_steps_variance_is_renewed_from_its_conditional_law(pull):
    variances = np.ones(400_000)
    renew(variances, 0.01, 1.0, pull, np.random.Generator(np.random.SFC64(0)))
    grid = np.geomspace(1e-5, 1e8, 20_000)
    weights = (
        grid * stats.invgamma.pdf(grid, 0.5, scale=0.005) * stats.norm.pdf(pull, scale=np.sqrt(1 + grid))
    )
    cumulative = np.cumsum(weights) / weights.sum()
    assert stats.kstest(variances[::100], lambda x: np.interp(x, grid, cumulative)).pvalue > 0.001


def log_student(standard):
    return stats.multivariate_t(np.zeros(np.size(standard)), df=3).logpdf(standard)


def dense_log_density(model, draw, mixing):
    """Of all that Stan samples, on the scale on which it does, up to a constant."""
    data, priors, clock = model.data, model.priors, dense.clock_of(TIMES)
    terms, free = dense.trend_terms(TIMES, priors, draw["sigma_trend"]), np.arange(len(TIMES)) >= data.n_equal
    covariance = dense.row_covariance(TIMES, draw, data.position, data.group, data.unit)
    covariance += (terms @ terms.T)[np.ix_(data.position, data.position)]
    divisor = np.logaddexp(0, mixing)
    for group in range(len(data.labels)):
        walk = np.tri(len(TIMES)) * dense.jump_scales(TIMES, priors, draw) / np.r_[1, divisor[group]]
        own = (walk @ walk.T + dense.drift_covariance(TIMES, priors, draw)) * np.outer(free, free)
        covariance += own[np.ix_(data.position, data.position)] * np.outer(
            data.group == group, data.group == group
        )
    means = priors["level_mean"] + data.x @ draw.get("coefficient", [])
    density = stats.multivariate_normal(means, covariance).logpdf(data.value)
    density += np.sum(stats.norm.logpdf(divisor) + mixing - divisor)
    for name in draw.keys() & priors.keys() - {"difference", "coefficient"}:
        density += stats.norm.logpdf(draw[name], 0, priors[name]) + np.log(
            -np.expm1(-draw[name] / model.unit)
        )
    for growth in np.log([draw["line_growth"], draw["wave_growth"]]):
        density += np.log(growth) - growth / WIDTHS["drift_growth"]
    steps = np.diff(np.log(draw["spread"])) / np.sqrt(np.diff(clock))
    density += np.sum(stats.t.logpdf(steps / WIDTHS["spread"], 3))
    first, last = np.log(draw["group_scales"]).T
    between = {
        "group_scale": (first + last) / 2,
        "group_tilt": (last - first) / 2,
        "noise_ratio": np.log(draw["noise_ratios"]),
    }
    density += sum(
        log_student(linalg.helmert(len(own)) @ own / WIDTHS[name]) for name, own in between.items()
    )
    normal = draw | {"subject_length": np.log(draw["subject_length"] - model.least_length)}
    for name in ("subject_length", "subject_warp", "noise_power"):
        density += stats.norm.logpdf(normal[name], CENTRES.get(name, 0), WIDTHS[name])
    return density + np.sum(
        stats.norm.logpdf(draw.get("coefficient", []) * data.x_units, 0, priors.get("coefficient", 1))
    )


@pytest.mark.stan
@pytest.mark.parametrize("design", ["subjects", "pairs"])
def test_stans_log_density_is_the_dense_one(design):
    model, truth = model_of(design)
    names = [name for name in truth if "sigma_s" not in name and name not in ("trend", "difference")]
    data = stan_engine.general_data(model, dict.fromkeys(model.scalar_names, 1.0))
    options = {"chains": 1, "iter_warmup": 30, "iter_sampling": 8, "seed": 1, "inits": 0.5, "progress": False}
    drawn = cmdstan.sample(
        stan_engine.GENERAL_PROGRAM, data, [*names, "subject_scales", "mixing", "lp__"], **options
    )
    densities = []
    for k in range(8):
        draw = {name: drawn[name][0, k] * (model.unit if "sigma" in name else 1) for name in names}
        for word, scales in zip(model.owners, drawn["subject_scales"][0, k] * model.unit, strict=True):
            draw |= {f"sigma_{word}_{part}": scale for part, scale in zip(dense.PARTS, scales, strict=True)}
        if "coefficient" in draw:
            draw["coefficient"] *= model.unit / model.data.x_units
        densities.append(dense_log_density(model, draw, drawn["mixing"][0, k]))
    assert np.ptp(densities) > 1
    assert np.ptp(drawn["lp__"][0] - densities) < 1e-4
