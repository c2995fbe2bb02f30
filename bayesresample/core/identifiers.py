"""Slips in a column of IDs, which would split one unit or join several without a word."""

from typing import Any

import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.errors import InputError, ReliabilityWarning, warn


def check_identifiers(labels: pd.Index, name: Any) -> list[str]:
    """Of a column's distinct labels. Capitals alone may tell real IDs apart, so they only get a note."""
    labels = pd.Series(labels)
    if labels.dtype.kind != "O":
        return []
    texts = labels.astype(str).str.strip()
    if (texts == "").any():
        raise InputError(
            f"{name!r} has a blank label, which would join all such rows as one. If it is missing, replace "
            "it with None. If they are one, give them a name."
        )
    if (twins := texts.duplicated(keep=False)).any():
        raise InputError(
            f"{name!r} has both {listing(labels[texts == texts[twins].iloc[0]].tolist())}, which would count "
            f"as two. Spell each label one way, as table[{name!r}].astype(str).str.strip() does."
        )
    folded = texts.str.lower()
    if not (twins := folded.duplicated(keep=False)).any():
        return []
    doubt = (
        f"In {name!r}, {listing(labels[folded == folded[twins].iloc[0]].tolist())} differ only by case, and "
        "count as different. If they are one, spell it one way."
    )
    return [warn(doubt, ReliabilityWarning)]
