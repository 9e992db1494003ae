"""Where things are, and what they run on."""

import os
import platform
import re
from functools import cache
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent
INCLUDE = ROOT / "include"
BUILD = Path(os.environ.get("LOCKSTEP_BUILD", ROOT / "build")).resolve()
CORES = len(os.sched_getaffinity(0))


@cache
def _processor_fact(name: str) -> str:
    found = re.search(rf"^{name}\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def features() -> list[str]:
    return _processor_fact("flags").split()


def has_avx512() -> bool:
    return "avx512vl" in features()


def describe() -> str:
    name = _processor_fact("model name") or platform.machine()
    if family := _processor_fact("cpu family"):
        name += f" (family {family}, model {_processor_fact('model')})"
    vectors = ", AVX-512" if has_avx512() else ", AVX2" if "avx2" in features() else ""
    return f"{name}, {CORES} cores{vectors}"
