"""The GPU's targets, and its tables on the performance page."""

import re
from collections.abc import Iterable, Sequence

from bench.gpu.rows import rows
from bench.harness import machine
from bench.harness.records import Record, Results
from bench.report import tables
from bench.report.terminal import figure

PAGE = machine.ROOT / "docs" / "performance.md"
RESULTS = machine.BENCH / "results" / "gpu.json"
# How many times as fast as the hand-written WGSL.
TARGETS = {"heat_1024": 1.5, "heat_8192": 2, "heat3d_512": 1.3, "matrix_product": 3}
EVERY_ROW = 0.95
_PART = re.compile(r"(<!-- gpu bench -->\n).*?(<!-- end -->)", re.DOTALL)


def against_wgsl(record: Record) -> str:
    ratio = record.advantage("lockstep", "wgsl")
    return tables.judged(ratio, TARGETS.get(record.row, EVERY_ROW)) if ratio else tables.ABSENT


def _line(record: Record, work: float) -> Sequence[str]:
    rates = [tables.best_figure(record, name) for name in ("lockstep", "wgsl", "jax")]
    times = [figure(1e3 * work / record.median(name)) for name in ("lockstep", "transfers")]
    return [f"{record.title} ({record.unit})", *rates, against_wgsl(record), *times]


def _lines(results: Results) -> Iterable[Sequence[str]]:
    return (_line(record, row.work) for row in rows(False) if (record := results.find(row.name)))


def filled(page: str) -> str:
    results = Results.load(RESULTS)
    heading = ["", "Lockstep", "WGSL", "JAX", "against WGSL", "ms, resident", "ms, with transfers"]
    text = f"{results.machine}.\n\n{tables.table(heading, _lines(results))}"
    return _PART.sub(lambda found: f"{found[1]}\n{text}\n\n{found[2]}", page)
