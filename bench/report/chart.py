"""The chart of the performance page: the stencils against their rivals, and their scaling."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bench.harness.records import PEERS, Record, Results, family
from bench.report import tables

LOCKSTEP, PEER, OPENMP = "#0b63b6", "#e69f00", "#8c8c8c"
BAR = 0.27


def _bars(axes: Any, records: Sequence[Record], machine: str) -> None:
    series = [
        ("Lockstep", ("lockstep",), LOCKSTEP),
        ("the best peer", PEERS, PEER),
        ("hand-written OpenMP", ("openmp",), OPENMP),
    ]
    for place, (label, families, colour) in enumerate(series):
        names = [record.best(*families) or "" for record in records]
        ratios = [r.advantage(name, "openmp") or 0 for r, name in zip(records, names, strict=True)]
        rows = [row + (place - 1) * BAR for row in range(len(records))]
        bars = axes.barh(rows, ratios, BAR, color=colour, label=label)
        if colour != OPENMP:
            who = [tables.NAMES[family(name)] if colour == PEER else "" for name in names]
            texts = [f"{ratio:.1f} {name}" for ratio, name in zip(ratios, who, strict=True)]
            axes.bar_label(bars, texts, padding=3, fontsize=8)
    axes.set_yticks(range(len(records)), [record.title.rpartition(", ")[0] for record in records])
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set(xlabel="speed, with OpenMP as 1", title=machine)
    axes.legend(frameon=False, loc="lower right")


def _curves(axes: Any, results: Results) -> None:
    for (title, records), style in zip(tables.curves(results).items(), "os^Dv", strict=False):
        threads = [record.threads for record in records]
        for name, colour in (("lockstep", LOCKSTEP), ("openmp", OPENMP)):
            rates = [record.median(record.best(name) or name) for record in records]
            label = f"{title.rpartition(', ')[0]}, {tables.NAMES[name]}"
            axes.plot(threads, rates, marker=style, color=colour, label=label)
        axes.set_xticks(threads)
    axes.set(xlabel="threads", ylabel="Gcell/s", ylim=0, title=results.machine)
    axes.legend(frameon=False)


def draw(path: Path, records: Sequence[Record], machine: str, large: Results | None) -> None:
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}
    style |= {"axes.titlesize": 9, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style):
        large = large if large and tables.curves(large) else None
        figure = Figure(figsize=(8, 8.5 if large else 5), layout="constrained")
        top, *rest = figure.subfigures(2, height_ratios=(5, 3.5)) if large else [figure]
        _bars(top.subplots(), records, machine)
        if large:
            _curves(rest[0].subplots(), large)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
