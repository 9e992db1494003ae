"""The benchmark refuses wrong results, judges ratios the right way up, and its page is current."""

import numpy as np
import pytest

from bench import problems, targets
from bench.harness import lockstep
from bench.harness.contest import Contender, Row, Tolerance, WrongResultError, disagreement
from bench.harness.records import Record
from bench.harness.settings import Settings
from bench.report import page
from bench.suites import stencils


@pytest.mark.parametrize("wrong", [1.001, np.nan, np.inf])
@pytest.mark.parametrize("error", [0, 1e-4])
def test_one_wrong_cell_is_found(wrong, error):
    expected = np.ones((700, 300), np.float32)
    actual = expected.copy()
    actual[699, 7] = wrong
    assert disagreement(actual, expected, Tolerance(error)).endswith("at [699, 7]")
    assert disagreement(actual, expected, Tolerance(error, outliers=1e-5)) is None


def test_a_wrong_contender_stops_its_row():
    def giving(value):
        return lambda _threads: Contender(lambda: None, lambda: {"u": np.array(value)})

    row = Row("row", "", 1, "", lambda _: {"right": giving(1), "wrong": giving(2)})
    with pytest.raises(WrongResultError, match="u from wrong differs from right's"):
        row.measure(Settings(rounds=1, only=("wrong",)), 1)


def test_the_best_rival_is_the_one_that_counts():
    samples = {"lockstep": [3.0], "halide": [2.0], "numba": [6.0]}
    (rate,) = targets.verdicts(Record("heat_8192", "", 2, "Gcell/s", samples))
    (cost,) = targets.verdicts(Record("first_result", "", 2, "ms", samples, is_cost=True))
    assert (rate.best, rate.ratio, rate.met) == ("numba", 0.5, False)
    assert (cost.best, cost.ratio, cost.met) == ("halide", pytest.approx(2 / 3), False)


@pytest.mark.parametrize("kind", [*stencils.C_ARRAYS, "wave"])
def test_lockstep_agrees_with_the_c_stencils(kind):
    problem = getattr(problems, kind)(72, 8)
    entrants = stencils.entrants(problem, False, Settings(rounds=1))
    results = []
    for make in (next(iter(entrants.values())), entrants["lockstep"]):
        contender = make(2)
        contender.reset()
        contender.run()
        results.append({name: array.copy() for name, array in contender.results().items()})
    for name, expected in results[0].items():
        assert expected.any()
        assert disagreement(results[1][name], expected, Tolerance(2e-5)) is None


@pytest.mark.parametrize("path", sorted(lockstep.PROGRAMS.glob("*.lk")), ids=lambda p: p.stem)
def test_every_program_compiles(path):
    plan = "mandelbrot" if path.stem == "kernels" else None
    run = lockstep.Run(path.read_text(), plan, 1, lockstep.Options())
    with pytest.raises(lockstep.LockstepError):  # for want of arguments
        run.execute()


def test_the_page_shows_the_saved_results():
    text = page.PAGE.read_text()
    assert page.filled(text) == text, "run ./dev bench --page"
