"""What all figures share: colours, fonts, and labels that stay text."""

import functools
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from bayesresample.errors import InputError
from bayesresample.files import PathLike, atomic_path

# From the Okabe-Ito palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PURPLE, SKY, AMBER = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#56B4E9", "#E69F00"
CYCLE = (BLUE, ORANGE, GREEN, PURPLE, SKY, AMBER)
# Tints of that blue.
MIDDLE, PALE, PALEST = "#6FA8CF", "#AECFE5", "#E1EDF5"
INK, GREY = "#222222", "#777777"

_CJK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Meiryo", "IPAexGothic", "Arial Unicode MS")


@functools.cache
def _fallback_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _CJK_FONTS if name in installed]


@contextmanager
def new_figure(*shape: int, warning: str | None = None, **options: Any) -> Iterator[tuple[Figure, Any]]:
    """A figure and its axes. Text added inside the block is never read as mathematics.

    ``warning`` is printed across the top, so that a doubtful figure cannot travel without it.
    """
    import matplotlib.pyplot as plt

    style: Any = {
        "font.family": [*mpl.rcParams["font.family"], *_fallback_fonts()],
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "axes.formatter.use_mathtext": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "legend.frameon": False,
    }
    with mpl.rc_context(style):
        figure, axes = plt.subplots(*shape, layout="constrained", **options)
        if warning:
            figure.suptitle(textwrap.fill(warning, 90), color=ORANGE, fontweight="bold", fontsize=9)
        yield figure, axes


def legend_above(axes: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    """A legend that covers no data, and keeps labels that begin with an underscore."""
    options = {"ncols": len(labels), "columnspacing": 1.2, "handlelength": 1.6} | options
    legend = axes.legend(
        handles, ["label"] * len(labels), loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0, **options
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def plain_log_ticks(axis: Axis) -> None:
    """Round numbers such as 0.5 and 2 on a logarithmic axis, once its limits are set."""
    low, high = axis.get_view_interval()
    if high < 8 * low:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=8))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def figure_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lstrip(".").lower()
    if suffix not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"Cannot tell a figure's format from {path}. End the name in .png, .pdf or .svg.")
    return suffix


def write_figure(figure: Figure, target: Path | BinaryIO, kind: str) -> None:
    """At print resolution. Text stays text, which a journal can edit and a browser shows in any script."""
    editable: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "bayesresample"}
    undated: Any = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}
    with mpl.rc_context(editable), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(target, format=kind, dpi=300, **{"metadata": undated[kind]} if kind in undated else {})


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure, whole or not at all, in the format that the name's ending asks for."""
    with atomic_path(path) as partial:
        write_figure(figure, partial, figure_format(path))
