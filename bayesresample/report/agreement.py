"""Whether the methods agree, and why they might not."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesresample.report.rows import BAYESIAN, BCA, CLASSICAL, MODEL, Answer
from bayesresample.report.wording import joined, p_told

# Limits this far apart, as a share of the default interval's width, are worth a sentence.
_FAR = 0.2
_FEW_UNITS = 20
_MOST_SENTENCES = 12

_SHARED_BLIND_SPOT = (
    "BCa and the Bayesian bootstrap both assume that the population is like the sample, so their agreement "
    "is not a second opinion: on small skewed samples they miss together."
)


def is_undecided(answer: Answer) -> bool:
    """Whether the intervals reach different conclusions."""
    return len(set(answer.sides)) > 1


def tests_differ(answer: Answer, level: float) -> bool:
    """Whether some test concludes otherwise than another test, or than all the intervals."""
    conclusions = {test.pvalue <= 1 - level + 1e-12 for test in answer.tests}
    if conclusions and not is_undecided(answer):
        conclusions |= set(map(bool, answer.sides))
    return len(conclusions) > 1


def tests_told(answer: Answer) -> str:
    return joined([f"{p_told(test.pvalue)} by the {test.approach} test" for test in answer.tests])


def _far_limits(answer: Answer) -> list[str]:
    """Which intervals lie far from the default one, and how."""
    rows = answer.trusted
    limits = np.array([(row.low, row.high) for row in (answer.leading, *rows)])
    kinds: dict[str, list[str]] = {}
    with np.errstate(all="ignore"):
        default, *others = np.log(limits) if answer.quantity.is_logged else limits
        for row, own in zip(rows, others, strict=True):
            if np.abs(own - default).max() > _FAR * np.ptp(default):
                ratio = np.ptp(own) / np.ptp(default)
                kind = "narrower than" if ratio < 0.8 else "wider than" if ratio > 1.25 else "shifted from"
                kinds.setdefault(kind, []).append(row.method)
    return [
        f"{joined(names)} {'is' if len(names) == 1 else 'are'} {kind} the {answer.leading.approach}"
        for kind, names in kinds.items()
    ]


def _disagreement(answer: Answer, level: float) -> str:
    told = []
    if is_undecided(answer):
        including = [row.method for row, side in zip(answer.trusted, answer.sides, strict=True) if not side]
        inside = f"{answer.quantity.null:g} is inside the interval of {joined(including or [''])}"
        told.append(f"{inside}, but not the others" if including else "they differ in sign")
    told += _far_limits(answer)
    if tests_differ(answer, level):
        told.append(f"the tests do not all bear out the intervals, with {tests_told(answer)}")
    return "; ".join(told)


def lead(answers: Sequence[Answer], level: float) -> str:
    """The words that open a finding where the methods disagree."""
    undecided = [own for own in answers if is_undecided(own) or tests_differ(own, level)]
    differing = undecided or [own for own in answers if _far_limits(own)]
    if not differing:
        return ""
    which = f" for {joined([own.quantity.label for own in differing], 4)}" * (len(answers) > 1)
    return f"The methods disagree on the {'conclusion' if undecided else 'limits of the interval'}{which}."


def likely_reasons(
    samples: Sequence[np.ndarray], n_units: int, unit: str, *, own_priors: bool, ties_matter: bool
) -> list[str]:
    """What in the data would make intervals differ."""
    numeric = [own for own in samples if own.dtype.kind == "f" and len(own) > 2 and np.ptp(own)]
    distinct = [len(np.unique(own)) for own in numeric]
    skew = max(
        (abs(pd.Series(own).skew()) for own, k in zip(numeric, distinct, strict=True) if k > 2), default=0
    )
    has_ties = any(k <= len(own) / 2 for own, k in zip(numeric, distinct, strict=True))
    reasons = {
        f"There are few units ({n_units} {unit} in the smallest sample), so BCa and the {BAYESIAN} run "
        "narrow.": n_units < _FEW_UNITS,
        f"The data are skewed (skewness {skew:.1f}), which intervals that assume a normal shape ignore.": skew
        > 1,
        "The data have many ties, so resampled values fall on a few points and limits jump between them.": (
            ties_matter and has_ties
        ),
        "The prior that was given pulls the model's posterior, but no other row.": own_priors,
    }
    return [reason for reason, holds in reasons.items() if holds]


def _last_reason(differing: Sequence[Answer]) -> str:
    if not any(map(_far_limits, differing)):
        if all(map(is_undecided, differing)):
            return "The limits are alike, and near the value of no effect: the evidence is borderline."
        return (
            "Each test has its own null and its own statistic, so they can part where the evidence is modest."
        )
    if any(row.approach in (CLASSICAL, MODEL) for own in differing for row in own.rows):
        return "A formula or a model assumes a distribution, which the data may not follow."
    return "The methods allow in different ways for skewness and for the size of the sample."


def agreement(answers: Sequence[Answer], level: float, reasons: Sequence[str]) -> list[str]:
    """Nothing where there is only one method."""
    if all(len(answer.trusted) < 2 for answer in answers):
        return []
    approaches = {row.approach for answer in answers for row in answer.rows}
    caution = [_SHARED_BLIND_SPOT] * (approaches >= {BCA, BAYESIAN})
    differing = [(answer, text) for answer in answers if (text := _disagreement(answer, level))]
    if not differing:
        concluded = "they reach one conclusion, and " * any(answer.sides for answer in answers)
        return [f"The intervals agree: {concluded}their limits are close.", *caution]
    sentences = [
        f"The methods disagree{f' on {answer.quantity.label}' * (len(answers) > 1)}: {text}."
        for answer, text in differing[:_MOST_SENTENCES]
    ]
    reasons = reasons or [_last_reason([answer for answer, _ in differing])]
    return [*sentences, "Likely reasons. " + " ".join(reasons), *caution]
