"""Arrays that live in files: xarray's, and memory maps."""

import tracemalloc

import lockstep
import numpy as np
import pytest
import xarray as xr
from conftest import SOURCE
from numpy.testing import assert_array_equal


def test_a_data_array_from_a_packed_file(program, grid, tmp_path):
    grid[1, 2] = np.nan
    packing = {"dtype": "i2", "scale_factor": np.float32(0.5), "_FillValue": -1}
    saved = xr.Dataset({"sst": (("lat", "lon"), grid), "by": np.int32(2)}, {"lat": range(5)})
    saved.to_netcdf(tmp_path / "sea.nc", encoding={"sst": packing})
    for call in (program.shift, lockstep.trace(lambda a, by: program.shift(a, by))):
        with xr.open_dataset(tmp_path / "sea.nc") as sea:
            assert_array_equal(call(sea.sst, sea.by), np.roll(grid, 2, 1), strict=True)
            assert_array_equal(call(sea.sst.T, 1), np.roll(grid.T, 1, 1))
    with xr.open_dataset(tmp_path / "sea.nc") as sea:
        program.shift(sea.sst, out=sea.sst)
        assert_array_equal(sea.sst, np.roll(grid, 1, 1))
        with pytest.raises(lockstep.ArgumentError, match="'a' cannot be read as an array"):
            program.shift(sea)


def test_a_data_array_is_not_copied(program):
    a, out = xr.DataArray(np.ones((500, 500), np.float32)), np.zeros((500, 500), np.float32)
    tracemalloc.start()
    program.add(a, a, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < out.nbytes / 10


def test_memory_maps_are_read_and_written_in_place(tmp_path):
    values = np.random.default_rng(1).random((1000, 1000), np.float32)
    np.save(tmp_path / "a.npy", values)
    out = np.lib.format.open_memmap(tmp_path / "b.npy", "w+", np.float32, values.shape)
    program = lockstep.compile(SOURCE, engine=lockstep.Engine(memory_limit=values.nbytes // 2))
    tracemalloc.start()
    assert program.shift(np.load(tmp_path / "a.npy", mmap_mode="r"), out=out) is out
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < values.nbytes / 10
    assert_array_equal(np.load(tmp_path / "b.npy"), np.roll(values, 1, 1))


@pytest.mark.parametrize("wrap", [np.asanyarray, np.asarray, memoryview, xr.DataArray])
def test_an_argument_and_an_output_that_map_one_file(program, tmp_path, wrap):
    values = np.random.default_rng(1).random((20, 300), np.float32)
    np.save(tmp_path / "a.npy", values)
    a, out = (np.load(tmp_path / "a.npy", mmap_mode=mode) for mode in ("r", "r+"))
    assert program.both(a=wrap(a), out={"shifted": out}).shifted is out
    assert_array_equal(out, np.roll(values, 1, 1))
