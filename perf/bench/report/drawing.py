"""Draws charts as SVG. The same figures always give the same bytes."""

import io
import math
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter

from perf.bench.charts import Chart
from perf.bench.report.table import number, subject_of
from perf.bench.rows import Row

# Told apart with any colour vision.
COLOURS = {"Kafka": "#555555", "memif": "#0072b2", "tap": "#009e73", "sockets": "#e69f00"}
PART_COLOURS = (
    *("#0072b2", "#56b4e9", "#009e73", "#f0e442", "#e69f00"),
    *("#d55e00", "#cc79a7", "#332288", "#bbbbbb"),
)
WIDTH_INCHES = 8


def _colour(name: str) -> str:
    return COLOURS.get(name.partition(",")[0], PART_COLOURS[-1])


def _axes(title: str, height_inches: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH_INCHES, height_inches), layout="constrained")
    axes = figure.subplots()
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    return figure, axes


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "millrace"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def _nines(percent: float) -> float:
    return -math.log10(1 - percent / 100)


def _draw_lines(axes: Axes, chart: Chart) -> None:
    place = _nines if chart.kind == "percentiles" else float
    for name, points in chart.series.items():
        places = [place(float(x)) for x in points]
        axes.plot(places, list(points.values()), "o-", ms=4, label=name, color=_colour(name))
    if chart.kind == "percentiles":
        ticks = (50, 90, 99, 99.9, 99.99)
        axes.set_xticks([_nines(tick) for tick in ticks], [f"{tick:g}" for tick in ticks])
    else:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(EngFormatter(unit=chart.y_unit, sep=" " if chart.y_unit else ""))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(color="#e4e4e4")


def _draw_stacks(axes: Axes, chart: Chart) -> None:
    names = list(chart.series)
    ends = [0.0] * len(names)
    for part, colour in zip(next(iter(chart.series.values())), PART_COLOURS, strict=False):
        widths = [chart.series[name][part] for name in names]
        axes.barh(names, widths, left=ends, label=part, color=colour)
        ends = [end + width for end, width in zip(ends, widths, strict=True)]
    axes.invert_yaxis()


def chart_svg(chart: Chart) -> str:
    figure, axes = _axes(chart.title, 3.6)
    (_draw_stacks if chart.kind == "stacks" else _draw_lines)(axes, chart)
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return _svg(figure)


def advantage(row: Row) -> float:
    """How many times better the figure is than its reference, whichever way is better."""
    assert row.target
    assert row.ratio
    return row.ratio if row.target.bound == "at least" else 1 / row.ratio


def ratios_svg(title: str, rows: Sequence[tuple[str, Row]]) -> str:
    """Each row has a ratio and a target, and comes with its workload's name."""
    figure, axes = _axes(title, 1 + 0.27 * len(rows))
    for place, (_, row) in enumerate(rows):
        assert row.target
        goal = row.target.value if row.target.bound == "at least" else 1 / row.target.value
        times = advantage(row)
        axes.barh(place, times - 1, left=1, color=_colour(row.figure.subject))
        axes.plot(goal, place, "k|", ms=13, mew=2, label=None if place else "Target")
        axes.annotate(
            f"{number(times)}\N{MULTIPLICATION SIGN}{'' if row.met else ', missed'}",
            (max(times, goal, 1), place),
            xytext=(6, 0),
            textcoords="offset points",
            va="center",
            fontsize=9,
        )
    labels = [f"{name}: {row.measure} ({subject_of(row.figure)})" for name, row in rows]
    axes.set_yticks(range(len(rows)), labels, fontsize=8)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}\N{MULTIPLICATION SIGN}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set(xlim=(None, axes.get_xlim()[1] * 2), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlabel("Times better than Apache Kafka")
    figure.legend(loc="outside upper right", frameon=False)
    return _svg(figure)
