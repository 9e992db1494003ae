"""The benchmark refuses wrong results, takes ratios the right way up, and its pages are current."""

from dataclasses import replace

import numpy as np
import pytest

from bench.harness import lockstep, package, records
from bench.harness.contest import Contender, Row, Tolerance, WrongResultError, disagreement
from bench.harness.records import Record
from bench.harness.settings import Settings
from bench.peers import tuning
from bench.report import page, tables, terminal
from bench.suites import solvers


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
    samples = {"lockstep": [3.0], "halide": [2.0], "numba": [6.0], "variant:lanes=4": [9.0]}
    rate = Record("heat", "heat", 2, "Gcell/s", samples)
    assert rate.against() == 0.5
    assert replace(rate, is_cost=True).against() == pytest.approx(2 / 3)
    assert tables.losses([rate]).endswith("the speed of Numba")


def test_a_variant_calls_the_library_that_it_names(tmp_path):
    """Builds share a soname. The second here is a copy with a word of its messages altered."""
    ours, theirs = b"expected", b"EXPECTED"
    other = tmp_path / "liblockstep.so"
    other.write_bytes(package.LIBRARY.read_bytes().replace(ours, theirs))
    for variant, message in (("", ours), (f"library={other}", theirs), ("", ours)):
        module, _ = lockstep.form(variant)
        with pytest.raises(Exception, match=message.decode()):
            module.compile("plan")


def test_saving_replaces_a_row_and_drops_variants(tmp_path):
    path = tmp_path / "results.json"
    old, kept = (Record(row, "", 2, "ms", {"lockstep": [1.0]}) for row in "ab")
    records.save(path, [old, kept])
    records.save(path, [replace(old, samples={"lockstep": [2.0], "variant:lanes=4": [3.0]})])
    assert records.load(path) == [replace(old, samples={"lockstep": [2.0]}), kept]


def test_tuning_goes_up_or_down_to_the_best():
    def cost(knobs):
        return 1 + abs(knobs["a"] - 1) + abs(knobs["b"] - 16)

    values = dict.fromkeys("ab", (1, 2, 4, 8, 16, 32))
    assert tuning.search({"a": 8, "b": 4}, values, cost) == {"a": 1, "b": 16}


def test_heat_is_quoted_only_beside_every_solver():
    def doubling(row):
        return Record(row, "", 2, "Gcell/s", {"lockstep": [2.0], "openmp": [1.0]})

    saved = [doubling(page.HEADLINE_STENCIL), *(doubling(row.name) for row in solvers.ROWS)]
    assert "heat" in page.headline(saved)
    assert page.headline(saved[:-1]) is None


def test_the_core_solvers_have_a_mean_of_their_own():
    def solved(row, rival):
        return Record(row, row, 2, "ms", {"lockstep": [1.0], "openmp": [rival]}, is_cost=True)

    assert [row.name for row in solvers.ROWS[:8]] == list(solvers.CORE)
    saved = [solved("lbm", 1.0), solved("rgb", 4.0), solved("sor", 16.0)]
    core, whole = terminal.solvers_summary(solvers.sets(saved))
    assert core.startswith("2 core solvers on 2 threads: 2.00x")
    assert whole.startswith("3 solvers in all on 2 threads: 4.00x")
    *_, core, whole = tables.race_with_means(saved, solvers.sets(saved)).splitlines()
    assert core.startswith("| geometric mean of 2 core solvers |  |  | 2.00")
    assert whole.startswith("| geometric mean of 3 solvers in all |  |  | 4.00")


@pytest.mark.parametrize("path", page.PAGES, ids=lambda path: path.name)
def test_the_page_shows_the_saved_results(path):
    text = path.read_text()
    assert "<!-- bench: " in text
    assert page.filled(text) == text, "run ./dev bench --page"
