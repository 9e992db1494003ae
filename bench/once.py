"""Runs heat once in a process of its own, and prints its time from source and its peak memory.

Importing a peer, or loading Lockstep's library, comes before the clock starts."""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench import peers, problems
from bench.harness import lockstep
from bench.harness.contest import Contender, Tolerance, WrongResultError, disagreement
from bench.suites import stencils


def _peak_bytes() -> int:
    # getrusage() would count the parent's memory too, as it was at the fork.
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def main(name: str, n: int, steps: int, threads: int) -> None:
    problem = problems.heat(n, steps)
    make: Callable[[int], Contender]
    if name == "lockstep":
        lockstep.load(lockstep.Options().library)
        make = stencils.job(problem).contender
    else:
        make = peers.entrant(name, problem)
    start = time.perf_counter()
    contender = make(threads)
    contender.reset()
    contender.run()
    milliseconds = round(1000 * (time.perf_counter() - start), 1)
    peak = _peak_bytes()

    reference = stencils.reference(problem, threads)
    if fault := disagreement(contender.results()["u"], reference["u"], Tolerance(1e-5)):
        raise WrongResultError(f"{name}: {fault}")
    print(json.dumps({"milliseconds": milliseconds, "bytes": peak}))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
