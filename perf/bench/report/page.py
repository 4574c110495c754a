"""Results as one web page that needs no other file."""

from collections.abc import Iterable, Sequence
from html import escape

from perf.bench.report import drawing, table
from perf.bench.results import Outcome, Results

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin: 2.5rem 0 0; border-bottom: 1px solid #ccc }
svg { display: block; width: 100%; max-width: 56rem; height: auto; margin: 1.5rem 0 }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem .9rem .25rem 0; border-bottom: 1px solid #e4e4e4 }
.missed, .warning { color: #b3261e; font-weight: 600 }
.note { color: #555; font-size: 13px; margin: .3rem 0 }
"""
METHOD = (
    "Unless a workload says otherwise, the broker and all its threads have one core, and the "
    "generator another. Kafka is warmed until three rounds agree within 15%, and is reached over "
    "loopback. Millrace is reached over memif (DPDK at both ends), tap (DPDK at the broker) and "
    "kernel sockets. These are virtual devices, and none is a physical NIC. Before small, "
    "small-tls, partitions, bulk, fan-out and the latencies, Millrace has a round that is not "
    "measured, in which a new broker's journal grows. Every row states "
    "whether the broker synced before it acknowledged. Producers are idempotent, with acks=all, "
    "and every round checks that the logs hold what was acknowledged."
)


def _element(tag: str, text: str, style: str = "") -> str:
    opening = f'{tag} class="{style}"' if style else tag
    return f"<{opening}>{escape(text)}</{tag}>"


def _table(headings: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    def cell(text: str) -> str:
        return _element("td", text, "missed" if text.endswith(table.MISSED) else "")

    rows = ["".join(_element("th", text) for text in headings)] if headings else []
    rows += ["".join(map(cell, line)) for line in lines]
    return f'<div class="wide"><table>{"".join(f"<tr>{row}</tr>" for row in rows)}</table></div>'


def main_chart(results: Results) -> str | None:
    """Every target that is a ratio to Kafka. None if the run had none."""
    rows = [
        (outcome.name, row)
        for outcome in results.outcomes
        for row in outcome.rows
        if row.target and row.target.of_ratio and row.ratio
        if row.reference and row.reference.subject == "Kafka"
    ]
    return drawing.ratios_svg("Millrace against Apache Kafka", rows) if rows else None


def _section(outcome: Outcome, quick: bool) -> list[str]:
    notes = table.notes_of(outcome)
    parts = [_element("h2", outcome.name), _element("p", outcome.summary)]
    parts += [drawing.chart_svg(chart) for chart in outcome.charts if chart.series]
    if outcome.rows:
        headings, *lines = table.lines_of(outcome, quick)
        parts.append(_table(headings, lines))
    parts += [_element("p", f"[{index}] {note}", "note") for index, note in enumerate(notes, 1)]
    if outcome.error:
        parts.append(_element("pre", f"Failed: {outcome.error}", "warning"))
    return parts


def render(results: Results) -> str:
    quick = results.method.quick
    parts = [
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Millrace benchmarks</title><style>{STYLE}</style>",
        _element("h1", "Millrace benchmarks"),
        _element("p", table.verdict(results), "warning" if quick else ""),
        main_chart(results) or "",
    ]
    for outcome in results.outcomes:
        parts += _section(outcome, quick)
    parts += [
        _element("h2", "Machine and method"),
        _table((), table.circumstances(results).items()),
        _element("p", METHOD),
    ]
    return "\n".join([*parts, "</html>\n"])
