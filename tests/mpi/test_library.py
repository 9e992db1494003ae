"""Starts the test programs of the library."""

import re
from pathlib import Path

import pytest


def counts(done):
    compared, refused = re.search(r"(\d+) compared, (\d+) refused", done.stdout).groups()
    return int(compared), int(refused)


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_calls(launch, ranks):
    launch(ranks, "test_mpi_calls")


@pytest.mark.parametrize(
    "ranks", [2, 5, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 3))]
)
def test_splits(launch, ranks):
    compared, refused = counts(
        launch(ranks, "test_mpi_programs", launch.root / "tests/mpi/splits.lk")
    )
    assert compared > 100
    assert refused == 0


def test_the_language(launch):
    names = ("boundaries", "plans", "reductions", "scatters", "slices", "time_steps")
    names += ("parts", "sweeps")
    files = [launch.root / f"tests/conformance/{name}.lk" for name in names]
    files += launch.root.glob("tests/errors/run_*.lk")
    compared, refused = counts(launch(2, "test_mpi_programs", *files))
    assert compared > 50 * refused


def test_added_types_and_array_functions(launch):
    done = launch(2, "test_mpi_programs", launch.root / "tests/mpi/short_forms.lk")
    assert counts(done) == (50, 0)


def test_random_programs(launch):
    compared, refused = counts(launch(2, "test_mpi_programs", "--random", 0, 14))
    assert compared > refused


@pytest.mark.parametrize(
    ("ranks", "first"), [(3, 6), (4, 2), pytest.param(4, 0, marks=pytest.mark.long)]
)
def test_random_grids(launch, ranks, first):
    done = launch(ranks, "test_mpi_programs", "--grids", first, 6)
    assert "60 compared, 0 refused, 0 failed" in done.stdout


def test_the_core_does_not_need_mpi(launch):
    for name in ("lockstep", "liblockstep.so"):
        assert "libmpi" not in launch.finish(["ldd", launch.build / name]).stdout


def manual_blocks(launch, language):
    page = (launch.root / "docs/clusters.md").read_text()
    return "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def test_the_manuals_commands(launch):
    for line in manual_blocks(launch, "sh").splitlines():
        mpirun, _, ranks, program, *words = line.split()
        assert mpirun == "mpirun"
        launch(int(ranks), program.removeprefix("build/"), *words)
    assert Path("u.npy").exists()


@pytest.mark.usefixtures("unsanitized")
def test_the_manuals_program_with_the_installed_library(launch):
    Path("turn.c").write_text(manual_blocks(launch, "c"))
    launch.finish(["cmake", "--install", launch.build, "--component", "mpi", "--prefix", "usr"])
    folders = [next(Path.cwd().rglob("liblockstep_mpi.so")).parent, launch.build]
    words = ["mpicc", "-Wall", "-Werror", "turn.c", "-Iusr/include", f"-I{launch.root}/include"]
    words += [f"{flag}{folder}" for folder in folders for flag in ("-L", "-Wl,-rpath,")]
    launch.finish([*words, "-llockstep_mpi", "-llockstep"])
    printed = launch(2, Path("a.out").resolve()).stdout.splitlines()
    assert sorted(printed) == ["rank 0 starts with 19990", "rank 1 starts with 9990"]
