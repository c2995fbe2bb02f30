"""The sentences that a report opens with."""

from collections.abc import Mapping, Sequence

from bayesresample.display.text import percent
from bayesresample.report import agreement
from bayesresample.report.quantity import Quantity
from bayesresample.report.rounding import Rounding
from bayesresample.report.rows import Answer, Row, roundings_of
from bayesresample.report.wording import chance, joined

_MOST_SENTENCES = 6


def major(answers: Sequence[Answer]) -> list[Answer]:
    return [answer for answer in answers if not answer.quantity.is_minor] or list(answers)


def estimate_told(answer: Answer, rounded: Rounding, level: float, joint: bool = False) -> str:
    quantity, row = answer.quantity, answer.leading
    value = f"{rounded(row.estimate)} {quantity.units}".rstrip()
    interval = f"{percent(level)}{' simultaneous' * joint} {row.kind} interval"
    return f"The {quantity.estimates} is {value} ({interval} {rounded(row.low)} to {rounded(row.high)})."


def chances_told(quantity: Quantity, row: Row, of_side: bool) -> str:
    """The end of a sentence on a credible row's probabilities, or nothing if it has none to tell."""
    chances = [f"above {quantity.neutral:g} is {chance(row.p_positive)}"] if of_side else []
    if quantity.rope:
        low, high = quantity.rope
        chances.append(f"negligible ({low:.4g} to {high:.4g}) is {chance(row.p_negligible)}")
    return f"probability that it is {', and that it is '.join(chances)}." * bool(chances)


def _verdict(answer: Answer) -> str:
    sides, null = answer.sides, answer.quantity.null
    if agreement.is_undecided(answer):
        excluding = sum(map(abs, sides))
        return (
            f"The evidence depends on the method: {excluding} of {len(sides)} intervals "
            f"exclude{'s' * (excluding == 1)} {null:g}."
        )
    verb = "exclude" if sides[0] else "include"
    subject = {1: f"The interval {verb}s", 2: f"Both intervals {verb}"}
    return f"{subject.get(len(sides), f'All {len(sides)} intervals {verb}')} {null:g}."


def _of_one(answer: Answer, rounded: Rounding, level: float) -> str:
    sentences = [estimate_told(answer, rounded, level)]
    if answer.sides:
        sentences.append(_verdict(answer))
    if agreement.tests_differ(answer, level):
        turn = "The tests give" if agreement.is_undecided(answer) else "But"
        sentences.append(f"{turn} {agreement.tests_told(answer)}.")
    if (row := answer.posterior) and (chances := chances_told(answer.quantity, row, bool(answer.sides))):
        sentences.append(f"By the {row.approach}, the {chances}")
    return " ".join(sentences)


def _verdicts(answers: Sequence[Answer]) -> str:
    """The quantities, sorted by what their intervals say."""
    sorts: dict[str, list[str]] = {}
    for answer in sorted(answers, key=lambda own: (not all(own.sides), not any(own.sides))):
        if sides := answer.sides:
            whose, null = "Every method's" if sides[1:] else "The", f"{answer.quantity.null:g}"
            text = f"{whose} interval {'excludes' if sides[0] else 'includes'} {null}"
            if agreement.is_undecided(answer):
                text = f"Whether the interval excludes {null} depends on the method"
            sorts.setdefault(text, []).append(answer.quantity.label)
    return " ".join(f"{text} for {joined(labels)}." for text, labels in sorts.items())


def _of_several(
    answers: Sequence[Answer], roundings: Mapping[str, Rounding], level: float, joint: bool
) -> list[str]:
    """Where there are many, those that show an effect get a sentence."""
    told = answers
    if len(answers) > _MOST_SENTENCES:
        told = ([own for own in answers if any(own.sides)] or answers)[:_MOST_SENTENCES]
    sentences = [estimate_told(own, roundings[own.quantity.name], level, joint) for own in told]
    return [*sentences, *filter(None, [_verdicts(answers)])]


def finding(answers: Sequence[Answer], level: float, joint: bool = False) -> list[str]:
    """If the methods disagree, the first sentence says so."""
    roundings, answers = roundings_of(answers), major(answers)
    lead = agreement.lead(answers, level)
    if len(answers) == 1:
        return [f"{lead} {_of_one(answers[0], roundings[answers[0].quantity.name], level)}".lstrip()]
    return [*filter(None, [lead]), *_of_several(answers, roundings, level, joint)]
