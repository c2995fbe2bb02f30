"""What the tests of the reader share."""

import io
import warnings

import bayesresample as br


def read(content, **options):
    return br.read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def read_quietly(content, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", br.ReliabilityWarning)
        return read(content, **options)


def column(*cells, **options):
    """The column x of a table that has these cells in it."""
    return read("k\tx\n" + "".join(f"r{k}\t{cell}\n" for k, cell in enumerate(cells)), **options)["x"]
