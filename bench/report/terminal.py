"""A record as it is printed during a run."""

from bench import targets
from bench.harness.records import Record, family


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def _against_targets(record: Record, contender: str) -> str:
    if family(contender) not in ("lockstep", "variant"):
        return ""
    return ", ".join(
        f"{v.ratio:.2f}x {family(v.best)}" + ("" if v.met else f" (SHORT of {v.target:.3g})")
        for v in targets.verdicts(record, contender)
    )


def text(record: Record, verbose: bool) -> str:
    lines = [f"{record.row}: {record.title}, {record.threads} threads, in {record.unit}"]
    width = max(map(len, record.samples), default=0)
    for name, samples in record.samples.items():
        spread = f"({figure(min(samples))} to {figure(max(samples))} in {len(samples)})"
        line = f"  {name:{width}} {figure(record.median(name)):>6} {spread:22}"
        lines.append(f"{line} {_against_targets(record, name)}".rstrip())
        if name in record.notes and (verbose or name == "lockstep"):
            lines.append(f"      {record.notes[name]}")
    return "\n".join(lines)
