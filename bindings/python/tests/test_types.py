"""Every element type, as arrays and as scalars."""

import lockstep
import numpy as np
import pytest
from numpy.testing import assert_array_equal

SOURCE = """
type T = f32;
kernel pick(a: T[n], other: T) -> T over (i: n) { return i % 2 == 0 ? a[i] : other; }
plan both(a: T[n], other: T) -> (b, first) { let b = pick(a, other); let first = a[0]; }
"""
EXTREMES = {
    np.int8: (-128, 127),
    np.int16: (-32768, 32767),
    np.uint16: (65535, 1),
    np.uint64: (2**64 - 1, 2**63),
    np.float16: (-65504.0, 2.0**-14),
    np.complex64: (1.5 - 2j, 3j),
    np.complex128: (0.1 + 1e300j, -1 + 0.2j),
}


def both(dtype):
    return lockstep.compile(SOURCE, defines={"T": dtype}).both


@pytest.mark.parametrize("dtype", EXTREMES)
def test_values_pass_unchanged(dtype):
    first, other = EXTREMES[dtype]
    a, plan = np.full(10, first, dtype), both(dtype)
    result = plan(a[:3], other)
    assert_array_equal(result.b, np.array([first, other, first], dtype), strict=True)
    assert result.first == first
    assert type(result.first) is type(first)
    plan(a[::2], other, out=(a[::2], None))
    assert a.tolist() == [first, first, other, first] * 2 + [first, first]


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        (np.int8, 128),
        (np.uint64, -1),
        (np.uint64, 2**64),
        (np.float16, 1e5),
        (np.float16, 2049),
        (np.complex64, 1e300j),
        (np.complex64, 2**24 + 1),
        (np.float32, 1j),
    ],
)
def test_a_value_that_would_change_is_refused(dtype, value):
    plan = both(dtype)
    with pytest.raises(lockstep.ArgumentError, match="other"):
        plan([0], value)
    with pytest.raises(lockstep.ArgumentError, match="'a"):
        plan([0.0, value], 0)


def test_seven_axes():
    source = "plan same(a: i16[s, t, u, v, w, x, y]) -> (a, shown) { emit a to shown; }"
    a = np.arange(2**7, dtype=np.int16).reshape((2,) * 7)
    result = lockstep.compile(source).same(a.T)
    assert_array_equal(result.a, a.T)
    assert_array_equal(result.shown, a.T[np.newaxis])
