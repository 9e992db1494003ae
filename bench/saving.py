"""Runs heat in a process of its own, saved or not, and prints a save's time and the peak memory.

A save's time is how much longer than the others the rounds with a save in them take."""

import json
import statistics
import sys
import tempfile
import time
import zlib
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from bench.harness import lockstep, machine
from bench.harness.memory import peak_bytes

STEPS = 80
SECONDS_BETWEEN_SAVES = 0.5


def _last_write(checkpoint: Path) -> int:
    """A save is written under another name, which it loses once it has reached the disk."""
    for path in (Path(f"{checkpoint}.saving"), checkpoint):
        with suppress(FileNotFoundError):
            return path.stat().st_mtime_ns
    return 0


def main(n: int, threads: int, saves: int) -> None:
    plan = lockstep.Job(lockstep.program("saved_heat"), {}, ()).compiled(threads)
    u = np.random.default_rng(1).random((n, n), dtype=np.float32)
    marks: list[tuple[float, int]] = []
    with tempfile.TemporaryDirectory(dir=machine.ROOT) as folder:  # a disk, as /tmp may not be
        path = Path(folder, "heat.ck")
        saving = {"checkpoint": path, "checkpoint_every": SECONDS_BETWEEN_SAVES} if saves else {}
        u = plan(
            u,
            STEPS,
            on_print=lambda _: marks.append((time.perf_counter(), _last_write(path))),
            **saving,
        )
    rounds = [(end - start, after != before) for (start, before), (end, after) in pairwise(marks)]
    usual = statistics.median(seconds for seconds, has_save in rounds if not has_save)
    costs = [seconds - usual for seconds, has_save in rounds if has_save]
    seconds = statistics.mean(costs) if saves else 0
    print(json.dumps({"seconds": seconds, "bytes": peak_bytes(), "checksum": zlib.crc32(u.data)}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
