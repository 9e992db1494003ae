"""HDF5 and netCDF files, of which each rank reads and writes its own rows."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from test_command import FILM, in_shell, noise

pytestmark = pytest.mark.parametrize("suffix", ["h5", "nc"])
RESULTS = ("u", "frames", "totals", "columns")


@pytest.fixture(autouse=True)
def film(launch):
    Path("film.lk").write_text(FILM)


def load(path):
    if path.endswith(".nc"):
        return {name: each.values for name, each in xr.load_dataset(path).variables.items()}
    with h5py.File(path) as file:
        return {name: each[()] for name, each in file.items()}


def outputs(path, names=RESULTS):
    return [f"--out={name}={path}" for name in names]


def assert_same(path, other):
    first, second = load(path), load(other)
    assert first.keys() == second.keys()
    for name in first:
        assert_array_equal(first[name], second[name], strict=True)


def under(launch, wrapper, ranks, *words):
    return in_shell(launch, ranks, f'exec {wrapper} "$0" "$@"', *words)


@pytest.mark.parametrize("sizes", ["h=100 steps=0", "h=9001 steps=7"])
def test_the_same_values_as_one_process(launch, suffix, sizes):
    launch.run(None, "film.lk", *sizes.split(), *outputs(f"one.{suffix}"))
    launch.run(3, "film.lk", *sizes.split(), "--repeat=2", *outputs(f"three.{suffix}"))
    assert_same(f"three.{suffix}", f"one.{suffix}")


def test_packed_input_with_more_ranks_than_rows(launch, suffix):
    values = noise(3, 9000)
    values[2, 5] = np.nan
    packing = {"dtype": "i2", "scale_factor": 0.001, "_FillValue": -1, "chunksizes": (2, 999)}
    xr.Dataset({"sst": (("y", "x"), values)}).to_netcdf("sea.nc", encoding={"sst": packing})
    launch.run(4, "examples/heat.lk", "u=sea.nc", "steps=0", f"--out=u=u.{suffix}")
    assert_array_equal(load(f"u.{suffix}")["u"], load("sea.nc")["sst"].astype(np.float32))


@pytest.mark.usefixtures("unsanitized")
def test_no_rank_holds_the_whole_array(launch, suffix):
    def peak_bytes(rows):
        with h5py.File("u.h5", "w") as file:
            file.create_dataset("u", (rows, 4096), "f8", chunks=(10, 4096), fillvalue=1)
        words = ["examples/heat.lk", "u=u.h5", "steps=2", f"--out=u=v.{suffix}"]
        launch.finish(under(launch, f"time -f%M -a -opeaks{rows}", 5, *words))
        return 1024 * max(map(int, Path(f"peaks{rows}").read_text().split()))

    assert peak_bytes(5000) - peak_bytes(10) < 5000 * 4096 * 4


def assert_kept(launch, said, suffix, *words):
    """The partial file is what a shorter run writes. Returns its length."""
    count = re.search(rf"kept the first (\d+) items? of frames in a.partial.{suffix}", said)[1]
    launch.run(None, "film.lk", *words, f"steps={count}", f"--out=frames=short.{suffix}")
    assert_same(f"a.partial.{suffix}", f"short.{suffix}")
    assert not Path(f"a.{suffix}").exists()
    return int(count)


def test_a_fault_keeps_the_frames(launch, suffix):
    said = launch.error(3, "film.lk", "last=2", *outputs(f"a.{suffix}", ["u", "frames"]))
    assert assert_kept(launch, said, suffix) == 2


def test_a_frame_that_one_rank_cannot_write_is_dropped(launch, suffix):
    limit = "prlimit --fsize=$((OMPI_COMM_WORLD_RANK ? 20000000 : 900000000))"
    words = ["film.lk", "h=20000", "steps=9", f"--out=frames=a.{suffix}"]
    said = launch.finish(under(launch, limit, 2, *words), status=1).stderr
    assert f"cannot write a.{suffix}: File too large" in said
    assert 2 <= assert_kept(launch, said, suffix, "h=20000") <= 4


def test_frames_are_kept_where_the_last_state_does_not_fit(launch, suffix):
    words = ["film.lk", "h=40000", "steps=1", *outputs(f"a.{suffix}", ["u", "frames"])]
    said = launch.finish(under(launch, "prlimit --fsize=15000000", 2, *words), status=1).stderr
    assert assert_kept(launch, said, suffix, "h=40000") == 1


def test_a_signal_keeps_the_frames(launch, suffix):
    script = 'echo $$ >pid$OMPI_COMM_WORLD_RANK; exec "$0" "$@"'
    words = ["film.lk", "steps=20000", f"--out=frames=a.{suffix}"]
    with subprocess.Popen(
        in_shell(launch, 2, script, *words), stderr=subprocess.PIPE, text=True
    ) as job:
        while job.poll() is None and all(p.stat().st_size < 1e6 for p in Path().glob(".lock*")):
            time.sleep(0.01)
        os.kill(int(Path("pid1").read_text()), signal.SIGTERM)
        said = job.communicate(timeout=300)[1]
    assert assert_kept(launch, said, suffix) > 0
