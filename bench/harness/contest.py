"""One row of a table: its contenders are checked against each other, then timed in turns."""

import gc
import math
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np

from bench.harness import machine
from bench.harness.memory import Array, Arrays
from bench.harness.records import PEERS, Record, family
from bench.harness.settings import Settings

# Long enough for the last contender's threads to stop spinning.
SETTLE_SECONDS = 0.03
# A short row gets more rounds than were asked for, up to this many times as many, until it has
# taken this long for each round that was asked for.
MOST_ROUNDS_FACTOR = 5
SECONDS_A_ROUND = 0.8
# A peer that takes this many times as long as another cannot be the best, so it is timed once.
FAR_BEHIND = 1.6


class WrongResultError(Exception):
    pass


@dataclass
class Contender:
    run: Callable[[], Any]  # all that is timed
    results: Callable[[], Arrays]
    reset: Callable[[], object] = lambda: None  # restores what `run` overwrote
    note: str = ""
    is_warm: bool = False  # already compiled, so that its checked run counts as its first timing
    times_itself: bool = False  # `run` returns its seconds, which leave out its setting up
    expected: Arrays | None = None  # its right results, if they are not the first contender's
    predict: Callable[[], float] | None = None  # the seconds that `explain` expects of `run`


# Each makes a contender for a number of threads. The first gives the reference results.
Entrants: TypeAlias = dict[str, Callable[[int], Contender]]


@dataclass(frozen=True)
class Tolerance:
    error: float = 0  # as a share of the reference's largest magnitude
    outliers: float = 0  # the share of cells that may be further off, where rounding is chaotic


class Measurement(Protocol):
    @property
    def name(self) -> str: ...

    def measure(self, settings: Settings, threads: int) -> Record: ...


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    work: float  # in a run, such that work / seconds is in `unit`
    unit: str
    entrants: Callable[[Settings], Entrants]  # allocates the inputs
    tolerance: Tolerance = field(default_factory=Tolerance)
    is_cost: bool = False  # it is seconds / work that is in `unit`

    def measure(self, settings: Settings, threads: int) -> Record:
        entrants = self.entrants(settings)
        reference = next(iter(entrants))
        contenders = {
            name: make(threads)
            for name, make in entrants.items()
            if name == reference or _takes_part(name, settings, threads)
        }
        checked = self._check(contenders)
        contenders = {name: c for name, c in contenders.items() if settings.selects(name)}
        seconds = {name: [checked[name]] if c.is_warm else [] for name, c in contenders.items()}
        _time_in_turns(contenders, settings.rounds, seconds)
        samples = {name: [self._figure(s) for s in each] for name, each in seconds.items()}
        notes = {name: c.note for name, c in contenders.items() if c.note}
        record = Record(self.name, self.title, threads, self.unit, samples, notes, self.is_cost)
        if seconds.get("lockstep") and (predict := contenders["lockstep"].predict):
            record.predicted = round(predict() / statistics.median(seconds["lockstep"]), 3)
        return record

    def _figure(self, seconds: float) -> float:
        return round(seconds / self.work if self.is_cost else self.work / seconds, 4)

    def _check(self, contenders: dict[str, Contender]) -> dict[str, float]:
        """Also serves as the warm-up, in which code is compiled and memory is first touched."""
        reference = next(iter(contenders))
        expected: Arrays = {}
        seconds = {}
        for name, contender in contenders.items():
            seconds[name] = _time_once(contender)
            results = contender.results()
            expected = expected or results
            for result, wanted in (contender.expected or expected).items():
                if fault := disagreement(results[result], wanted, self.tolerance):
                    right = "what is expected" if contender.expected else f"{reference}'s"
                    raise WrongResultError(f"{result} from {name} differs from {right}: {fault}")
        return seconds


def attempt(row: Measurement, settings: Settings, threads: int) -> Record | None:
    """Reports a row that fails, so that the others can still run."""
    try:
        return row.measure(settings, threads)
    except Exception as error:
        print(f"{row.name} FAILED: {type(error).__name__}: {error}", file=sys.stderr)
        return None
    finally:
        gc.collect()  # a row's arrays may take gigabytes


def _takes_part(name: str, settings: Settings, threads: int) -> bool:
    # Peers size their pools once in a process, so they run only on all cores.
    has_pool = family(name) in PEERS and not name.endswith(":serial")
    return settings.selects(name) and (not has_pool or threads == machine.CORES)


def disagreement(actual: Array, expected: Array, tolerance: Tolerance) -> str | None:
    """How the arrays differ by more than the tolerance, if they do. A NaN always differs."""
    if actual.shape != expected.shape:
        return f"its shape is {actual.shape}, not {expected.shape}"
    if np.array_equal(actual, expected):
        return None
    actual, expected = np.atleast_1d(actual, expected)
    limit = tolerance.error * max(float(expected.max()), -float(expected.min()))
    rows = max(1, len(expected) * 65536 // expected.size)  # slices that stay in cache
    count, example = 0, ""
    for start in range(0, len(expected), rows):
        got, wanted = actual[start : start + rows], expected[start : start + rows]
        wrong = ~(np.abs(got - wanted) <= limit) if limit else got != wanted
        if wrong.any() and not example:
            first, *rest = at = tuple(map(int, np.argwhere(wrong)[0]))
            example = f"{got[at]} for {wanted[at]} at {[start + first, *rest]}"
        count += int(np.count_nonzero(wrong))
    if count <= tolerance.outliers * expected.size:
        return None
    return f"{count} of {expected.size} cells, the first being {example}"


def _time_once(contender: Contender) -> float:
    contender.reset()
    time.sleep(SETTLE_SECONDS)
    start = time.perf_counter()
    returned = contender.run()
    return float(returned) if contender.times_itself else time.perf_counter() - start


def _time_in_turns(
    contenders: dict[str, Contender], rounds: int, seconds: dict[str, list[float]]
) -> None:
    """Adds to `seconds`. Every other round goes backwards, so that a drift favours nobody."""
    running = list(contenders)
    deadline = time.perf_counter() + rounds * SECONDS_A_ROUND
    for done in range(rounds * MOST_ROUNDS_FACTOR):
        if done >= rounds and time.perf_counter() > deadline:
            break
        for name in running:
            if len(seconds[name]) == done:
                seconds[name].append(_time_once(contenders[name]))
        peers = {name: min(seconds[name]) for name in running if family(name) in PEERS}
        cutoff = FAR_BEHIND * min(peers.values(), default=math.inf)
        running = [name for name in reversed(running) if peers.get(name, 0) <= cutoff]
