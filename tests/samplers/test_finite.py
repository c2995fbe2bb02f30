import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import sparse, stats

import bayesresample as br
from bayesresample.samplers import finite_chain, kernels
from tests.helpers import check_reference

SIX = [0.2047, 0.1806, 0.04159, 0.04179, 0.12459, 0.40673]
lenient = pytest.mark.filterwarnings("ignore::bayesresample.errors.ConvergenceWarning")


@lenient
def test_reference_cases():
    options = {"draws": 9999, "chains": 1, "rng": 1}
    for case, result in (
        ("metropolis_six_states", br.metropolis(SIX, **options)),
        ("hastings_asymmetric", br.hastings([1, 2, 3, 4], np.tile([0.4, 0.3, 0.2, 0.1], (4, 1)), **options)),
    ):
        known = check_reference(case, {"frequencies": result.frequencies()})
        # The reference's tolerance is four asymptotic SDs, to two digits.
        assert_allclose(4 * result.mc_error, known["frequencies"]["tol"], rtol=0.06)


@lenient
@given(st.integers(0, 10**6), st.integers(2, 8), st.integers(1, 3))
def test_detailed_balance_holds_and_frequencies_agree(seed, size, thin):
    rng = np.random.default_rng(seed)
    weights = np.append(rng.uniform(0.05, 1, size), 0)
    proposal = rng.random((size + 1,) * 2) * (rng.random((size + 1,) * 2) < 0.5)
    proposal += 0.2 * (np.eye(size + 1, k=1) + np.eye(size + 1, k=-1))
    proposal /= proposal.sum(axis=1, keepdims=True)
    result = br.hastings(weights, proposal, thin=thin, rng=seed)
    step, target = result.transition_matrix.to_numpy(), weights / weights.sum()
    assert_allclose(target[:, None] * step, (target[:, None] * step).T, atol=1e-15)
    assert_allclose(step.sum(axis=1), 1)
    assert_allclose(result.stationary, np.linalg.matrix_power(step, 2**16)[0], atol=1e-9)
    assert result.spectral_gap == approx(1 - np.sort(np.linalg.eigvals(step[:-1, :-1]).real)[-2])
    fundamental = np.linalg.inv(np.eye(size + 1) - np.linalg.matrix_power(step, thin) + target)
    assert_allclose(
        result.mc_error**2 * result.draws.size, target * (2 * np.diag(fundamental) - 1 - target), atol=1e-12
    )
    # 4.7 standard errors, over about 200 frequencies, is a false-alarm rate under 0.1%.
    assert (np.abs(result.frequencies() - target) <= 4.7 * result.mc_error).all()


def test_the_default_walk_rejects_at_the_ends_and_steps_over_zeros():
    result = br.metropolis([2, 0, 0, 1, 1], rng=1)
    assert_allclose(
        result.transition_matrix.loc[[0, 3, 4], [0, 3, 4]], [[0.75, 0.25, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]]
    )
    assert list(result.frequencies().index) == [0, 1, 2, 3, 4]
    assert result.acceptance_rate == approx(0.5, abs=0.025)


def test_labels_sparse_matrices_and_workers_change_nothing():
    ring = (np.roll(np.eye(4), 1, 0) + np.roll(np.eye(4), -1, 0)) / 2
    plain = br.metropolis([1, 2, 3, 4], ring, rng=1, workers=1)
    assert_array_equal(
        br.metropolis([1e300, 2e300, 3e300, 4e300], sparse.coo_matrix(ring), rng=1, workers=3).draws,
        plain.draws,
    )
    table = pd.DataFrame(ring, list("abcd"), list("abcd")).loc[list("bacd"), list("dbca")]
    named = br.metropolis(dict(zip("abcd", [1, 2, 3, 4], strict=True)), table, rng=1)
    assert_array_equal(named.draws, np.array(list("abcd"))[plain.draws])
    with pytest.raises(br.InputError, match="labels, not numbers"):
        named.interval()


def test_warm_up_and_thinning_pick_from_one_chain():
    whole = br.metropolis([1, 2, 3], warmup=0, draws=70_100, rng=1).draws
    assert_array_equal(
        br.metropolis([1, 2, 3], warmup=100, thin=7, draws=10_000, rng=1).draws, whole[:, 106::7]
    )


def test_a_discrete_scipy_proposal_may_overshoot_the_states():
    result = br.independence_sampler([1, 2, 3], stats.poisson(2), rng=1)
    assert (np.abs(result.frequencies() - [1 / 6, 2 / 6, 3 / 6]) < 4 * result.mc_error).all()


def test_chains_that_agree_with_each_other_but_not_with_the_target_are_caught():
    with pytest.warns(br.ConvergenceWarning, match="miss the target by 50%"):
        result = br.metropolis([1, 1, 1e-15, 1, 1], initial=0, rng=1)
    assert result.diagnostics["ess_bulk"].isna().all()
    assert result.mc_error[0] > 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: br.metropolis([1, -1]), "State 1 has weight -1"),
        (lambda: br.metropolis([1, np.nan]), "weight nan"),
        (lambda: br.metropolis([0, 0]), "all zero"),
        (lambda: br.metropolis([1, 0, 1], initial=1), "zero weight"),
        (lambda: br.metropolis([1, 1], [[0.5, 0.5], [0.9, 0.1]]), "Use hastings"),
        (lambda: br.hastings([1, 1], [[0.5, 0.4], [0.5, 0.5]]), "sums to 0.9"),
        (lambda: br.hastings([1, 1], [[1.5, -0.5], [0.5, 0.5]]), "negative"),
        (lambda: br.hastings([1, 1], np.eye(3)), "must be square"),
        (lambda: br.hastings([1, 1, 1], np.roll(np.eye(3), 1, 0)), "cannot reach"),
        (
            lambda: br.metropolis([1, 0, 1], [[0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]]),
            "cannot reach state 2",
        ),
        (lambda: br.independence_sampler([1, 1, 1], stats.bernoulli(0.5)), "cannot reach"),
        (lambda: br.metropolis([1, 1], draws=10**9), "the limit is"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(br.InputError, match=cause):
        call()


@given(st.integers(2, 40), st.integers(1, 400), st.booleans(), st.integers(0, 1000))
def test_stretches_walked_side_by_side_make_the_path_of_one_walk(n_states, steps, dense, seed):
    rng = np.random.default_rng(seed)
    weights = finite_chain.as_weights(rng.gamma(3, size=n_states))
    proposal = finite_chain.neighbour_proposal(weights.to_numpy())
    if dense:
        proposal = sparse.csr_array(rng.dirichlet(np.ones(n_states), n_states))
    bounds, cumulative, ends, log_ratio = table = finite_chain.FiniteChain(weights, proposal).table
    uniforms, thresholds = rng.random(steps), rng.exponential(size=steps)
    plain, accepted = [int(rng.integers(n_states))], 0
    for uniform, threshold in zip(uniforms, thresholds, strict=True):
        first, stop = bounds[plain[-1] : plain[-1] + 2]
        move = first + np.sum(cumulative[first : stop - 1] <= uniform)
        accepted += (taken := log_ratio[move] > -threshold)
        plain.append(ends[2 * move + 1] if taken else plain[-1])
    path = np.full(steps + 1, plain[0], dtype=np.uint32)
    assert kernels.step_among_states(table, uniforms, thresholds, path) == accepted
    assert_array_equal(path, plain)
