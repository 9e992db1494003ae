"""The tables of the performance page, in Markdown."""

from collections.abc import Iterable, Sequence

from bench import targets
from bench.harness.records import PEERS, Record, Results, family
from bench.report.terminal import figure

NAMES = {
    "lockstep": "Lockstep",
    "openmp": "OpenMP",
    "halide": "Halide",
    "devito": "Devito",
    "taichi": "Taichi",
    "numba": "Numba",
    "pystencils": "pystencils",
    "ispc": "ISPC",
    "serial": "serial C",
    "bandwidth": "reading alone",
    "bare": "bare sweeps",
    "allowance": "input, output and one more",
}
ABSENT = "-"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def best_figure(record: Record, *families: str) -> str:
    best = record.best(*families)
    return figure(record.median(best)) if best else ABSENT


def judged(ratio: float, target: float) -> str:
    # A ratio that falls short is never rounded up to its target.
    digits = 3 if ratio < target and round(ratio, 2) >= round(target, 2) else 2
    verdict = "met" if ratio >= target else "**missed**"
    return f"{ratio:.{digits}f} ({round(target, 2):g}, {verdict})"


def _ratio(record: Record, *families: str) -> str:
    for verdict in targets.verdicts(record):
        if verdict.rivals == families:
            return judged(verdict.ratio, verdict.target)
    ratio = record.advantage("lockstep", *families)
    return f"{ratio:.2f}" if ratio else ABSENT


def _records(results: Results, rows: Iterable[str]) -> list[Record]:
    return [record for row in rows if (record := results.find(row))]


def stencils(results: Results, rows: Iterable[str]) -> str:
    records = _records(results, rows)
    rivals = {"OpenMP": ("openmp",), "the best peer": PEERS, "optimisations off": ("unoptimised",)}
    rivals = {name: each for name, each in rivals.items() if any(r.best(*each) for r in records)}
    heading = ["", "Lockstep", "OpenMP", *(f"against {name}" for name in rivals)]
    lines = (
        [r.title, best_figure(r, "lockstep"), best_figure(r, "openmp")]
        + [_ratio(r, *families) for families in rivals.values()]
        for r in records
    )
    return "\n\n".join(filter(None, [table(heading, lines), _out_of_cache(results)]))


def _out_of_cache(results: Results) -> str:
    inside, outside = results.find("heat_1024"), results.find("heat_8192")
    if not inside or not outside:
        return ""
    share = judged(outside.median("lockstep") / inside.median("lockstep"), targets.OUT_OF_CACHE)
    return f"Heat's rate at 8192², as a share of its rate at 1024², is {share}."


def peers(results: Results, rows: Iterable[str]) -> str:
    columns = ("lockstep", *PEERS, "serial")
    lines = (
        [f"{record.title} ({record.unit})", *(best_figure(record, name) for name in columns)]
        for record in _records(results, rows)
        if record.best(*PEERS)
    )
    return table(["", *(NAMES[name] for name in columns)], lines)


def duels(results: Results, rows: Iterable[str]) -> str:
    """Rows that each have one rival."""
    lines = []
    for record in _records(results, rows):
        rival = targets.verdicts(record)[0]
        form = rival.best.partition(":")[2]
        name = NAMES[family(rival.best)] + (f", {form}" if form else "")
        figures = [
            best_figure(record, "lockstep"),
            f"{best_figure(record, *rival.rivals)} ({name})",
        ]
        ratios = [_ratio(record, *rival.rivals), _ratio(record, "unoptimised")]
        lines.append([f"{record.title} ({record.unit})", *figures, *ratios])
    return table(["", "Lockstep", "rival", "against it", "against optimisations off"], lines)


def curves(results: Results) -> dict[str, list[Record]]:
    """The rows that were run on more than two thread counts, by title."""
    by_title: dict[str, list[Record]] = {}
    for record in results.records:
        by_title.setdefault(record.title, []).append(record)
    return {title: records for title, records in by_title.items() if len(records) > 2}


def scaling(results: Results) -> str:
    counts = sorted({r.threads for records in curves(results).values() for r in records})
    lines = []
    for title, records in curves(results).items():
        for name in ("lockstep", "openmp"):
            figures = {record.threads: best_figure(record, name) for record in records}
            lines.append([f"{title}: {NAMES[name]}", *(figures.get(n, ABSENT) for n in counts)])
    return table(["threads", *map(str, counts)], lines)


def tile_shapes(results: Results, rows: Iterable[str]) -> str:
    """Each row has the same shapes in the same order, at sizes of its own."""
    records = _records(results, rows)
    columns = [[(name, figure(r.median(name))) for name in r.samples] for r in records]
    lines = (
        [family(cells[0][0])]
        + [f"{rate} ({name.partition(':')[2]})".removesuffix(" ()") for name, rate in cells]
        for cells in zip(*columns, strict=True)
    )
    return table(["", *(record.title for record in records)], lines)
