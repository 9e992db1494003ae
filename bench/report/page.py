"""Fills the marked parts of docs/performance.md and README.md from the files in bench/results."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Sequence

from bench.gpu import scatters as gpu_scatters
from bench.gpu.rows import rows as gpu_rows
from bench.harness import machine, records
from bench.harness.contest import Measurement
from bench.harness.records import Record
from bench.report import tables
from bench.suites import (
    advice,
    collectors,
    fusion,
    gathers,
    kernels,
    language,
    overheads,
    python,
    scatters,
    solver_costs,
    solvers,
    stencils,
)

PERFORMANCE = machine.ROOT / "docs" / "performance.md"
PAGES = (PERFORMANCE, machine.ROOT / "README.md")
RESULTS = machine.BENCH / "results"
HEADLINE_STENCIL = "heat_8192"
_PART = re.compile(r"(<!-- bench: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _of(saved: Sequence[Record], *suites: Sequence[Measurement]) -> list[Record]:
    """Each row's record on the most threads, in the suites' order."""
    by_row = {record.row: record for record in sorted(saved, key=lambda record: record.threads)}
    return [by_row[row.name] for rows in suites for row in rows if row.name in by_row]


def _on_any_threads(saved: Sequence[Record], suite: Sequence[Measurement]) -> list[Record]:
    return [record for row in suite for record in saved if record.row == row.name]


def _node() -> list[Record]:
    saved = json.loads((RESULTS / "node.json").read_text())
    found = []
    for row in saved["rows"]:
        samples = {name: [row[name]] for name in ("lockstep", "webasm", "plain")}
        found.append(Record(row["name"], row["name"], 0, "ms", samples, {}, True, saved["machine"]))
    return found


def _solvers(saved: Sequence[Record]) -> str:
    return tables.race_with_means(saved, solvers.sets(saved))


def headline(saved: Sequence[Record]) -> str | None:
    """Heat's figure is never quoted without those of all the solvers, on the same machine."""
    raced = [record for record in _of(saved, solvers.ROWS) if record.against()]
    if len(raced) < len(solvers.ROWS) or len(tables.by_machine(raced)) > 1:
        return None
    ratios = sorted(record.against() or 0 for record in raced)
    text = (
        f"On {raced[0].threads} cores, {len(raced)} whole solvers run at "
        f"{records.mean_against(raced):.2f} times the speed of hand-written OpenMP C in the "
        f"geometric mean (from {ratios[0]:.2f} to {ratios[-1]:.2f})"
    )
    for heat in _of(saved, stencils.ROWS):
        if heat.row == HEADLINE_STENCIL and heat.machine == raced[0].machine:
            text += f", and a plain heat stencil on 8192² at {heat.against('openmp'):.1f}"
    return f"{text}."


def _parts() -> dict[str, str]:
    small, large, gpu = (records.load(RESULTS / f"{n}.json") for n in ("small", "large", "gpu"))
    captioned, race, node = tables.captioned, tables.race, _node()
    others = (kernels.ROWS, collectors.ROWS, overheads.ROWS)
    raced = (
        solvers.ROWS,
        stencils.ROWS,
        fusion.ROWS,
        language.SHORT_FORMS,
        language.SWEEPS,
        *others,
        python.ROWS,
        solver_costs.FIRST_RESULTS,
    )
    raced_on_gpu = _of(gpu, gpu_rows(small=False), solvers.ROWS)
    thread_counts = Counter(record.row for record in large)
    headlines = [textwrap.fill(text, 100) for text in map(headline, (small, large)) if text]
    return {
        "headline": "\n".join(headlines),
        "losses": tables.losses([*_of(small, *raced), *_of(large, *raced), *raced_on_gpu, *node]),
        "solvers": captioned(_solvers, _of(small, solvers.ROWS)),
        "first_results": captioned(race, _of(small, solver_costs.FIRST_RESULTS)),
        "memory": captioned(tables.memory, _of(small, solver_costs.PEAKS)),
        "stencils": captioned(race, _of(small, stencils.ROWS)),
        "fusion": captioned(race, _of(small, fusion.ROWS)),
        "short_forms": captioned(race, _of(small, language.SHORT_FORMS)),
        "sweeps": captioned(race, _of(small, language.SWEEPS)),
        "kernels": captioned(race, _of(small, kernels.ROWS)),
        "collectors": captioned(race, _of(small, collectors.ROWS)),
        "scatters": captioned(tables.scatters, _on_any_threads(small, scatters.ROWS)),
        "advice": captioned(tables.advice, _on_any_threads(small, advice.ROWS)),
        "overheads": captioned(race, _of(small, overheads.ROWS, python.ROWS)),
        "gathers": captioned(tables.gathers, _of(small, gathers.ROWS)),
        "large_solvers": captioned(_solvers, _of(large, solvers.ROWS)),
        "large_others": captioned(race, _of(large, stencils.ROWS, *others, language.SWEEPS)),
        "scaling": captioned(tables.scaling, [r for r in large if thread_counts[r.row] > 1]),
        "gpu": captioned(tables.gpu, _of(gpu, gpu_rows(small=False))),
        "gpu_solvers": captioned(tables.gpu_solvers, _of(gpu, solvers.ROWS)),
        "gpu_scatters": captioned(tables.gpu_scatters, _of(gpu, gpu_scatters.ROWS)),
        "node": captioned(tables.node, node),
    }


def filled(text: str) -> str:
    parts = _parts()

    def part(found: re.Match[str]) -> str:
        body = parts[found[2]]
        return f"{found[1]}\n{body}\n\n{found[3]}" if body else found[1] + found[3]

    return _PART.sub(part, text)


def redraw() -> None:
    from bench.report import chart  # only this needs Matplotlib

    for page in PAGES:
        page.write_text(filled(page.read_text()))
    small = records.load(RESULTS / "small.json")
    chart.against_c(PERFORMANCE.with_suffix(".svg"), _of(small, solvers.ROWS, stencils.ROWS))
    curves = {
        label: {row.bins or row.size: record for row in rows for record in _of(small, [row])}
        for label, rows in (
            ("bins of a histogram", gathers.HISTOGRAMS),
            ("elements of a compaction", gathers.COMPACTIONS),
        )
    }
    chart.gathers(PERFORMANCE.with_name("gathers.svg"), curves)
