"""Starts the test programs of the library."""

import re

import pytest


def counts(done):
    compared, refused = re.search(r"(\d+) compared, (\d+) refused", done.stdout).groups()
    return int(compared), int(refused)


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_calls(launch, ranks):
    launch(ranks, "test_mpi_calls")


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_splits(launch, ranks):
    compared, refused = counts(
        launch(ranks, "test_mpi_programs", launch.root / "tests/mpi/splits.lk")
    )
    assert compared > 100
    assert refused == 0


def test_the_language(launch):
    names = ("boundaries", "plans", "reductions", "scatters", "slices", "time_steps")
    files = [launch.root / f"tests/conformance/{name}.lk" for name in names]
    files += launch.root.glob("tests/errors/run_*.lk")
    compared, refused = counts(launch(2, "test_mpi_programs", *files))
    assert compared > 50 * refused


def test_random_programs(launch):
    compared, refused = counts(launch(2, "test_mpi_programs", "--random", 0, 8))
    assert compared > refused


def test_the_core_does_not_need_mpi(launch):
    for name in ("lockstep", "liblockstep.so"):
        assert "libmpi" not in launch.finish(["ldd", launch.build / name]).stdout
