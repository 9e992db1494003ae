"""Lockstep as a contender, through the C interface in lockstep.h."""

import ctypes
import itertools
import json
from collections.abc import Iterator, Mapping
from ctypes import byref, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from weakref import finalize

import numpy as np

from bench.harness import machine, memory
from bench.harness.contest import Contender, Entrants
from bench.harness.memory import Array, Arrays
from bench.harness.settings import Settings

PROGRAMS = machine.BENCH / "programs"
# In the order of lk_type, lk_format and lk_optimisation.
TYPES = [np.dtype(name) for name in ("f4", "f8", "i4", "u4", "i8", "u1", "?")]
JSON_FORMAT = 1
OPTIMISATIONS = (
    "time_tiling",
    "fusion",
    "in_place",
    "neighbour_waits",
    "row_groups",
    "streaming_stores",
    "padding",
    "rewrites",
)


class LockstepError(Exception):
    pass


# These mirror the first fields of their structs, and say so in `size`.
class _EngineOptions(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("threads", c_int))


class _RunOptions(ctypes.Structure):
    _fields_ = (
        *(("size", c_size_t), ("backend", c_int), ("threads", c_int), ("timeout", c_double)),
        *((name, c_void_p) for name in ("on_emit", "on_progress", "context")),
        *((name, c_int) for name in ("disabled", "lanes", "grain", "tile_depth")),
        ("tile", c_int * 4),
    )


class _Report(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_char_p) for name in ("backend", "executor", "fallback_reason", "device")),
        *(("threads", c_int), ("lanes", c_int), ("emulated_fma", c_bool)),
        *(("compile_ms", c_double), ("run_ms", c_double)),
        *((name, c_uint64) for name in ("steps", "cells", "peak_bytes")),
        ("schedule", c_char_p),
    )


class _View(ctypes.Structure):
    _fields_ = (("type", c_int), ("rank", c_int), ("shape", ctypes.c_int64 * 8), ("data", c_void_p))

    @staticmethod
    def of(array: Array) -> "_View":
        return _View(TYPES.index(array.dtype), array.ndim, array.shape, array.ctypes.data)


@dataclass(frozen=True)
class Options:
    """A form of Lockstep. A zero leaves the choice to the engine."""

    backend: int = 0
    off: int = 0
    lanes: int = 0
    grain: int = 0
    depth: int = 0
    tile: tuple[int, ...] = ()
    library: Path = machine.BUILD / "liblockstep.so"

    def but(self, text: str) -> "Options":
        """These with changes such as "depth=16,tile=1024x512,off=fusion+padding"."""
        changes: dict[str, Any] = {}
        for name, _, value in (change.partition("=") for change in text.split(",") if change):
            if name == "off":
                names = OPTIMISATIONS if value == "all" else value.split("+")
                if unknown := set(names) - set(OPTIMISATIONS):
                    raise ValueError(f"there is no optimisation called {min(unknown)!r}")
                changes[name] = sum(1 << OPTIMISATIONS.index(each) for each in set(names))
            elif name == "tile":
                changes[name] = tuple(map(int, value.split("x")))
            elif name == "library":
                changes[name] = Path(value).resolve()
            elif name in ("lanes", "grain", "depth"):
                changes[name] = int(value)
            else:
                raise ValueError(f"there is no option called {name!r}")
        return replace(self, **changes)


def expand(text: str) -> Iterator[str]:
    """Every combination of the alternatives in a text such as "depth=8|16,lanes=4|8"."""
    changes = [change.partition("=") for change in text.split(",")]
    choices = [[f"{name}={value}" for value in values.split("|")] for name, _, values in changes]
    return map(",".join, itertools.product(*choices))


@cache
def load(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    library.lk_last_error.restype = library.lk_findings_text.restype = c_char_p
    return library


class Run:
    """One plan with its arguments, on an engine of its own."""

    def __init__(self, source: str, plan: str | None, threads: int, options: Options) -> None:
        self._library = load(options.library)
        self._arrays: list[Array] = []  # which the run reads or writes in place
        engine = self._engine(threads)
        text = source.encode()
        program = self._create("program", "lk_compile", engine, text, c_size_t(len(text)), None)
        found = c_void_p()
        self._call("lk_program_plan", program, plan and plan.encode(), byref(found))
        how = _RunOptions(ctypes.sizeof(_RunOptions), disabled=options.off, lanes=options.lanes)
        how.grain, how.tile_depth, how.tile = options.grain, options.depth, options.tile
        how.backend = options.backend
        self._run = self._create("run", "lk_run_create", found, byref(how))

    def _engine(self, threads: int) -> c_void_p:
        wanted = _EngineOptions(ctypes.sizeof(_EngineOptions), threads)
        return self._create("engine", "lk_engine_create", byref(wanted))

    def _call(self, function: str, *arguments: object) -> None:
        if self._library[function](*arguments) != 0:
            raise LockstepError(self._library.lk_last_error().decode())

    def _create(self, kind: str, function: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self._call(function, *arguments, byref(handle))
        finalize(self, self._library[f"lk_{kind}_free"], handle)
        return handle

    def set(self, arguments: Mapping[str, Array | float]) -> None:
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                self._arrays.append(value)
                self._call("lk_run_set", self._run, name.encode(), byref(_View.of(value)))
            else:
                self._call("lk_run_set_number", self._run, name.encode(), c_double(value))

    def provide_output(self, result: str) -> None:
        """Gives the result memory of the caller's, if it is an array whose shape is known."""
        view = _View()
        self._call("lk_run_result_shape", self._run, result.encode(), byref(view))
        shape = tuple(view.shape[: view.rank])
        if shape and min(shape) >= 0:
            self._arrays.append(output := memory.zeros(shape, TYPES[view.type]))
            self._call("lk_run_set_output", self._run, result.encode(), byref(_View.of(output)))

    def execute(self) -> None:
        self._call("lk_run_execute", self._run)

    def result(self, name: str) -> Array:
        """Valid until the next execution."""
        view = _View()
        self._call("lk_run_result", self._run, name.encode(), byref(view))
        shape, dtype = view.shape[: view.rank], TYPES[view.type]
        size = int(np.prod(shape)) * dtype.itemsize
        return np.frombuffer((ctypes.c_byte * size).from_address(view.data), dtype).reshape(shape)

    def explain(self) -> Any:
        findings = self._create("findings", "lk_run_explain", self._run)
        return json.loads(self._library.lk_findings_text(findings, JSON_FORMAT))

    def describe(self) -> str:
        report = _Report(ctypes.sizeof(_Report))
        self._call("lk_run_report", self._run, byref(report))
        schedule = (report.schedule or b"").decode().splitlines()
        held = f"{report.peak_bytes / 2**20:.1f} MiB"
        return "; ".join([f"{report.threads} threads, {report.lanes} lanes, {held}", *schedule])


@dataclass(frozen=True)
class Job:
    """A plan from bench/programs, with its arguments and the results to check."""

    program: str
    arguments: Mapping[str, Array | float]
    results: tuple[str, ...]
    plan: str | None = None
    options: str = ""

    def _run(self, threads: int, variant: str) -> Run:
        source = (PROGRAMS / f"{self.program}.lk").read_text()
        run = Run(source, self.plan, threads, Options().but(self.options).but(variant))
        run.set(self.arguments)
        return run

    def predicted_seconds(self, threads: int) -> float:
        """What `explain` expects of the plan as it is written."""
        return float(self._run(threads, "off=rewrites").explain()["predicted_ms"]) / 1e3

    def contender(self, threads: int, variant: str = "") -> Contender:
        run = self._run(threads, variant)
        for name in self.results:
            run.provide_output(name)

        def results() -> Arrays:
            return {name: run.result(name) for name in self.results}

        return Contender(run.execute, results, note=run.describe)

    def entrants(self, settings: Settings) -> Entrants:
        """Lockstep as it comes, with its optimisations off, and in each variant asked for."""
        forms = {"lockstep": "", "unoptimised": "off=all"}
        forms |= {f"variant:{variant}": variant for variant in settings.variants}
        return {name: partial(self.contender, variant=variant) for name, variant in forms.items()}
