"""The largest regression. benchmarks/regression_memory.py measures what it needs."""

from bayesresample.errors import InputError

MOST_COLUMNS = 500
MOST_ROWS = 20_000_000
MOST_ENTRIES = 80_000_000


def most_rows(n_columns: int) -> int:
    return min(MOST_ROWS, MOST_ENTRIES // max(n_columns, 1))


def check_size(n_rows: int, n_columns: int, cause: str) -> None:
    """Refuse a matrix before it is made. ``cause`` names what makes the most of its columns."""
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"The formula makes at least {n_columns:,} columns, most from {cause}, and the limit is "
            f"{MOST_COLUMNS}. Use fewer terms or categories. An ID belongs in cluster=."
        )
    if n_rows > most_rows(n_columns):
        raise InputError(
            f"The formula makes {n_rows:,} rows of at least {max(n_columns, 1):,} columns. The limits are "
            f"{MOST_ROWS:,} rows and {MOST_ENTRIES:,} entries. Use fewer terms, or a sample of the rows."
        )
