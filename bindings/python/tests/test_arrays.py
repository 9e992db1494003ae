"""Arrays of every layout and origin, going in and coming out."""

import array
import tracemalloc

import lockstep
import numpy as np
import pytest
from numpy.testing import assert_array_equal


class OnlyDLPack:
    def __init__(self, inner):
        self.__dlpack_device__ = inner.__dlpack_device__
        self.inner = inner

    def __dlpack__(self, **keywords):
        return self.inner.__dlpack__(**keywords)


def read_only(a):
    a.flags.writeable = False
    return a


def unaligned(a):
    return np.frombuffer(b"x" + a.tobytes(), a.dtype, offset=1).reshape(a.shape)


LAYOUTS = {
    "strided": lambda a: a[::2, 1::3],
    "reversed": lambda a: a[::-1, ::-1],
    "fortran": np.asfortranarray,
    "broadcast": lambda a: np.broadcast_to(a[0], a.shape),
    "read-only": read_only,
    "big-endian": lambda a: a.astype(">f4"),
    "unaligned": unaligned,
    "empty": lambda a: a[:0],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(program, grid, layout):
    given = LAYOUTS[layout](grid)
    assert_array_equal(program.shift(given), np.roll(given, 1, 1))


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, OnlyDLPack])
def test_dense_arrays_are_not_copied(program, wrap):
    a, out = np.ones((500, 500), np.float32), np.zeros((500, 500), np.float32)
    tracemalloc.start()
    program.add(wrap(a), wrap(a), out=wrap(out))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < a.nbytes / 10
    assert (out == 2).all()


def test_other_sequences(program):
    assert program.pick(array.array("f", [5, 6, 7]), [2, 0]).tolist() == [7, 5]
    assert lockstep.compile("plan p(a: u8[n]) -> s { let s = sum(a); }").p(b"\x01\x02") == 3


def test_other_types_are_converted_with_a_warning(program, grid):
    with pytest.warns(lockstep.ConversionWarning, match="float64") as caught:
        assert_array_equal(program.shift(grid.astype(float), 0), grid, strict=True)
    assert caught[0].filename == __file__


def test_values_that_would_be_lost_are_refused(program, grid):
    with pytest.raises(ValueError, match=r"cannot hold 4294967296, at \[1\]"):
        program.pick([1], np.array([0, 2**32]))
    with pytest.raises(ValueError, match=r"no NaN for masked elements, as at \[1\]"):
        program.pick([1], np.ma.masked_equal(np.int32([0, 3]), 3))


@pytest.mark.parametrize("layout", ["strided", "reversed", "fortran", "big-endian"])
def test_out_of_any_layout(program, grid, layout):
    out = LAYOUTS[layout](np.zeros_like(grid))
    a = grid[: out.shape[0], : out.shape[1]]
    assert program.shift(a, out=out) is out
    assert_array_equal(out, np.roll(a, 1, 1))


def test_out_may_be_an_argument(program, grid):
    expected = np.roll(grid, 1, 1)
    assert program.shift(grid, out=grid) is grid
    assert_array_equal(grid, expected)


def test_out_is_not_written_by_the_next_call(program, grid):
    out = program.shift(grid, out=np.empty_like(grid))
    program.shift(grid, by=2)
    assert_array_equal(out, np.roll(grid, 1, 1))


def test_out_for_some_results(program, grid):
    first, second = np.zeros_like(grid), np.zeros_like(grid)
    assert program.both(grid, out=(None, first, None)).twice is first
    assert program.both(grid, out={"twice": second}).twice is second
    assert_array_equal([first, second], [2 * grid] * 2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda a: np.zeros((5, 8), np.float32), r"has the shape \[5, 8\]"),
        (lambda a: np.zeros((3, 5, 7), np.float32, order="F"), r"has the shape \(3, 5, 7\)"),
        (lambda a: np.zeros(a.shape), "writable array of f32"),
        (lambda a: read_only(a.copy()), "writable array of f32"),
        (lambda a: a.tolist(), "must be an array, not list"),
        (lambda a: (a, a), "has 1 results, but 'out' has 2"),
        (lambda a: {"reslut": a}, "did you mean 'result'"),
    ],
)
def test_wrong_out(program, grid, make, message):
    with pytest.raises(lockstep.ArgumentError, match=message):
        program.shift(grid, out=make(grid))


def test_results_whose_size_the_data_decides(program):
    assert program.keep([1, -1, 2]).tolist() == [1, 2]
    assert program.keep([-1]).shape == (0,)


def test_emitted_items(program, grid):
    expected = [np.roll(grid, t + 1, 1) for t in range(3)]
    assert_array_equal(program.film(grid, 3).shown, expected)
    seen = []
    assert program.film(grid, 3, on_emit=lambda *item: seen.append(item)).shown is None
    assert [name for name, _ in seen] == ["shown"] * 3
    assert_array_equal([item for _, item in seen], expected)
