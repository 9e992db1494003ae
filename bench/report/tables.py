"""The tables of the performance page, in Markdown. No table mixes machines unless it names each."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence

from bench.harness.records import Record, family, mean_against
from bench.report.terminal import figure

NAMES = {
    "lockstep": "Lockstep",
    "openmp": "OpenMP C",
    "serial": "serial C",
    "ispc": "ISPC",
    "blas": "OpenBLAS",
    "bandwidth": "reading alone",
    "halide": "Halide",
    "devito": "Devito",
    "taichi": "Taichi",
    "numba": "Numba",
    "pystencils": "pystencils",
    "plain_form": "its plain form",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "one_kernel": "one kernel",
    "written_out": "written out",
    "bare": "the stencil alone",
    "wgsl": "WGSL",
    "jax": "JAX",
    "plain": "plain JS",
    "webasm": "gpu.js",
}
ABSENT = "-"
# Closer than this, two figures of a shared machine are a tie.
LOSS = 0.95

Table = Callable[[Sequence[Record]], str]


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---", *["--:"] * (len(heading) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _figure(record: Record, *families: str) -> str:
    best = record.best(*families)
    return figure(record.median(best)) if best else ABSENT


def _ratio(ratio: float | None) -> str:
    return f"{figure(ratio)}×" if ratio else ABSENT  # noqa: RUF001


def by_machine(records: Sequence[Record]) -> dict[str, list[Record]]:
    groups: dict[str, list[Record]] = {}
    for record in records:
        groups.setdefault(record.machine, []).append(record)
    return groups


def captioned(make: Table, records: Sequence[Record]) -> str:
    """A table for each machine, under its name."""
    tables = [f"*{name}:*\n\n{make(each)}" for name, each in by_machine(records).items()]
    return "\n\n".join(tables) or "No figures are on record."


def _race(records: Sequence[Record], own: dict[str, str]) -> tuple[list[str], list[list[str]]]:
    rivals = {rival for record in records for rival in record.rivals()}
    columns = own | {name: NAMES[name] for name in NAMES if name in rivals}
    units = {record.unit for record in records}
    lines = [
        [
            record.title if len(units) == 1 else f"{record.title} ({record.unit})",
            *(_figure(record, name) for name in columns),
            _ratio(record.against()),
        ]
        for record in records
    ]
    return [min(units) if len(units) == 1 else "", *columns.values(), "speed-up"], lines


def race(records: Sequence[Record]) -> str:
    """Each contender's figure, and Lockstep's speed over the best rival's."""
    return _table(*_race(records, {"lockstep": "Lockstep"}))


def race_with_means(records: Sequence[Record], sets: Mapping[str, Sequence[Record]]) -> str:
    heading, lines = _race(records, {"lockstep": "Lockstep"})
    blanks = [""] * (len(heading) - 2)
    for name, each in sets.items():
        lines.append([f"geometric mean of {len(each)} {name}", *blanks, _ratio(mean_against(each))])
    return _table(heading, lines)


def memory(records: Sequence[Record]) -> str:
    lines = (
        [
            r.title,
            _figure(r, "lockstep"),
            _figure(r, "openmp"),
            _ratio(r.advantage("openmp", "lockstep")),
        ]
        for r in records
    )
    return _table(["MiB", "Lockstep", NAMES["openmp"], "Lockstep over C"], lines)


def gpu(records: Sequence[Record]) -> str:
    return _table(*_race(records, {"lockstep": "Lockstep", "transfers": "with transfers"}))


def gpu_solvers(records: Sequence[Record]) -> str:
    """Resident against JAX, with transfers against C, and `auto` against the faster backend."""
    columns = {"lockstep": "resident", "jax": "JAX", "transfers": "with transfers", "openmp": "C"}
    ratios = [
        [
            record.against("jax"),
            record.advantage("transfers", "openmp"),
            record.advantage("auto", record.best("cpu", "transfers")),
        ]
        for record in records
    ]
    lines = [
        [record.title, *(_figure(record, name) for name in columns), *map(_ratio, own)]
        for record, own in zip(records, ratios, strict=True)
    ]
    taken = ([ratio for ratio in column if ratio] for column in zip(*ratios, strict=True))
    means = [_ratio(statistics.geometric_mean(column) if column else None) for column in taken]
    heading = ["ms", *columns.values(), "over JAX", "over C", "`auto`"]
    return _table(heading, [*lines, ["geometric mean", *[""] * len(columns), *means]])


def gpu_scatters(records: Sequence[Record]) -> str:
    lines = [
        [
            record.title,
            _figure(record, "lockstep"),
            _figure(record, "plain_form"),
            _ratio(record.advantage("plain_form", "lockstep")),
        ]
        for record in records
    ]
    return _table(["µs", "Lockstep", "plain form", "ratio of times"], lines)


def node(records: Sequence[Record]) -> str:
    rivals = ("webasm", "plain")
    heading = ["ms", "Lockstep", *(f"{over}{NAMES[r]}" for over in ("", "over ") for r in rivals)]
    lines = [
        [record.title, *(_figure(record, name) for name in ("lockstep", *rivals))]
        + [_ratio(record.against(rival)) for rival in rivals]
        for record in records
    ]
    mean = ["geometric mean", "", "", "", *(_ratio(mean_against(records, r)) for r in rivals)]
    return _table(heading, [*lines, mean])


def slowdown(record: Record, contender: str) -> float | None:
    """A gathering form's time over the direct form's."""
    direct = "predicted_direct" if contender.startswith("predicted") else "direct"
    return record.advantage(direct, contender)


def gathers(records: Sequence[Record]) -> str:
    forms = ("as_written", "predicted_as_written", "lockstep")
    lines = (
        [record.title, _figure(record, "direct"), *(_ratio(slowdown(record, f)) for f in forms)]
        for record in records
    )
    return _table(["", "direct, Gelement/s", "as written", "predicted", "rewritten"], lines)


def scatters(records: Sequence[Record]) -> str:
    """Lockstep's time on one thread over the others', and what more threads gain."""
    most = {record.row: record for record in sorted(records, key=lambda r: r.threads)}

    def line(record: Record) -> list[str]:
        time, serial = record.median("lockstep"), record.best("numba", "numpy", "scipy")
        plain = record.advantage("plain_form", "lockstep")
        rival = f"{_ratio(time / record.median(serial))} {NAMES[family(serial)]}" if serial else ""
        gain = time / most[record.row].median("lockstep")
        ratios = _ratio(plain), rival or ABSENT, _ratio(gain), _ratio(record.predicted)
        return [record.title, figure(time), *ratios]

    heading = ["", "ms", "over its plain form", "over a serial loop", "threads gain", "predicted"]
    return _table(heading, (line(record) for record in records if record.threads == 1))


def advice(records: Sequence[Record]) -> str:
    lines = (
        [f"`{r.row}`: {r.title}", _figure(r, "lockstep"), _figure(r, "changed"), r.notes["changed"]]
        for r in records
        if r.threads == min(record.threads for record in records)
    )
    return _table(["", "ms before", "ms after", "the change"], lines)


def scaling(records: Sequence[Record]) -> str:
    counts = sorted({record.threads for record in records})
    lines = []
    for title in dict.fromkeys(record.title for record in records):
        for name in ("lockstep", "openmp"):
            figures = {r.threads: _figure(r, name) for r in records if r.title == title}
            lines.append([f"{title}: {NAMES[name]}", *(figures.get(n, ABSENT) for n in counts)])
    return _table(["threads", *map(str, counts)], lines)


def losses(records: Sequence[Record]) -> str:
    """A list for each machine, of the rows where a rival is clearly faster, the worst first."""

    def line(record: Record) -> str:
        rival = NAMES[family(record.best(*record.rivals()) or "")]
        return f"- {record.title}: {_ratio(record.against())} the speed of {rival}"

    lost = [record for record in records if (record.against() or 1) < LOSS]
    lost.sort(key=lambda record: record.against() or 1)
    lists = [
        "\n".join([f"*{name}:*\n", *map(line, each)]) for name, each in by_machine(lost).items()
    ]
    return "\n\n".join(lists) or "None is on record."
