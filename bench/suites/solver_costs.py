"""What each solver costs in a new process: the wait for its first result, and its peak memory."""

import runpy
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.harness.lockstep import forms
from bench.harness.records import Record
from bench.harness.settings import Settings
from bench.suites import solvers
from bench.suites.overheads import in_new_process

MODULE = "bench.solve_once"


@contextmanager
def _saved(folder: Path, threads: int) -> Iterator[str]:
    """A folder with the inputs and the rival's result. Making them would raise a process's peak."""
    problem = runpy.run_path(str(folder / "problem.py"))
    with tempfile.TemporaryDirectory() as saved:
        np.savez(Path(saved, "inputs.npz"), **problem["inputs"]())
        rival = solvers.entrants(folder, problem, Settings(rounds=0))["openmp"](threads)
        rival.run()
        np.save(Path(saved, "expected.npy"), rival.results()[problem["RESULT"]])
        del rival
        yield saved


@dataclass(frozen=True)
class FirstResult:
    folder: Path

    @property
    def name(self) -> str:
        return f"first_{self.folder.name}"

    def measure(self, settings: Settings, threads: int) -> Record:
        names = [*forms(settings), *(["numba"] if (self.folder / "with_numba.py").exists() else [])]
        samples: dict[str, list[float]] = {name: [] for name in names if settings.selects(name)}
        with _saved(self.folder, threads) as saved:
            for name in [*samples] * settings.rounds:
                with tempfile.TemporaryDirectory() as empty:
                    figures = in_new_process(MODULE, empty, name, self.folder, saved, threads)
                samples[name].append(figures["milliseconds"])
        title = f"first result of {solvers.row(self.folder).title}"
        return Record(self.name, title, threads, "ms", samples, is_cost=True)


@dataclass(frozen=True)
class PeakMemory:
    folder: Path

    @property
    def name(self) -> str:
        return f"memory_{self.folder.name}"

    def measure(self, settings: Settings, threads: int) -> Record:
        samples = {}
        with _saved(self.folder, threads) as saved, tempfile.TemporaryDirectory() as caches:
            for name in filter(settings.selects, ["openmp", *forms(settings)]):
                arguments = (name, self.folder, saved, threads)
                if name != "openmp":  # fills the cache, since the rival's compiler is not counted
                    in_new_process(MODULE, caches, *arguments)
                figures = in_new_process(MODULE, caches, *arguments)
                samples[name] = [round(figures["bytes"] / 2**20, 2)]
        title = solvers.row(self.folder).title
        return Record(self.name, title, threads, "MiB", samples, is_cost=True)


FIRST_RESULTS = [FirstResult(folder) for folder in solvers.FOLDERS]
PEAKS = [PeakMemory(folder) for folder in solvers.FOLDERS]
