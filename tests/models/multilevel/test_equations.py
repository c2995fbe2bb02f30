"""The engine's parts against dense algebra, derivatives and quadrature."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, linalg, stats

from bayesresample.models import families, glm_kernels
from bayesresample.models.formulas import parse
from bayesresample.models.model import build_model, complete_rows
from bayesresample.models.multilevel import kernels, scales
from bayesresample.models.multilevel.approximation import Approximation
from bayesresample.models.multilevel.blocks import choose_blocks
from bayesresample.models.multilevel.groupings import groupings_of
from bayesresample.models.multilevel.target import make_target

TERMS = [
    "(1 | a)",
    "(x + z | a)",
    "(x || b)",
    "(0 + f | c)",
    "(1 | a:b)",
    "(1 | c/d)",
    "(x | b) + (0 + z | b)",
]
FAMILIES = list(families.FAMILIES.values())


def random_table(n, seed):
    rng = np.random.default_rng(seed)
    labels = {
        name: rng.permutation(np.arange(n) % size)
        for name, size in zip("abcdf", (7, 4, 5, 3, 2), strict=True)
    }
    table = pd.DataFrame(labels).assign(
        **{name: rng.normal(size=n) for name in "xyz"}, w=rng.uniform(1, 3, n)
    )
    return table.assign(f=table["f"].astype(str), many=np.arange(n) % 20)


def target_of(text, table, priors="default"):
    formula = parse(text, table)
    rows = complete_rows(table, formula.columns, {"weights": "w"}, missing="raise")
    model = build_model(formula, rows, families.GAUSSIAN, multilevel=True)
    return make_target(model, groupings_of(formula.right.groups, rows), priors)[0]


@given(
    st.lists(st.sampled_from(TERMS), min_size=1, max_size=3, unique_by=lambda term: term.split("| ")[1][:2]),
    st.sampled_from(["1", "x + f", "x + factor(many)", "0 + factor(many)"]),
    st.integers(0, 1000),
)
def test_the_sparse_equations_are_the_dense_ones(terms, fixed, seed):
    if {"(0 + f | c)", "(1 | c/d)"} <= set(terms):
        terms.remove("(0 + f | c)")
    target, rng = (
        target_of(f"y ~ {fixed} + {' + '.join(terms)}", random_table(60, seed)),
        np.random.default_rng(seed),
    )
    (block,) = choose_blocks(target, np.inf)
    room, w, start = block.workspace(), target.matrix.toarray(), rng.normal(size=target.matrix.shape[1])
    stand_in = Approximation.near(target, target.offset, 1.0).around(block, start, target.eta(start))
    gaps = []
    for _ in range(2):
        room.point[0] = rng.uniform(0.3, 1.2, len(target.known)) * target.is_free
        own = scales.at_point(room.point[0], target.is_correlation)
        roots = [
            np.kron(np.eye(len(grouping.levels)), scales.covariance_root(own[triangle], grouping.width))
            for grouping, triangle in zip(target.groupings, target.triangles, strict=True)
        ]
        prior = linalg.block_diag(
            *(root @ root.T for root in roots), np.linalg.inv(target.coefficient_precision)
        )
        marginal = w @ prior @ w.T + np.diag(own[-1] ** 2 / target.weights)
        exact = stats.multivariate_normal.logpdf(target.y, w @ target.effect_mean, marginal)
        gaps.append(kernels.integrate(block.layout, target.density, stand_in, room, 0) - exact)
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-7)

    gain = prior @ w.T @ np.linalg.inv(marginal)
    changes = np.empty((1 + len(start), len(start)))
    for z, change in zip(np.eye(*changes.shape, -1), changes, strict=True):
        kernels.solve(block.layout, room, 0, z, change)
    mean = target.effect_mean + gain @ (target.y - w @ target.effect_mean)
    np.testing.assert_allclose(changes[0], (mean - start)[block.effects], atol=1e-8)
    root = changes[1:] - changes[0]
    np.testing.assert_allclose(
        root.T @ root, (prior - gain @ w @ prior)[np.ix_(*[block.effects] * 2)], atol=1e-8
    )


def test_nested_groupings_share_a_block_and_large_crossed_ones_take_turns():
    table = random_table(6000, 0).assign(pupil=np.arange(6000) // 3, item=np.arange(6000) % 701)
    table = table.assign(room=table["pupil"] // 4, school=table["pupil"] // 20)
    nested = choose_blocks(target_of("y ~ x + (1 | school/room/pupil)", table), 3e5)
    assert [block.parts for block in nested] == [(2, 1, 0, 3)]
    crossed = choose_blocks(target_of("y ~ x + (1 | pupil) + (1 | item) + (1 | a)", table), 3e5)
    assert [block.parts for block in crossed] == [(0, 2, 3), (1, 2, 3)]


@pytest.mark.parametrize("shape", [1, 3])
def test_the_correlations_have_the_lkj_prior(shape):
    target = target_of("y ~ (x + z + f | a)", random_table(60, 0), {"cor(x, z | a)": shape})
    drawn = target.draw_from_prior(40_000, np.random.default_rng(1))[0]
    named = scales.named_scales(target.groupings[0], scales.covariance_root(drawn[:, :-1], 4))
    # Under LKJ every correlation has this variance. Its SE here is 0.6% of it.
    np.testing.assert_allclose(named[:, 4:].var(axis=0), 1 / (2 * shape + 3), rtol=0.03)
    root = scales.covariance_root(drawn[0, :-1], 4)
    np.testing.assert_allclose(scales.covariance(target.groupings[0], named[0]), root @ root.T)


def outcomes(family):
    weights, eta = np.array([1.0, 4, 2, 10, 3]), np.array([-30, -2, 0.1, 3, 12])
    return (
        np.array([0, 0.25, 1, 0.9, 1]) if family.has_trials else np.array([0.0, 1, 0, 25, 170_000]),
        weights,
        eta,
    )


@pytest.mark.parametrize("family", FAMILIES[1:], ids=lambda family: family.name)
def test_the_compiled_likelihood_is_the_familys(family):
    y, weights, eta = outcomes(family)

    def gap(eta, scale):
        out = np.empty(len(y))
        rest = glm_kernels.log_kernels(family.code, y, weights, eta, scale, y, weights, out)
        return out.sum() + rest - family.log_likelihood(y, weights, eta, scale).sum()

    assert gap(eta, 0.5) == pytest.approx(gap(eta - 0.7, 0.02), abs=1e-5)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_working_values_are_the_likelihoods_derivatives(family):
    y, weights, eta = (own[1:4] for own in outcomes(family))
    scale = 1.0 if family.is_linear else 0.6
    below, at, above = (family.log_likelihood(y, weights, eta + step, scale) for step in (-1e-3, 0, 1e-3))
    score, precision = family.working(y, weights, eta, scale)
    np.testing.assert_allclose(score, (above - below) / 2e-3, rtol=1e-4)
    np.testing.assert_allclose(precision, (2 * at - above - below) / 1e-6, rtol=1e-4)


@pytest.mark.parametrize("family", FAMILIES[:3], ids=lambda family: family.name)
@pytest.mark.parametrize(("eta", "sd"), [(0.4, 0), (1, 0.3), (-12, 2.5), (-2, 1.2), (3, 4)])
def test_the_average_over_a_normal_effect(family, eta, sd):
    exact = integrate.quad(
        lambda z: family.inverse_link(eta + sd * z) * stats.norm.pdf(z), -12, 12, epsabs=0, points=[0]
    )[0]
    assert family.average(np.array([eta], float), np.array([sd**2], float))[0] == pytest.approx(
        exact, rel=1e-6
    )
