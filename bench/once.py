"""Runs heat once in a process of its own, and prints its time from source and its peak memory.

Importing Lockstep or a peer comes before the clock starts."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import replace

from bench import peers, problems
from bench.harness import lockstep
from bench.harness.contest import Tolerance, WrongResultError, disagreement
from bench.harness.memory import Arrays, peak_bytes
from bench.harness.records import PEERS
from bench.problems import Problem
from bench.suites import stencils


def _in_lockstep(variant: str, problem: Problem, threads: int) -> Callable[[], Arrays]:
    lockstep.form(variant)
    job = stencils.job(problem)
    return lambda: {"u": job.compiled(threads, variant)(**job.arguments)}


def _in_peer(peer: str, problem: Problem, threads: int) -> Callable[[], Arrays]:
    make = peers.entrant(peer, problem)

    def solve() -> Arrays:
        contender = make(threads)
        contender.reset()
        contender.run()
        return contender.results()

    return solve


def main(name: str, n: int, steps: int, threads: int) -> None:
    problem = replace(problems.heat(n, steps), runs_once=True)
    if name in PEERS:
        solve = _in_peer(name, problem, threads)
    else:
        solve = _in_lockstep(name.partition(":")[2], problem, threads)
    start = time.perf_counter()
    results = solve()
    milliseconds = round(1000 * (time.perf_counter() - start), 1)
    peak = peak_bytes()

    reference = stencils.reference(problem, threads)
    if fault := disagreement(results["u"], reference["u"], Tolerance(1e-5)):
        raise WrongResultError(f"{name}: {fault}")
    print(json.dumps({"milliseconds": milliseconds, "bytes": peak}))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
