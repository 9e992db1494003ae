"""No value changes on its way in, except that a float may be rounded."""

import collections
import itertools
import math

import lockstep
import netCDF4
import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::lockstep.ConversionWarning")

TYPES = {"f32": "f4", "f64": "f8", "i32": "i4", "u32": "u4", "i64": "i8", "u8": "u1", "bool": "?"}
EDGES = [2**bits + step for bits in (0, 7, 8, 11, 24, 31, 32, 53, 63, 64) for step in (-1, 0, 1)]
INTEGERS = [*EDGES, *(-each for each in EDGES)]
FLOATS = [*map(float, INTEGERS), 0.5, 1e39, math.inf, -math.inf, math.nan]


def identity(declared):
    return lockstep.compile(f"plan p(v: {declared}) -> v {{}}").p


def expected(number, dtype):
    """What the Python number must arrive as, or None if it must be refused."""
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            held = float(dtype.type(float(number)))
        if isinstance(number, int):
            return held if held == number else None
        return None if math.isinf(held) and not math.isinf(number) else held
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return int(number) if least <= number <= most and number == int(number) else None


def typed_numbers():
    yield from FLOATS
    yield from (each for each in INTEGERS if -(2**63) <= each < 2**64)
    for code, each in itertools.product("bBhHiIlL", INTEGERS):
        if np.iinfo(code).min <= each <= np.iinfo(code).max:
            yield np.dtype(code).type(each)
    with np.errstate(over="ignore"):
        floats = [np.dtype(code).type(each) for code, each in itertools.product("efd", FLOATS)]
    yield from floats


@pytest.mark.parametrize("name", TYPES)
def test_every_number_arrives_or_is_refused(name):
    scalar, vector, matrix = map(identity, (name, f"{name}[n]", f"{name}[n, m]"))
    forms = {
        "scalar": scalar,
        "array": lambda v: vector(np.array([v])).item(0),
        "list": lambda v: vector([v]).item(0),
        "among floats": lambda v: vector([v, 1.0]).item(0),
        "among signed integers": lambda v: vector((v, np.int8(1))).item(0),
        "among unsigned integers": lambda v: vector([v, np.uint64(1)]).item(0),
        "rows": lambda v: matrix([np.array([v]), [1.0]]).item(0),
    }
    for value, form in itertools.product(typed_numbers(), forms):
        number = value.item() if isinstance(value, np.generic) else value
        right = expected(number, np.dtype(TYPES[name]))
        try:
            got = forms[form](value)
        except lockstep.ArgumentError:
            got = None
        assert got == right or (got != got and right != right), (repr(value), form)


def test_columns_of_different_types():
    table = pd.DataFrame({"id": [2**60 + 1], "weight": [1.0]})
    assert identity("i64[n, m]")(table).tolist() == [[2**60 + 1, 1]]
    with pytest.raises(lockstep.ArgumentError, match=r"hold 1152921504606846977, at \[0, 0\]"):
        identity("f64[n, m]")(table)


@pytest.fixture
def variable():
    with netCDF4.Dataset("in memory", "w", diskless=True) as file:
        file.createDimension("x", 4)
        made = file.createVariable("v", "f4", ("x",), fill_value=-9999)
        made[:2] = [1, 2]
        yield made


CELLS = [1, 2, math.nan, math.nan]


@pytest.mark.parametrize(
    ("axes", "make", "values"),
    [
        ("[n]", lambda v: v, CELLS),
        ("[n]", lambda v: v[:], CELLS),
        ("[n]", lambda v: list(v[:]), CELLS),
        ("[n]", lambda v: pd.array([1, None], "Int32"), [1, math.nan]),
        ("[n]", lambda v: np.ma.masked_equal([2**60 + 1, 5], 2**60 + 1), [math.nan, 5]),
        ("[n, m]", lambda v: [v, v], [CELLS, CELLS]),
        ("[n, m]", lambda v: np.ma.stack([v[:], v[:]]).T, np.transpose([CELLS, CELLS])),
        ("[n, m]", lambda v: collections.deque([[1, 2, 3, 4], v[:]]), [[1, 2, 3, 4], CELLS]),
        ("[n, m, k]", lambda v: [([1, 2, 3, 4], v[:])], [[[1, 2, 3, 4], CELLS]]),
        ("", lambda v: v[3], math.nan),
    ],
)
def test_missing_cells_are_nan_or_refused(variable, axes, make, values):
    for wrap in (lambda plan: plan, lockstep.trace):
        np.testing.assert_array_equal(wrap(identity(f"f32{axes}"))(make(variable)), values)
        with pytest.raises(lockstep.ArgumentError, match="no NaN for masked elements"):
            wrap(identity(f"i32{axes}"))(make(variable))


def test_a_masked_argument_is_left_as_it_is():
    given = np.ma.masked_equal(np.float32([1, 2]), 2)
    assert np.isnan(identity("f32[n]")(given)[1])
    assert (given.data.tolist(), given.mask.tolist()) == ([1, 2], [False, True])


def test_an_empty_mask_is_no_obstacle(variable):
    variable[2:] = [3, 4]
    assert identity("f32[n, m]")([variable, variable[:]]).tolist() == [[1, 2, 3, 4]] * 2
