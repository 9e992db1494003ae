"""`out=` is written, or is refused."""

import h5py
import lockstep
import netCDF4
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal


class Wrapper:
    def __init__(self, inner):
        self.inner = inner


class SharesArray(Wrapper):
    def __array__(self, dtype=None, copy=None):
        return self.inner


class CopiesArray(Wrapper):
    def __array__(self, dtype=None, copy=None):
        return self.inner.copy()


class KeepsCopy(Wrapper):
    def __array__(self, dtype=None, copy=None):
        if copy is False:
            raise ValueError("a copy is needed")
        return vars(self).setdefault("copy", self.inner.copy())


class CopiesDLPack(Wrapper):
    def __dlpack__(self, **keywords):
        return self.inner.copy().__dlpack__(**keywords)


class DropsAssignments(CopiesArray):
    def __setitem__(self, key, value):
        pass


class Immutable(CopiesArray):
    def __setitem__(self, key, value):
        raise TypeError("immutable")


@pytest.fixture
def hdf5():
    with h5py.File("in memory", "w", driver="core", backing_store=False) as file:
        yield file


def test_other_libraries_are_written(program, grid, hdf5):
    traced = lockstep.trace(lambda a, by: program.shift(a, by))
    with netCDF4.Dataset("variables", "w", diskless=True) as file:
        axes = file.createDimension("y", 5), file.createDimension("x", 7)
        for by, call in enumerate([program.shift, traced]):
            for out in (
                hdf5.create_dataset(f"u{by}", grid.shape, "f4"),
                file.createVariable(f"u{by}", "f4", axes),
                pd.DataFrame(np.zeros_like(grid)),
                SharesArray(np.zeros_like(grid)),
            ):
                assert_array_equal(call(grid, by, out=out), np.roll(grid, by, 1))
                assert_array_equal(np.asarray(out), np.roll(grid, by, 1))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (CopiesArray, "gives only a copy"),
        (KeepsCopy, "gives only a copy"),
        (CopiesDLPack, "gives only a copy"),
        (DropsAssignments, "does not hold it"),
        (Immutable, "cannot be assigned to: immutable"),
        (lambda a: memoryview(a).toreadonly(), "writable array"),
        (lambda a: pd.DataFrame(a.astype(int)), "writable array of f32"),
        (lambda a: pd.DataFrame(a[1:]), "has the shape"),
        (lambda a: np.ma.array(a, mask=True, hard_mask=True), "hard mask"),
        (lambda a: np.lib.stride_tricks.as_strided(a, strides=(4, 4)), "share memory"),
    ],
)
def test_what_cannot_be_written_is_refused(program, grid, make, message):
    with pytest.raises(lockstep.ArgumentError, match=message):
        program.shift(grid, out=make(np.zeros_like(grid)))


def test_a_mask_is_cleared(program, grid):
    whole = np.ma.masked_all((2, *grid.shape), np.float32)
    assert program.shift(grid, 0, out=whole[1]).tolist() == grid.tolist()
    assert whole[1].tolist() == grid.tolist()
    assert whole.mask[0].all()


def test_outputs_may_not_overlap(program, grid, hdf5):
    a, dataset = np.zeros((10, 7), np.float32), hdf5.create_dataset("u", grid.shape, "f4")
    for first, second in [
        (grid, grid),
        (a[:5], a[4:9]),
        (a[::2], a[::2]),
        (a[:5], a[4::-1]),
        (a[:5], memoryview(a[:5])),
        (dataset, dataset),
    ]:
        with pytest.raises(lockstep.ArgumentError, match="overlaps the output for 'shifted'"):
            program.both(grid, out=(first, second, None))
    with pytest.raises(lockstep.ArgumentError, match="does not hold it"):
        program.both(grid, out=(hdf5["u"], hdf5["u"], None))
    program.both(grid, out=(a[::2], a[1::2], None))
    assert_array_equal([a[::2], a[1::2]], [np.roll(grid, 1, 1), 2 * grid])


def test_arguments_may_change_places(grid):
    a, b = grid.copy(), -grid
    lockstep.compile("plan p(a: f32[h, w], b: f32[h, w]) -> (a, b) {}").p(a, b, out=(b, a))
    assert_array_equal([a, b], [-grid, grid])


def test_one_value_in_two_outputs(program, grid):
    first, second = np.zeros_like(grid), np.zeros_like(grid, order="F")
    program.same(grid, out=(first, second, None))
    assert_array_equal([first, second], [np.roll(grid, 1, 1)] * 2)


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a[::-1]])
def test_a_failed_run_leaves_its_argument(program, view):
    a, at = np.arange(1000, dtype=np.float32), np.full(1000, 5, np.int32)
    at[-1] = 1000
    with pytest.raises(lockstep.RunError):
        program.pick(view(a), at, out=a)
    assert_array_equal(a, np.arange(1000))


def test_emitted_results(program, grid):
    frames, last = np.zeros((2, *grid.shape), np.float32), np.zeros_like(grid)
    with pytest.raises(lockstep.ArgumentError, match="'shown' go to on_emit"):
        program.film(grid, 2, out={"shown": frames}, on_emit=print)
    program.film(grid, 2, out={"shown": frames})
    program.film(grid, 2, out={"a": last}, on_emit=lambda *_: None)
    assert_array_equal([*frames, last], [np.roll(grid, by, 1) for by in (1, 2, 2)])


@pytest.mark.parametrize("order", "CF")
def test_frames_fill_their_output(program, grid, order):
    frames = np.zeros((3, *grid.shape), np.float32, order)
    assert program.film(grid, 3, out={"shown": frames})[0] is frames
    assert_array_equal(frames, [np.roll(grid, by, 1) for by in (1, 2, 3)])
    for count in (2, 4):
        with pytest.raises(lockstep.ArgumentError, match="the output for 'shown' has the shape"):
            program.film(grid, count, out={"shown": frames})


def test_frames_may_replace_their_argument(program, grid):
    frames = np.stack([grid, grid])
    program.film(frames[0], 2, out={"shown": frames})
    assert_array_equal(frames, [np.roll(grid, by, 1) for by in (1, 2)])


def test_diagnostics_write_their_outputs(program, grid):
    out = np.zeros_like(grid, order="F")
    program.shift.profile(grid, out=out)
    assert_array_equal(out, np.roll(grid, 1, 1))
    program.shift.compare(program.shift, grid, 2, out=out)
    assert_array_equal(out, np.roll(grid, 2, 1))
    other = lockstep.compile("plan p(a: f32[h, w]) -> a {}").p
    with pytest.raises(lockstep.RunError, match="disagree"):
        program.shift.compare(other, grid, out=np.zeros_like(grid))


def test_blocks_and_arguments_are_written_where_they_lie(program):
    whole = np.arange(40 * 200, dtype=np.float32).reshape(40, 200)
    expected = whole.copy()
    expected[2:30, :90] += expected[3:31, 100:190]
    a, b = whole[2:30, :90], whole[3:31, 100:190]
    value, report = program.add.run(a, b, out=a)
    assert value is a
    assert report.copied_bytes == report.peak_bytes == 0
    expected[3:31, 100:190] = 2 * a
    assert program.add.run(a, a, out=b).report.copied_bytes == 0
    np.testing.assert_array_equal(whole, expected)


def test_an_argument_that_is_the_output_outlasts_a_failure(program):
    a = np.arange(4, dtype=np.float32)
    with pytest.raises(lockstep.RunError):
        program.pick(a, np.array([3, 2, 1, 4], np.int32), out=a)
    assert a.tolist() == [0, 1, 2, 3]
