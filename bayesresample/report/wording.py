"""Phrases that several kinds of report use."""

import re
from collections.abc import Sequence
from typing import Any

from bayesresample.core.design import Design, run_bounds
from bayesresample.report.rounding import probability

_MOST_SIZES = 4


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_prose(text: str) -> str:
    """Of text that starts with a family's name, which programs spell in lower case."""
    return re.sub(
        r"^(multilevel )?(gaussian|poisson)", lambda name: f"{name[1] or ''}{name[2].title()}", text
    )


def joined(words: Sequence[str], most: int = 12) -> str:
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} others"]
    return ", ".join(words[:-1]) + " and " * (len(words) > 1) + words[-1]


def with_units(name: str, units: str | None) -> str:
    return f"{name} ({units})" if units else name


def chance(share: float) -> str:
    return "over 99.9%" if share > 0.999 else "under 0.1%" if share < 0.001 else f"{round(share, 3):.1%}"


def p_told(pvalue: float) -> str:
    text = probability(pvalue)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def sizes_told(design: Design, unit: str) -> str:
    sizes = [pool.size for pool in design.layouts]
    told = f"{joined([f'{size:,}' for size in sizes])} {unit}"
    if len(sizes) > _MOST_SIZES:
        told = f"{sum(sizes):,} {unit} in {len(sizes):,} groups"
    if design.stratum is not None:
        told += f" in {len(run_bounds(design.stratum)) - 1:,} strata"
    return told + ", with weights" * (design.weights is not None)


def blocks_told(result: Any) -> str:
    """Of a bootstrap of one series or of several."""
    lengths = result.block_length if isinstance(result.block_length, list) else [result.block_length]
    mean = "mean " * (result.scheme == "stationary")
    return f"{result.scheme} blocks of {mean}length {joined([*map(str, dict.fromkeys(lengths))])}"


def only_blocks(result: Any) -> str:
    return (
        f"The data were resampled in {blocks_told(result)}. The other methods and the tests take rows for "
        "independent, so they are left out."
    )


def chains_told(posterior: Any) -> str:
    chains, draws = posterior.draws.shape[:2]
    samplers = {"gibbs": "collapsed Metropolis-within-Gibbs", "stan": "Hamiltonian Monte Carlo"}
    sampler = samplers.get(posterior.settings.get("engine"), "Metropolis-Hastings")
    return f"{chains} {sampler} chains of {draws:,} draws"
