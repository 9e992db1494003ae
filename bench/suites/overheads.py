"""What a run costs besides its arithmetic: crossing passes, memory, and the wait for a result."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.harness import machine, memory, native
from bench.harness.contest import (
    MOST_ROUNDS_FACTOR,
    Contender,
    Entrants,
    Measurement,
    Row,
    WrongResultError,
)
from bench.harness.lockstep import Job, forms, program
from bench.harness.records import PEERS, Record
from bench.harness.settings import Settings
from bench.suites import stencils

PASSES = 100_000
CACHE_VARIABLES = ("XDG_CACHE_HOME", "TMPDIR", "NUMBA_CACHE_DIR", "TI_OFFLINE_CACHE_FILE_PATH")


def _crossing(settings: Settings) -> Entrants:
    """Lockstep's passes each call a kernel, on 32 cells a thread. OpenMP's barriers do nothing."""

    def barriers(threads: int) -> Contender:
        run = native.bind(native.library(stencils.SOURCE).barriers, threads, PASSES)
        return Contender(run, lambda: {"u": np.full((threads, 32), PASSES, np.int32)})

    def passes(threads: int, variant: str) -> Contender:
        u, options = memory.zeros((threads, 32), np.int32), "grain=1,off=time_tiling+fusion"
        job = Job(program("crossing"), {"u": u, "steps": PASSES}, ("u",), options=options)
        return job.contender(threads, variant)

    in_lockstep = {name: partial(passes, variant=v) for name, v in forms(settings).items()}
    return {"openmp": barriers, **in_lockstep}


def in_new_process(module: str, caches: str, *arguments: object) -> dict[str, float]:
    """The figures that a module prints last, when all compiled code is cached in one folder."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    environment = os.environ | dict.fromkeys(CACHE_VARIABLES, caches)
    output = subprocess.check_output(command, cwd=machine.ROOT, env=environment)
    return dict(json.loads(output.splitlines()[-1]))


def _heat_once(contender: str, n: int, steps: int, threads: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as empty:
        return in_new_process("bench.once", empty, contender, n, steps, threads)


@dataclass(frozen=True)
class FirstResult:
    name: str = "first_result"
    title: str = "from source to first result, heat 1024², 16 steps"

    def measure(self, settings: Settings, threads: int) -> Record:
        names = [*forms(settings), *PEERS]
        samples: dict[str, list[float]] = {name: [] for name in names if settings.selects(name)}
        for turn in range(settings.rounds * MOST_ROUNDS_FACTOR):
            for name, times in samples.items():
                if turn < settings.rounds or name not in PEERS:  # which take seconds
                    times.append(_heat_once(name, 1024, 16, threads)["milliseconds"])
        return Record(self.name, self.title, threads, "ms", samples, is_cost=True)


@dataclass(frozen=True)
class PeakMemory:
    """The peak of resident memory, less that of the same process on a tiny grid."""

    name: str = "peak_memory"
    title: str = "peak memory of heat 8192², 64 steps"

    def measure(self, settings: Settings, threads: int) -> Record:
        samples = {}
        for name in filter(settings.selects, forms(settings)):
            tiny, large = (_heat_once(name, n, 64, threads)["bytes"] for n in (64, 8192))
            samples[name] = [round((large - tiny) / (4 * 8192**2), 2)]
        return Record(self.name, self.title, threads, "arrays", samples, is_cost=True)


@dataclass(frozen=True)
class Saving:
    """What a checkpoint adds to a run of heat 8192², in time or in memory."""

    name: str
    title: str
    unit: str

    def measure(self, settings: Settings, threads: int) -> Record:
        with tempfile.TemporaryDirectory() as empty:
            plain, saved = (in_new_process("bench.saving", empty, 8192, threads, s) for s in (0, 1))
        if plain["checksum"] != saved["checksum"]:
            raise WrongResultError("a run that is saved has another result")
        arrays = (saved["bytes"] - plain["bytes"]) / (4 * 8192**2)
        cost = 100 * saved["seconds"] / 60 if self.unit == "%" else arrays
        samples = {"lockstep": [round(cost, 2)]} if settings.selects("lockstep") else {}
        return Record(self.name, self.title, threads, self.unit, samples, is_cost=True)


ROWS: list[Measurement] = [
    Row("crossing", "crossing a pass", PASSES / 1e6, "Mpass/s", _crossing),
    PeakMemory(),
    Saving("saving_time", "a checkpoint of heat 8192², as a share of a minute", "%"),
    Saving("saving_memory", "the peak memory that it adds", "arrays"),
    FirstResult(),
]
