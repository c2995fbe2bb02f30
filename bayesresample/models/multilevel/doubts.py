"""What the data cannot tell about a multilevel model, and where they do not follow it."""

import itertools
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import special

from bayesresample.core.checks import listing
from bayesresample.core.parallel import spans
from bayesresample.errors import InputError, ModelWarning, warn
from bayesresample.models.model import Model
from bayesresample.models.multilevel import scales
from bayesresample.models.multilevel.fitted import Fitted
from bayesresample.models.multilevel.groupings import Grouping
from bayesresample.models.multilevel.target import Target

_PEARSON_DRAWS = 20


def is_binary_outcome(model: Model) -> bool:
    return model.family.has_trials and model.glm.weights.max() <= 1


def has_row_noise(model: Model) -> bool:
    """Whether an effect for each row would only be more of the noise that the family has already."""
    return bool(model.family.scale_name) or is_binary_outcome(model)


def is_row_by_row(model: Model, codes: np.ndarray) -> bool:
    return np.bincount(codes, model.glm.counted(model.glm.weights > 0)).max() <= 1


def confounding(model: Model, groupings: Sequence[Grouping], target: Target) -> list[str]:
    """Notes on SDs that rest on their priors. One that only repeats the rows' own noise is refused."""
    doubts = []
    has_noise = target.is_free[-1] or is_binary_outcome(model)
    intercepts = [own for own in groupings if "Intercept" in own.columns]
    for own, standard in zip(groupings, target.groupings, strict=True):
        if own in intercepts and has_noise and is_row_by_row(model, own.codes):
            doubts.append(_single_rows(model, own))
        elif own.width > 1:
            doubts += _inseparable(model, standard, has_noise)
        if own not in intercepts:
            continue
        if _is_all_or_none(model, own):
            doubts.append(
                f"The outcome never varies within a level of {own.name}, so only the priors limit its SD and "
                "the coefficients. Keep one row of each level, and leave out its term."
            )
        if _is_among_terms(model, own):
            doubts.append(
                f"The terms give each level of {own.name} a coefficient already, so the SD of its intercepts "
                "comes from the prior, and widens their intervals. Leave out one or the other."
            )
    for first, second in itertools.combinations(intercepts, 2):
        if first.is_within(second.codes) and second.is_within(first.codes):
            doubts.append(
                f"{first.name} and {second.name} group the rows alike, so only the priors divide the "
                "variance between them. Leave one out."
            )
    return [warn(doubt, ModelWarning) for doubt in doubts]


def _single_rows(model: Model, grouping: Grouping) -> str:
    found = f"Each level of {grouping.name} has one row, so"
    remedy = "Leave its term out."
    if model.family.is_linear:
        remedy += (
            ' If the weights are known precisions, as in a meta-analysis, pass priors={"sigma": (1, 0)}.'
        )
    if is_binary_outcome(model) or (model.family.is_linear and not np.ptp(model.glm.weights)):
        raise InputError(f"{found} its effects cannot be told from the rows' own noise. {remedy}")
    return f"{found} the data barely tell its SD from {model.family.scale_name}. {remedy}"


def _is_all_or_none(model: Model, grouping: Grouping) -> bool:
    y = model.glm.y
    return bool(model.family.has_trials and np.ptp(y) and not (y % 1).any() and grouping.is_within(y))


def _inseparable(model: Model, grouping: Grouping, has_noise: bool) -> list[str]:
    """A note if different values of a grouping's scales would give its rows the same covariance."""
    products = _pattern_products(model, grouping)
    if _is_singular(products[:-1, :-1]):
        return [
            f"The data cannot tell apart the SDs and correlations of {grouping.name}, so they rest on the "
            "priors. Leave out of its term any predictor that does not vary within its levels."
        ]
    if has_noise and _is_singular(products):
        return [
            f"No level of {grouping.name} has more rows than effects, so only the priors divide the variance "
            f"between them and the rows' own noise. Let fewer coefficients vary, as in (1 | {grouping.name})."
        ]
    return []


def _pattern_products(model: Model, grouping: Grouping) -> np.ndarray:
    """Each variance and covariance adds a pattern to the rows' covariance, and last the noise does.

    These are the patterns' inner products. That of z_a z_b' and z_c z_d' comes from each level's z'z.
    """
    glm, z = model.glm, grouping.z
    mass = glm.mass if glm.family.is_linear else glm.counted(glm.weights > 0)
    grams = np.array([[np.bincount(grouping.codes, mass * one * other) for other in z.T] for one in z.T])
    fourth = np.tensordot(grams, grams, (2, 2))
    a, b = np.array([*((k, k) for k in range(grouping.width)), *scales.correlated_pairs(grouping)]).T
    among = (fourth[a[:, None], a, b[:, None], b] + fourth[a[:, None], b, b[:, None], a]) / 2
    with_noise = grams[a, b].sum(axis=1)
    return np.block([[among, with_noise[:, None]], [with_noise, glm.counted(glm.weights > 0).sum()]])


def _is_singular(products: np.ndarray) -> bool:
    sizes = np.sqrt(np.maximum(np.diag(products), 1e-300))
    return bool(np.linalg.eigvalsh(products / np.outer(sizes, sizes))[0] < 1e-10)


def _is_among_terms(model: Model, grouping: Grouping) -> bool:
    """Whether the terms span the levels, so that the mean of each has a leverage of 1."""
    glm, codes = model.glm, grouping.codes
    if len(grouping.levels) > len(model.terms):
        return False
    copies = glm.counted(np.ones(len(codes)))
    sums = np.array([np.bincount(codes, copies * column) for column in glm.basis.T])
    return bool(np.allclose((sums**2).sum(axis=0), np.bincount(codes, copies) * copies.sum(), rtol=1e-6))


def dispersion(fitted: Fitted) -> tuple[float, float]:
    """Pearson's, given the effects, and its SE if the model holds. It is the median over some draws.

    A draw's effects are as far from the fit as the true ones, so no degrees of freedom are lost.
    """
    glm, family, chosen = fitted.model.glm, fitted.model.family, fitted.sampled.spread_out(_PEARSON_DRAWS)
    ratios, errors = [], []
    for part in spans(len(chosen), 2**16 // len(glm.y)):
        mean = family.inverse_link(fitted.eta(chosen[part]))
        variance = np.maximum(family.variance(mean, fitted.scale.reshape(-1, 1)[chosen[part]]), 1e-12)
        ratios += list((glm.y - mean) ** 2 / variance @ glm.mass / glm.size)
        # The variance of a squared residual, for Poisson counts. For binomial ones it is a little less.
        spread = np.where(glm.weights > 0, 2 + 1 / np.maximum(glm.weights * variance, 1e-12), 0)
        errors += list(np.sqrt(glm.counted(spread).sum(axis=1)) / glm.size)
    return float(np.median(ratios)), float(np.median(errors))


def overdispersion(fitted: Fitted) -> list[str]:
    model = fitted.model
    if has_row_noise(model):
        return []
    ratio, error = dispersion(fitted)
    if ratio < max(1.1, 1 + 2 * error):
        return []
    wider = model.family.overdispersed
    doubt = (
        f"Given the group effects, the dispersion is {ratio:.3g}, where the {model.family.label} model "
        "expects 1, so the intervals may be too narrow. "
        + (f'Use family="{wider.name}".' if wider else "Number the rows in a column, and add (1 | row).")
    )
    # The effects take up much of a slight excess, so that it does the intervals little harm.
    return [warn(doubt, ModelWarning) if ratio > 2 else doubt]


def missing_slopes(fitted: Fitted) -> list[str]:
    """A note on the terms whose effects differ between a lone grouping's levels, which the model denies.

    It is a score test: each level's residuals should not lean on a term by more than their noise explains.
    """
    glm, grouping, draw = fitted.model.glm, fitted.groupings[0], fitted.sampled.spread_out(3)[1:2]
    scale = fitted.scale.flat[draw[0]]
    score, precision = glm.family.working(glm.y, glm.mass, fitted.eta(draw)[0], scale)
    noise = scale**2 if glm.family.is_linear else 1.0
    total = partial(np.bincount, grouping.codes)
    found = []
    for term, x in zip(fitted.model.terms, fitted.model.matrices.x.T, strict=True):
        within = x - (total(precision * x) / np.maximum(total(precision), 1e-300))[grouping.codes]
        expected = noise * total(precision * within**2)
        if expected.sum() > 1e-12 * noise * (precision @ x**2):
            ratio = (total(score * within) ** 2).sum() / expected.sum()
            df = expected.sum() ** 2 / (expected**2).sum()
            found += [term] * bool(ratio > 1.5 and special.chdtrc(df, df * ratio) < 0.001)
    if not found:
        return []
    columns = " + ".join(map(str, fitted.model.matrices.encoding.sources[found[0]]))
    return [
        f"For {listing(found)}, the effect differs between the levels of {grouping.name}, so the interval is "
        f"too narrow. Let it vary, with a term such as ({columns} | {grouping.name})."
    ]
