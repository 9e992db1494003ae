"""Lockstep as a contender, called through its Python package."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from bench.harness import machine, memory, package
from bench.harness.contest import Contender, Entrants
from bench.harness.memory import Array, Arrays
from bench.harness.settings import Settings


def program(name: str) -> Path:
    return machine.BENCH / "programs" / f"{name}.lk"


def expand(text: str) -> Iterator[str]:
    """Every combination of the alternatives in a text such as "depth=8|16,lanes=4|8"."""
    changes = [change.partition("=") for change in text.split(",")]
    choices = [[f"{name}={value}" for value in values.split("|")] for name, _, values in changes]
    return map(",".join, itertools.product(*choices))


def _changes(text: str) -> dict[str, str]:
    return {name: value for name, _, value in (c.partition("=") for c in text.split(",") if c)}


def library(text: str) -> Path:
    return Path(_changes(text).get("library", package.LIBRARY)).resolve(strict=True)


def form(text: str) -> tuple[ModuleType, dict[str, Any]]:
    """The package, and the options for it, that a text such as "depth=16,off=fusion" asks for."""
    lockstep = package.load(library(text))
    options: dict[str, Any] = {}
    for name, value in _changes(text).items():
        if name == "off":
            named = value.replace("_", "-").split("+")
            options["disable"] = lockstep._options.OPTIMISATIONS if value == "all" else named
        elif name == "tile":
            options[name] = tuple(map(int, reversed(value.split("x"))))
        elif name in ("lanes", "grain", "depth"):
            options["tile_depth" if name == "depth" else name] = int(value)
        elif name == "backend":
            options[name] = value
        elif name == "keep":
            options["keep_on_device"] = True
        elif name != "library":
            raise ValueError(f"there is no option called {name!r}")
    lockstep.Options(**options)  # which checks them
    return lockstep, options


def _new_engine(text: str, threads: int) -> Any:
    return package.load(library(text)).Engine(threads=threads, compile_first=True)


_shared_engine = cache(_new_engine)


def engine(text: str, threads: int) -> Any:
    """One for the whole process, since an array stays on the GPU of the engine that made it."""
    return _shared_engine(f"library={library(text)}", threads)


def forms(settings: Settings) -> dict[str, str]:
    """The contenders that are Lockstep, each with its variant."""
    return {"lockstep": ""} | {f"variant:{variant}": variant for variant in settings.variants}


def _describe(report: Any) -> str:
    summary = f"{report.threads} threads, {report.lanes} lanes, {report.peak_bytes / 2**20:.1f} MiB"
    return "; ".join([summary, *(report.schedule or "").splitlines()])


@dataclass(frozen=True)
class Job:
    """A plan with its arguments, and the results to check."""

    path: Path
    arguments: Mapping[str, Array | float]
    results: tuple[str, ...]
    plan: str | None = None  # by default, the file's last
    options: str = ""  # as a variant's
    into_outputs: bool = True  # results go to the caller's arrays, so their sizes must be fixed
    calls: int = 1  # in one timing, for a plan so short that waking the threads would outweigh it
    shares_engine: bool = False

    def compiled(self, threads: int, variant: str = "") -> Any:
        lockstep, options = form(f"{self.options},{variant}")
        own = (engine if self.shares_engine else _new_engine)(variant, threads)
        plans = lockstep.load(self.path, engine=own, **options)
        return plans[self.plan or [name for name in plans if not plans[name].is_kernel][-1]]

    def predicted_seconds(self, threads: int, variant: str, steps: int | None = None) -> float:
        """Where the data ends a loop, `explain` sees one round. That is scaled to `steps` calls."""
        found = self.compiled(threads, variant).explain(**self.arguments).data
        calls = sum(kernel["calls"] for kernel in found["kernels"])
        scale = steps / calls if steps and calls and found["caveat"] else 1
        return scale * float(found["predicted_ms"]) / 1e3

    def named(self, plan: Any, returned: Any) -> Arrays:
        """The results to check, from what a call returned."""
        values = returned if len(plan.results) > 1 else [returned]
        found = {port.name: value for port, value in zip(plan.results, values, strict=True)}
        return {name: np.asarray(found[name]) for name in self.results}

    def contender(self, threads: int, variant: str = "") -> Contender:
        """Runs the plan once, to learn its schedule and the shapes of its results."""
        plan = self.compiled(threads, variant)
        returned, report = plan.run(**self.arguments)
        keywords: dict[str, Any] = dict(self.arguments)
        if self.into_outputs:
            arrays = {name: a for name, a in self.named(plan, returned).items() if a.ndim}
            outputs = {name: memory.zeros(a.shape, a.dtype) for name, a in arrays.items()}
            keywords["out"] = tuple(outputs.get(port.name) for port in plan.results)

        def run() -> None:
            nonlocal returned
            for _ in range(self.calls):
                returned = None  # so that the engine can use its memory again
                returned = plan(**keywords)

        def forget() -> None:
            """To free the copy that the check has fetched from a GPU is no part of a run."""
            nonlocal returned
            returned = None if "keep" in _changes(self.options) else returned

        def predict() -> float:
            return self.calls * self.predicted_seconds(threads, variant, report.steps)

        return Contender(
            run,
            lambda: self.named(plan, returned),
            forget,
            note=_describe(report),
            predict=None if report.backend == "webgpu" else predict,
        )

    def entrants(self, settings: Settings) -> Entrants:
        return {name: partial(self.contender, variant=v) for name, v in forms(settings).items()}
