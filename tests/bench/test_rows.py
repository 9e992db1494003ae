"""Each row's contenders agree on a small problem."""

import subprocess
from dataclasses import replace
from functools import partial

import pytest

from bench import problems
from bench.harness import lockstep
from bench.harness.contest import WrongResultError
from bench.harness.records import OPTIONAL
from bench.harness.settings import Settings
from bench.suites import (
    collectors,
    fusion,
    gathers,
    kernels,
    language,
    python,
    scatters,
    solver_costs,
    solvers,
    stencils,
)

SETTINGS = Settings(rounds=0, without=OPTIONAL, variants=("off=all",))
ROWS = {
    row.name: row for suite in (collectors, fusion, kernels, python, stencils) for row in suite.ROWS
} | {row.name: row for row in (*language.SHORT_FORMS, *language.SWEEPS)}
# A row, and its entrants at a small size.
SMALL = {
    **{
        row: partial(stencils.entrants, getattr(problems, row.rpartition("_")[0])(72, 8), False)
        for row in (
            "heat_64",
            "heat3d_120",
            "life_1024",
            "gray_scott_512",
            "jacobi_4096",
            "yee_6000",
            "wave_384",
        )
    },
    "pointwise_once_256": partial(fusion.pointwise, 72, 1, 1),
    "pointwise_loop_256": partial(fusion.pointwise, 72, 8, 1),
    **{
        plan: partial(fusion.points, plan, 72, 12)
        for plan in ("heat_source", "wave_source", "wave_receiver")
    },
    "short_heat_512": partial(language.short_form, "heat", "u", 72, 4),
    "short_ghosts_512": partial(language.short_form, "ghosts", "v", 72, 4),
    "tridiagonal_3d_x": partial(language.tridiagonal, (2, 8, 20), 2, 2),
    "gauss_seidel": partial(language.gauss_seidel, 72, 2),
    "edit_distance": partial(language.edit_distance, 72),
    "histogram": partial(collectors.histogram, 4096),
    "compaction": partial(collectors.compaction, 2 * max(collectors.COMPACTED_BLOCKS)),
    "poisson": partial(collectors.poisson, 72, 1024, 0.24),  # which converges before the limit
    "matrix_product": partial(kernels.matrix_product, 96, 1),
    "call_out": ROWS["call_out"].entrants,
}


def check(row):
    """Measuring raises an error if a contender is wrong."""
    names = set(row.measure(SETTINGS, 2).samples)
    assert {"lockstep", "variant:off=all"} <= names
    return names


@pytest.mark.parametrize("name", SMALL)
def test_the_contenders_agree(name):
    check(replace(ROWS[name], entrants=SMALL[name]))


@pytest.mark.parametrize(
    "row", [gathers.HISTOGRAMS[0], gathers.COMPACTIONS[0]], ids=lambda r: r.name
)
def test_a_gather_agrees_with_its_scatter(row, monkeypatch):
    monkeypatch.setattr(gathers, "TIMED_ELEMENTS", 1)
    assert {"direct", "as_written", "predicted_as_written"} <= check(replace(row, size=4096))


def shrunk(size):
    if isinstance(size, tuple) and min(size) > 2:  # a shape, and not a list of axes
        return tuple(min(extent, 16) for extent in size)
    return min(size, 64) if isinstance(size, int) else size


@pytest.mark.parametrize("row", scatters.ROWS, ids=lambda row: row.name)
def test_a_scatter_agrees_with_numpy(row):
    entrants = partial(row.entrants.func, *map(shrunk, row.entrants.args))
    assert (
        "lockstep"
        in replace(row, entrants=entrants).measure(Settings(0, without=OPTIONAL), 2).samples
    )


@pytest.mark.parametrize("folder", solvers.FOLDERS, ids=lambda folder: folder.name)
def test_a_solver_compiles(folder):
    module, _ = lockstep.form("")
    assert list(module.load(folder / "plan.lk"))


@pytest.mark.parametrize(
    "row",
    [
        pytest.param(row, id=row.name, marks=() if number % 4 == 3 else pytest.mark.long)
        for number, row in enumerate(solvers.ROWS)
    ],
)
def test_a_solver_agrees_with_its_rival(row):
    """At its full size, which is the only one that its problem has."""
    assert set(row.measure(Settings(rounds=0), 2).samples) == {"openmp", "lockstep"}


def doubling_solver(folder, factor_in_c):
    (folder / "plan.lk").write_text(
        "kernel scale(a: f32[n], by: f32) -> f32 over (i: n) { return by * a[i]; }\n"
        "plan solve(a: f32[n], by: f32) -> b { let b = scale(a, by); }\n"
    )
    (folder / "problem.py").write_text(
        "import numpy as np\n"
        "RESULT, TOLERANCE = 'b', 1e-6\n"
        "def inputs(): return {'a': np.arange(9, dtype='f4'), 'by': 2.0}\n"
    )
    (folder / "rival.c").write_text(
        "double rival(const float *a, int n, double by, float *b) {\n"
        f"    for (int i = 0; i < n; i++) b[i] = {factor_in_c} * a[i];\n"
        "    return 0.25;\n"
        "}\n"
    )
    return solvers.row(folder)


def test_a_new_folder_is_a_row_and_its_rival_times_itself(tmp_path):
    record = doubling_solver(tmp_path, "by").measure(Settings(rounds=1), 1)
    assert record.median("openmp") == 250


def test_a_solver_that_differs_from_its_rival_is_not_timed(tmp_path):
    with pytest.raises(WrongResultError, match="b from lockstep differs from openmp's"):
        doubling_solver(tmp_path, "2.001").measure(Settings(rounds=1), 1)


def test_a_first_result_is_checked(tmp_path, capfd):
    doubling_solver(tmp_path, "by")
    assert solver_costs.FirstResult(tmp_path).measure(Settings(rounds=1), 1).median("lockstep") > 0
    wrong = tmp_path / "wrong"
    wrong.mkdir()
    doubling_solver(wrong, "2.001")
    with pytest.raises(subprocess.CalledProcessError):
        solver_costs.FirstResult(wrong).measure(Settings(rounds=1), 1)
    assert "WrongResultError: lockstep" in capfd.readouterr().err


def test_peak_memory_counts_the_input_and_the_result(tmp_path):
    doubling_solver(tmp_path, "by")
    problem = tmp_path / "problem.py"
    problem.write_text(problem.read_text().replace("arange(9,", "arange(2**23,"))  # 32 MiB
    record = solver_costs.PeakMemory(tmp_path).measure(Settings(rounds=1), 1)
    assert record.median("openmp") == pytest.approx(64, abs=8)
    assert record.median("lockstep") > 56
