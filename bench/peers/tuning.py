"""A short search for a peer's fastest schedule, whose choice is kept for the machine."""

import json
import math
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from bench.harness import machine
from bench.harness.contest import Contender
from bench.problems import Problem

Knobs: TypeAlias = Mapping[str, int]

CHOICES = machine.ROOT / ".deps" / "schedules.json"
TIMINGS = 3
TRIAL_CELLS = 2**27  # the least work that a schedule is timed on
# A smaller gain than this is taken for noise.
GAIN = 1.03


def trial_steps(p: Problem) -> int:
    return math.ceil(TRIAL_CELLS / next(iter(p.inputs.values())).size)


def seconds(contender: Contender) -> float:
    contender.reset()
    times = []
    for _ in range(TIMINGS):
        start = time.perf_counter()
        contender.run()
        times.append(time.perf_counter() - start)
    return min(times)


def search(
    start: Knobs, values: Mapping[str, Sequence[int]], cost: Callable[[Knobs], float]
) -> Knobs:
    """Takes each knob in turn down its sorted values while that gains, or else up them."""
    best, least = start, cost(start)
    for name, each in values.items():
        below = [value for value in reversed(each) if value < start[name]]
        above = [value for value in each if value > start[name]]
        for direction in (below, above):
            for value in direction:
                trial = {**best, name: value}
                if (spent := cost(trial)) * GAIN >= least:
                    break
                best, least = trial, spent
            if best[name] != start[name]:
                break
    return best


def kept(name: str, choose: Callable[[], Knobs]) -> Knobs:
    """What `choose` gave for this name on this machine, now or in an earlier run."""
    choices: dict[str, Knobs] = json.loads(CHOICES.read_text()) if CHOICES.exists() else {}
    key = f"{name}, on {machine.describe()}"
    if key not in choices:
        print(f"Tuning {name}, once for this machine", file=sys.stderr, flush=True)
        choices[key] = choose()
        CHOICES.parent.mkdir(exist_ok=True)
        CHOICES.write_text(json.dumps(choices, indent=1))
    return choices[key]
