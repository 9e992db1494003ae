"""Times calls that do almost no work, taking turns so that both see the same machine."""

import statistics
import timeit
from typing import Any

import lockstep
import numba
import numpy as np

SOURCE = """
kernel scale(a: f32[n], factor: f32) -> f32 over (i: n) { return factor * a[i]; }
plan scaled(a: f32[n], factor: f32) -> b { let b = scale(a, factor); }
"""
CALLS, ROUNDS = 5000, 41


@numba.njit
def into(a: Any, factor: float, out: Any) -> None:
    for i in range(len(a)):
        out[i] = factor * a[i]


@numba.njit
def fresh(a: Any, factor: float) -> Any:
    out = np.empty_like(a)
    for i in range(len(a)):
        out[i] = factor * a[i]
    return out


CASES = {
    "returning a new array": ("plan(a, 2.0)", "fresh(a, 2.0)"),
    "with a keyword": ("plan(a, factor=2.0)", "fresh(a, factor=2.0)"),
    "into `out=`": ("plan(a, 2.0, out=out)", "into(a, 2.0, out=out)"),
}


def main() -> None:
    a, out = np.arange(16, dtype=np.float32), np.zeros(16, np.float32)
    names = {"plan": lockstep.compile(SOURCE).scaled, "a": a, "out": out, **globals()}
    print("| call | Lockstep, ns | Numba, ns | ratio |\n|---|--:|--:|--:|")
    for case, statements in CASES.items():
        for statement in statements:
            out[:] = 0
            result = eval(statement, names)
            np.testing.assert_array_equal(out if "out" in statement else result, 2 * a)
        timers = [timeit.Timer(statement, globals=names) for statement in statements]
        rounds = [[timer.timeit(CALLS) / CALLS * 1e9 for timer in timers] for _ in range(ROUNDS)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {case} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
