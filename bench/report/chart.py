"""The charts of the performance page."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bench.harness.records import PEERS, Record, family
from bench.report import tables

LOCKSTEP, PEER, GREY = "#0b63b6", "#e69f00", "#8c8c8c"
BAR = 0.38
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


@contextmanager
def _drawing(path: Path, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8, height), layout="constrained")
        yield figure
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _bars(axes: Any, machine: str, records: Sequence[Record]) -> None:
    for label, families, colour in (
        ("Lockstep", ("lockstep",), LOCKSTEP),
        ("the fastest other compiler", PEERS, PEER),
    ):
        for place, record in enumerate(records):
            name = record.best(*families)
            if not name or not (ratio := record.advantage(name, record.best("openmp"))):
                continue
            shift = 0 if not record.best(*PEERS) else BAR / 2 if colour == PEER else -BAR / 2
            bar = axes.barh(place + shift, ratio, BAR, color=colour, label=label)
            who = tables.NAMES[family(name)] if colour == PEER else ""
            axes.bar_label(bar, [f"{ratio:.1f} {who}"], padding=3, fontsize=8)
            label = ""  # once in the legend
    axes.axvline(1, color=GREY, linewidth=1, zorder=0)
    axes.set_yticks(range(len(records)), [record.title for record in records])
    axes.invert_yaxis()
    axes.margins(x=0.2, y=0.01)
    axes.set(xlabel="speed, with hand-written OpenMP C as 1")
    axes.set_title(machine, loc="right")


def against_c(path: Path, records: Sequence[Record]) -> None:
    groups = tables.by_machine(records)
    heights = [1 + 0.32 * len(each) for each in groups.values()]
    with _drawing(path, sum(heights)) as figure:
        panels = figure.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (machine, each) in zip(panels, groups.items(), strict=True):
            _bars(axes, machine, each)
        figure.legend(
            *panels[-1].get_legend_handles_labels(),
            frameon=False,
            loc="outside lower right",
            ncols=2,
        )


def gathers(path: Path, curves: Mapping[str, Mapping[int, Record]]) -> None:
    """`curves` has the records by size, under the label of each panel."""
    with _drawing(path, 3.2) as figure:
        for axes, (label, by_size) in zip(figure.subplots(1, 2), curves.items(), strict=True):
            for contender, name, style in (
                ("as_written", "as written, measured", "o-"),
                ("predicted_as_written", "as written, predicted", "s--"),
                ("lockstep", "rewritten, measured", "^-"),
            ):
                times = [tables.slowdown(record, contender) for record in by_size.values()]
                axes.plot(list(by_size), times, style, label=name)
            axes.set_xscale("log", base=2)
            axes.set(xlabel=label, yscale="log", ylabel="time, with the scatter as 1")
            axes.legend(frameon=False)
        machines = tables.by_machine([r for each in curves.values() for r in each.values()])
        figure.suptitle("\n".join(machines), fontsize=9)
