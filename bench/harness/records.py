"""Measured figures, and the files that keep them."""

import json
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from bench.harness import machine

PEERS = ("halide", "devito", "taichi", "numba", "pystencils")
OPTIONAL = (*PEERS, "scipy")  # rivals that may not be installed
# Lockstep's own forms of a row, and what `explain` predicts of them. All others are rivals.
OWN = (
    "lockstep",
    "variant",
    "transfers",
    "cpu",
    "auto",
    "as_written",
    "predicted_direct",
    "predicted_as_written",
)


def family(contender: str) -> str:
    """A contender is named "family" or "family:form", as in "ispc:avx2-i32x16"."""
    return contender.partition(":")[0]


@dataclass
class Record:
    """What one run measured for one row. Ratios are only ever taken within a record."""

    row: str
    title: str
    threads: int
    unit: str
    samples: dict[str, list[float]]
    notes: dict[str, str] = field(default_factory=dict)
    is_cost: bool = False  # less is better
    machine: str = field(default_factory=machine.describe)
    predicted: float | None = None  # the time that `explain` gives, over Lockstep's own

    def median(self, contender: str) -> float:
        return statistics.median(self.samples[contender])

    def rivals(self) -> list[str]:
        """The families that took part, apart from Lockstep's own."""
        return [name for name in dict.fromkeys(map(family, self.samples)) if name not in OWN]

    def best(self, *families: str) -> str | None:
        """The best form of any of these families that took part."""
        names = [name for name in self.samples if family(name) in families]
        return (min if self.is_cost else max)(names, key=self.median) if names else None

    def advantage(self, contender: str, rival: str | None) -> float | None:
        """How many times better the contender is than the rival, if both took part."""
        if rival not in self.samples or contender not in self.samples:
            return None
        ratio = self.median(contender) / self.median(rival)
        return 1 / ratio if self.is_cost else ratio

    def against(self, *families: str) -> float | None:
        """Lockstep's advantage over the best of these families, or else of all rivals."""
        return self.advantage("lockstep", self.best(*(families or self.rivals())))


def mean_against(records: Iterable[Record], *families: str) -> float | None:
    ratios = [ratio for record in records if (ratio := record.against(*families))]
    return statistics.geometric_mean(ratios) if ratios else None


def load(path: Path) -> list[Record]:
    return [Record(**record) for record in json.loads(path.read_text())]


def _without_variants(record: Record) -> Record:
    samples = {name: each for name, each in record.samples.items() if family(name) != "variant"}
    notes = {name: note for name, note in record.notes.items() if name in samples}
    return replace(record, samples=samples, notes=notes)


def save(path: Path, records: Sequence[Record]) -> None:
    """Replaces all that the file holds of these records' rows, and keeps its other rows."""
    rows = {record.row for record in records}
    kept = [record for record in (load(path) if path.exists() else []) if record.row not in rows]
    merged = sorted([*kept, *map(_without_variants, records)], key=lambda r: (r.row, r.threads))
    lines = ",\n".join(json.dumps(asdict(record), ensure_ascii=False) for record in merged)
    path.write_text(f"[\n{lines}\n]\n")
