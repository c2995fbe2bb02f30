"""How every result shows itself."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


class Result(ABC):
    """A few sentences, a table, and the notes that qualify them."""

    notes: Sequence[str]

    @abstractmethod
    def summary(self) -> "pd.DataFrame": ...

    @abstractmethod
    def _headline(self) -> list[str]: ...

    def _shown_table(self) -> "pd.DataFrame | None":
        return self.summary()

    def describe(self, table: "pd.DataFrame | None") -> str:
        """The result as text, around a table such as a summary at another level."""
        from bayesresample.display.text import table_text

        shown = [] if table is None else [table_text(table)]
        return "\n".join([*self._headline(), *shown, *(f"Note: {note}" for note in self.notes)])

    def __repr__(self) -> str:
        return self.describe(self._shown_table())

    def _repr_html_(self) -> str:
        from bayesresample.display.text import table_html

        headline = "<br>".join(html.escape(line) for line in self._headline())
        notes = "".join(f"<p><b>Note:</b> {html.escape(note)}</p>" for note in self.notes)
        table = self._shown_table()
        body = f"<p>{headline}</p>{table_html(self.summary() if table is None else table)}{notes}"
        # The classes stop notebooks from reading dollar signs in labels as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
