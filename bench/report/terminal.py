"""Records as they are printed during a run."""

import statistics
from collections.abc import Mapping, Sequence

from bench.harness.records import Record, family, mean_against

WORST_SHOWN = 8


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _ratios(record: Record, contender: str) -> str:
    if family(contender) == "variant":
        ratio = record.advantage("lockstep", contender)
        return f"lockstep is {ratio:.2f}x this" if ratio else ""
    if contender != "lockstep":
        return ""
    return ", ".join(f"{record.against(rival):.2f}x {rival}" for rival in record.rivals())


def text(record: Record, verbose: bool) -> str:
    lines = [f"{record.row}: {record.title}, {record.threads} threads, in {record.unit}"]
    width = max(map(len, record.samples), default=0)
    for name, samples in record.samples.items():
        spread = f"({figure(min(samples))} to {figure(max(samples))} in {len(samples)})"
        line = f"  {name:{width}} {figure(record.median(name)):>6} {spread:22}"
        lines.append(f"{line} {_ratios(record, name)}".rstrip())
        if name in record.notes and (
            verbose or family(name) not in ("variant", "direct", "as_written")
        ):
            lines.append(f"      {record.notes[name]}")
    if record.predicted:
        lines.append(f"  explain predicts {record.predicted:.2f}x lockstep's time")
    return "\n".join(lines)


def prediction_summary(records: Sequence[Record]) -> list[str]:
    ratios = sorted((record.predicted, record.row) for record in records if record.predicted)
    if len(ratios) < 2:
        return []
    near = sum(1 / 2 <= ratio <= 2 for ratio, _ in ratios)
    ends = " to ".join(f"{ratio:.2f}x ({row})" for ratio, row in (ratios[0], ratios[-1]))
    return [f"explain is within a factor of 2 on {near} of {len(ratios)} rows, from {ends}"]


def solvers_summary(sets: Mapping[str, Sequence[Record]]) -> list[str]:
    return [line for name, records in sets.items() for line in _means(name, records)]


def _means(name: str, records: Sequence[Record]) -> list[str]:
    """A line for each thread count on which several solvers met their rivals."""
    lines = []
    for threads in sorted({record.threads for record in records}):
        raced = [record for record in records if record.threads == threads and record.against()]
        if len(raced) > 1:
            worst = min(raced, key=lambda record: record.against() or 0)
            lines.append(
                f"{len(raced)} {name} on {threads} threads: {mean_against(raced):.2f}x the speed "
                f"of C in the geometric mean, and {worst.against():.2f}x at worst ({worst.row})"
            )
    return lines


def variant_summary(records: Sequence[Record], variant: str) -> list[str]:
    """The rows where Lockstep does worst beside the variant."""
    ratios = sorted(
        (ratio, record.row)
        for record in records
        if (ratio := record.advantage("lockstep", f"variant:{variant}"))
    )
    if len(ratios) < 2:
        return []
    mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
    heading = f"lockstep is {mean:.2f}x {variant} in the geometric mean of {len(ratios)} rows"
    return [f"{heading}; at worst:", *(f"  {r:.2f}x {row}" for r, row in ratios[:WORST_SHOWN])]
