"""The table and the two curves of the scatter-shaped kernels."""

from pathlib import Path
from typing import Any

from bench import targets
from bench.harness.records import Record, Results
from bench.report import tables
from bench.suites import gathers

# A prediction may be out by this factor, either way.
PREDICTION_FACTOR = 2


def _slowdown(record: Record, contender: str) -> float:
    direct = "predicted_direct" if contender.startswith("predicted") else "direct"
    return record.median(direct) / record.median(contender)


def _judged(ratio: float, met: bool) -> str:
    return f"{ratio:.2f}" if met else f"{ratio:.2f} (**missed**)"


def _line(record: Record) -> list[str]:
    written = _slowdown(record, "as_written")
    predicted = tables.ABSENT
    if "predicted_as_written" in record.samples:
        guess = _slowdown(record, "predicted_as_written")
        predicted = _judged(guess, max(guess / written, written / guess) <= PREDICTION_FACTOR)
    met = all(verdict.met for verdict in targets.verdicts(record))
    rewritten = _judged(_slowdown(record, "lockstep"), met)
    return [
        record.title,
        tables.best_figure(record, "direct"),
        f"{written:.2f}",
        predicted,
        rewritten,
    ]


def table(results: Results) -> str:
    records = [record for row in gathers.ROWS if (record := results.find(row.name))]
    heading = ["", "direct, Gelement/s", "as written", "predicted", "rewritten"]
    return tables.table(heading, map(_line, records))


def _curve(axes: Any, results: Results, rows: list[gathers.Pair], label: str) -> None:
    found = {row.bins or row.size: record for row in rows if (record := results.find(row.name))}
    for contender, name, style in (
        ("as_written", "as written, measured", "o-"),
        ("predicted_as_written", "as written, predicted", "s--"),
        ("lockstep", "rewritten, measured", "^-"),
    ):
        axes.plot(list(found), [_slowdown(r, contender) for r in found.values()], style, label=name)
    axes.set_xscale("log", base=2)
    axes.set(xlabel=label, yscale="log", ylabel="time, with the scatter as 1")
    axes.legend(frameon=False)


def draw(path: Path, results: Results) -> None:
    import matplotlib  # only the drawing needs it
    from matplotlib.figure import Figure

    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure = Figure(figsize=(8, 3.2), layout="constrained")
        left, right = figure.subplots(1, 2)
        _curve(left, results, gathers.HISTOGRAMS, "bins of a histogram")
        _curve(right, results, gathers.COMPACTIONS, "elements of a compaction")
        figure.savefig(path, metadata={"Date": None, "Creator": None})
