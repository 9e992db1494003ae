"""Fills the marked parts of docs/performance.md from the files in bench/results."""

import re
from collections.abc import Sequence

from bench import tile_shapes
from bench.harness import machine
from bench.harness.contest import Measurement
from bench.harness.records import PEERS, Results
from bench.report import gathers, tables
from bench.suites import collectors, kernels, overheads, stencils

PAGE = machine.ROOT / "docs" / "performance.md"
SMALL, LARGE, SHAPES = (
    machine.BENCH / "results" / f"{name}.json" for name in ("small", "large", "shapes")
)
_PART = re.compile(r"(<!-- bench: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _names(*suites: Sequence[Measurement]) -> list[str]:
    return [row.name for rows in suites for row in rows]


def _large_machine() -> str:
    if not LARGE.exists():
        return "No figures from a larger machine have been taken."
    large = Results.load(LARGE)
    parts = [f"{large.machine}. Stencils are in Gcell/s."]
    parts.append(tables.stencils(large, _names(stencils.ROWS)))
    if tables.curves(large):
        parts.append(tables.scaling(large))
    others = _names(kernels.ROWS, collectors.ROWS, overheads.ROWS)
    if any(map(large.find, others)):
        parts.append(tables.duels(large, others))
    return "\n\n".join(parts)


def filled(text: str) -> str:
    small = Results.load(SMALL)
    parts = {
        "stencils": tables.stencils(small, _names(stencils.ROWS)),
        "peers": tables.peers(small, _names(stencils.ROWS, overheads.ROWS)),
        "kernels": tables.duels(small, _names(kernels.ROWS)),
        "others": tables.duels(small, _names(collectors.ROWS, overheads.ROWS)),
        "tile_shapes": tables.tile_shapes(Results.load(SHAPES), _names(tile_shapes.ROWS)),
        "gathers": gathers.table(small),
        "large": _large_machine(),
    }
    return _PART.sub(lambda found: f"{found[1]}\n{parts[found[2]]}\n\n{found[3]}", text)


def redraw() -> None:
    from bench.report import chart  # only this needs Matplotlib

    PAGE.write_text(filled(PAGE.read_text()))
    small = Results.load(SMALL)
    records = [r for row in _names(stencils.ROWS) if (r := small.find(row)) and r.best(*PEERS)]
    large = Results.load(LARGE) if LARGE.exists() else None
    chart.draw(PAGE.with_suffix(".svg"), records, small.machine, large)
    gathers.draw(PAGE.with_name("gathers.svg"), small)
