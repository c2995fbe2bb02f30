"""Reading a table from a file."""

import pandas as pd

from bayesresample.errors import InputError
from bayesresample.files import PathLike

# Not pandas's list: "None" is a common name for a control group.
_MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"]


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a comma-separated UTF-8 file whose first row is the header. Rows are labelled by line."""
    try:
        with open(path, "rb") as file:
            table = pd.read_csv(
                file, keep_default_na=False, na_values=_MISSING, skipinitialspace=True, skip_blank_lines=False
            )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except pd.errors.EmptyDataError:
        raise InputError(
            f"{path} is empty, or its first line is. Put the header on the first line."
        ) from None
    except (UnicodeDecodeError, pd.errors.ParserError) as error:
        raise InputError(
            f"{path} is not a comma-separated UTF-8 table ({str(error).strip()}). Save it as one."
        ) from None
    if not isinstance(table.index, pd.RangeIndex):
        raise InputError(
            f"The rows of {path} have more fields than its first line. Make that line the header."
        )
    table.index += 2
    return table.dropna(how="all")
