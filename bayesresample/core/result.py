"""What results share: how they show themselves, and how they give intervals."""

import html
import itertools
import pickle
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from bayesresample.core.checks import check_choice, check_level
from bayesresample.core.intervals import Interval, labelled, stack
from bayesresample.core.simultaneous import SIDES
from bayesresample.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class Result(ABC):
    """A few sentences, a table, and the notes that qualify them."""

    notes: Sequence[str]

    @abstractmethod
    def summary(self) -> "pd.DataFrame": ...

    @abstractmethod
    def _headline(self) -> list[str]: ...

    def __getstate__(self) -> bytes:
        """A result keeps functions, the user's among them, which only cloudpickle can store."""
        import cloudpickle

        return cloudpickle.dumps(self.__dict__)

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(pickle.loads(state))

    @property
    def headline(self) -> list[str]:
        """The lines above the table: what was done, and to what."""
        return self._headline()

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


class Estimates(Result):
    """A result with an estimate and an interval for each component.

    A scalar statistic gives floats, and a vector one Series labelled by name.
    """

    @property
    @abstractmethod
    def _components(self) -> tuple[Sequence[str], bool]:
        """Their labels, and whether they make a vector."""

    @abstractmethod
    def _columns(self) -> dict[str, Any]:
        """The summary's columns that come before the interval."""

    @abstractmethod
    def _interval(self, component: int, method: str, level: float, alternative: str) -> Interval: ...

    @property
    def _vector_labels(self) -> Sequence[str] | None:
        labels, is_vector = self._components
        return labels if is_vector else None

    def _labelled(self, values: Sequence[float] | np.ndarray) -> Any:
        return labelled(values, self._vector_labels)

    def _joint_tail(self, risk: float, sides: Sequence[int]) -> float:
        """As the functions of `simultaneous` give it. Without them, Bonferroni's bound takes over."""
        return 0.0

    def pointwise_level(self, level: float = 0.95, *, alternative: str = "two-sided") -> float:
        """The level that each component's interval needs, for all of them to hold together at ``level``.

        It allows for how the components move together, so it is never above Bonferroni's.
        """
        sides = SIDES[check_choice("alternative", alternative, SIDES)]
        risk, count = 1 - check_level(level), len(self._components[0])
        if count == 1:
            return level
        return 1 - float(np.clip(len(sides) * self._joint_tail(risk, sides), risk / count, risk))

    def _intervals(
        self, method: str, level: float, alternative: str, simultaneous: bool, **options: Any
    ) -> list[Interval]:
        if isinstance(method, float):
            raise InputError(f"The method comes first. For a level pass level={method}.")
        each = self.pointwise_level(level, alternative=alternative) if simultaneous else level
        components = range(len(self._components[0]))
        intervals = [self._interval(k, method, each, alternative, **options) for k in components]
        if not simultaneous:
            return intervals
        return [
            replace(own, level=level, detail=", ".join(filter(None, (own.detail, "simultaneous"))))
            for own in intervals
        ]

    @overload
    def interval(self, method: str = ..., level: float = ..., **options: Any) -> Interval: ...

    @overload
    def interval(self, method: str = ..., *, level: Sequence[float], **options: Any) -> list[Interval]: ...

    @overload
    def interval(self, method: str, level: Sequence[float], **options: Any) -> list[Interval]: ...

    def interval(
        self,
        method: str = "auto",
        level: Any = 0.95,
        *,
        alternative: str = "two-sided",
        simultaneous: bool = False,
        **options: Any,
    ) -> Interval | list[Interval]:
        """An interval, or a list of them for a list of levels.

        The class's docstring names the methods. ``alternative="greater"`` gives a lower limit only, and
        ``"less"`` an upper one. With ``simultaneous``, the level holds for all the components at once.
        """
        if np.ndim(level):
            options |= {"alternative": alternative, "simultaneous": simultaneous}
            return [self.interval(method, each, **options) for each in level]
        return stack(
            self._intervals(method, level, alternative, simultaneous, **options), self._vector_labels
        )

    def summary(
        self,
        method: Any = "auto",
        level: Any = 0.95,
        *,
        alternative: str = "two-sided",
        simultaneous: bool = False,
    ) -> "pd.DataFrame":
        """A row for each component, and for each of several methods or levels. See `interval`."""
        import pandas as pd

        asked = list(itertools.product(np.atleast_1d(method).tolist(), np.atleast_1d(level).tolist()))
        intervals = [own for each in asked for own in self._intervals(*each, alternative, simultaneous)]
        columns: dict[str, Any] = {
            name: np.tile(values, len(asked)) for name, values in self._columns().items()
        }
        for name in ("low", "high", "level", "method", "kind"):
            columns[name] = [getattr(interval, name) for interval in intervals]
        if simultaneous:
            columns["simultaneous"] = True
        return pd.DataFrame(columns, index=list(self._components[0]) * len(asked))
