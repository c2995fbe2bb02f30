"""The report on one result, with no other method beside it."""

from typing import Any

import pandas as pd

from bayesresample.report.document import Report


def report_of(result: Any, table: pd.DataFrame, settings: dict[str, Any]) -> Report:
    """One bootstrap or test, with no other method beside it."""
    title, *lines = result.headline
    return Report(
        title=title,
        finding=[f"{line}." for line in lines],
        table=table,
        notes=list(result.notes),
        methods=f"{title}. {'. '.join(lines)}.",
        settings=settings,
        figures=[(f"{title}.", result.plot)],
    )
