"""From a formula and a table to matrices.

``syntax`` reads the text by R's grammar, ``terms`` expands the right side, ``variables`` computes each
variable from the table, and ``encoding`` has formulaic code the terms as columns.
"""

from bayesresample.models.formulas.encoding import Encoding, Predictors, encode
from bayesresample.models.formulas.formula import Formula, Matrices, parse, parse_terms
from bayesresample.models.formulas.syntax import mentioned_columns
from bayesresample.models.formulas.terms import GroupTerm, Terms

__all__ = [
    "Encoding",
    "Formula",
    "GroupTerm",
    "Matrices",
    "Predictors",
    "Terms",
    "encode",
    "mentioned_columns",
    "parse",
    "parse_terms",
]
