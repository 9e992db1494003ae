"""Measured figures, and the files that keep them."""

import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path

PEERS = ("halide", "devito", "taichi", "numba", "pystencils")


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

    def median(self, contender: str) -> float:
        return statistics.median(self.samples[contender])

    def best(self, *families: str) -> str | None:
        """The best form of any of these families that took part."""
        names = [name for name in self.samples if family(name) in families]
        return (min if self.is_cost else max)(names, key=self.median) if names else None

    def advantage(self, contender: str, *families: str) -> float | None:
        """How many times better the contender is than the best of those families."""
        rival = self.best(*families)
        if rival is None or contender not in self.samples:
            return None
        ratio = self.median(contender) / self.median(rival)
        return 1 / ratio if self.is_cost else ratio


@dataclass
class Results:
    """The latest record of each row and thread count, all from one machine."""

    machine: str
    records: list[Record] = field(default_factory=list)

    @staticmethod
    def load(path: Path) -> "Results":
        saved = json.loads(path.read_text())
        return Results(saved["machine"], [Record(**record) for record in saved["records"]])

    def save(self, path: Path) -> None:
        lines = ",\n".join(json.dumps(asdict(record)) for record in self.records)
        path.write_text(f'{{"machine": {json.dumps(self.machine)}, "records": [\n{lines}\n]}}\n')

    def add(self, record: Record) -> None:
        key = (record.row, record.threads)
        self.records = [r for r in self.records if (r.row, r.threads) != key] + [record]
        self.records.sort(key=lambda r: (r.row, r.threads))

    def find(self, row: str) -> Record | None:
        """The row's record on the most threads."""
        return next((r for r in reversed(self.records) if r.row == row), None)
