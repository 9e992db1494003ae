"""Builds the C and ISPC contenders for this machine, and calls them."""

import ctypes
import hashlib
import os
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import machine

BASELINES = machine.BENCH / "baselines"
CC = os.environ.get("CC", "gcc")
C_FLAGS = ("-O3", "-march=native", "-fopenmp", "-fPIC", "-shared")
ISPC_FLAGS = ("-O3", "--pic", "--opt=disable-assertions", "--wno-perf")


def build(command: Sequence[str], sources: Sequence[Path], suffix: str, salt: str = "") -> Path:
    """The command's output, which is kept under a hash of all that went into it."""
    digest = hashlib.sha256(" ".join([*command, salt]).encode())
    for source in sources:
        digest.update(source.read_bytes())
    output = machine.BUILD / "baselines" / f"{sources[0].stem}-{digest.hexdigest()[:16]}{suffix}"
    if not output.exists():
        output.parent.mkdir(parents=True, exist_ok=True)
        partial = output.with_stem(f"partial-{os.getpid()}")
        subprocess.run([command[0], *sources, *command[1:], "-o", partial], check=True)
        partial.rename(output)
    return output


def ispc_object(source: Path, target: str) -> Path:
    return build(["ispc", *ISPC_FLAGS, f"--target={target}"], [source], ".o")


@cache
def library(*sources: Path, flags: tuple[str, ...] = ()) -> ctypes.CDLL:
    built = build([CC, *C_FLAGS, *flags, "-lm"], sources, ".so", " ".join(machine.features()))
    return ctypes.CDLL(str(built))


def builds(family: str, source: Path, *flags: str) -> dict[str, ctypes.CDLL]:
    """The C file at each vector width worth trying, since AVX-512 does not always win."""
    if not machine.has_avx512():
        return {family: library(source, flags=flags)}
    return {
        f"{family}:{bits}": library(source, flags=(*flags, f"-mprefer-vector-width={bits}"))
        for bits in (256, 512)
    }


def _to_c(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(ctypes.c_void_p)  # which keeps the array alive
    return ctypes.c_float(value) if isinstance(value, float) else value


def bind(function: Callable[..., Any], *arguments: object) -> Callable[[], Any]:
    """A call that is ready to be timed. Arrays go as pointers, and numbers as int or float."""
    converted = [_to_c(argument) for argument in arguments]
    return lambda: function(*converted)


def set_threads(threads: int) -> None:
    """For the parallel regions that do not name a number."""
    library(BASELINES / "process.c").set_threads(threads)


def flush_subnormals() -> None:
    """Threads inherit the mode, so this comes before any contender starts its pool."""
    library(BASELINES / "process.c").flush_subnormals()
