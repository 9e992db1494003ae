"""Checks a jitted function against the plain one."""

import contextlib
import copy
import io
import itertools
import warnings

import lockstep
import numpy as np

OPTIONS = {"always": True, "backend": "reference", "engine": lockstep.Engine(compile_first=True)}


def outcome_of(function, arguments, warns=False):
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always" if warns else "ignore")
        try:
            result = function(*arguments)
        except Exception as error:
            result = error
    return result, arguments, printed.getvalue(), [(str(w.message), w.lineno) for w in caught]


def assert_same(actual, expected, tolerance, arrays):
    """Collects pairs of arrays, so that their aliases can be compared."""
    assert type(actual) is type(expected), (actual, expected)
    if isinstance(expected, np.ndarray | np.generic | float):
        actual, expected = np.asarray(actual), np.asarray(expected)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if tolerance and expected.dtype.kind in "fc":
            share = tolerance * np.finfo(expected.dtype).eps
            largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
            np.testing.assert_allclose(actual, expected, rtol=share, atol=share * largest)
        else:
            np.testing.assert_array_equal(actual, expected)
        for flag in ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE"):
            assert actual.flags[flag] == expected.flags[flag], flag
        arrays.append((actual, expected))
    elif isinstance(expected, tuple | list):
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, tolerance, arrays)
    elif isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()), tolerance, arrays)
    elif isinstance(expected, Exception):
        assert str(actual) == str(expected)
    elif hasattr(expected, "__dict__") and not isinstance(expected, type):
        assert_same(vars(actual), vars(expected), tolerance, arrays)
    else:
        assert actual == expected


def check(function, arguments, tolerance=0, calls=1, warns=False, **options):
    """Returns the report. `arguments` may be a function that makes them; `tolerance` is in ulps.

    With `warns`, each warning must be the same too.
    """
    make = arguments if callable(arguments) else lambda: copy.deepcopy(arguments)
    jitted = lockstep.jit(function, **OPTIONS | options)
    for _ in range(calls):
        arrays = []
        assert_same(*(outcome_of(f, make(), warns) for f in (jitted, function)), tolerance, arrays)
        for first, second in itertools.combinations(arrays, 2):
            assert (first[0] is second[0]) == (first[1] is second[1])
            assert np.shares_memory(first[0], second[0]) == np.shares_memory(first[1], second[1])
    for stretch in jitted.report.in_numpy:
        assert not stretch.reason.startswith(("its plan could", "its plan did")), stretch
    return jitted.report


def compiled(function, *arguments, tolerance=0, backend="cpu"):
    report = check(function, arguments, tolerance, backend=backend)
    assert not report.in_numpy, report
    return report


def grid(*shape, dtype=np.float64, seed=0):
    return np.random.default_rng([seed, *shape]).random(shape).astype(dtype)
