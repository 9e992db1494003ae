"""NumPy's functions and advanced indices are compiled, and give what NumPy gives."""

import lockstep
import numpy as np
import pytest
from agreement import check, compiled, grid

DIRECTIONS = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
OPPOSITE = np.array([0, 3, 4, 1, 2])
OF_GRIDS = [
    lambda a: np.gradient(a, 0.1, 0.3),
    lambda a: np.gradient(a.T, 0.1, axis=-1, edge_order=2),
    lambda a: (np.hstack([a, a[:, :1]]), np.vstack((a[0], a)), np.dstack([a, a])),
    lambda a: (np.column_stack([a[:, 0], a]), np.append(a[0, -1], a[1]), np.append(a, a, 0)),
    lambda a: np.concatenate(([0], a[0] * 2, [a.max()])),
    lambda a: (np.tile(a[0], (3, 1)), np.flipud(a) + np.fliplr(a), a[:, :1].squeeze()),
    lambda a: (np.triu(a, 1), np.tril(a), np.fill_diagonal(a, np.inf)),
    lambda a: (np.round(9 * a), np.select([a > 0.7, a > 0.2], [a, 1 - a], -1), np.ptp(a, 1)),
    lambda a: np.nan_to_num(np.log(a - 0.5) + 1 / np.round(a), nan=2),
    lambda a: np.divide(1, a, out=np.zeros_like(a), where=a > 0.5),
    lambda a: (np.allclose(a, a + 1e-9), np.isclose(a, 0.5, atol=0.1), np.array_equal(a, a[::-1])),
    lambda a: [np.linalg.norm(a, axis=1), np.linalg.norm(a.ravel(), 1), np.linalg.norm(a, "fro")],
    lambda a: (np.linalg.norm(a[0], np.inf), np.average(a), np.minimum.reduce([a, 1 - a])),
    lambda a: (np.vdot(a, a), a.ravel() @ a.flatten(), a[:, :, None].dot([2.0])),
    lambda a: (a.cumsum(0), np.cumsum(a, axis=-1), a.argmax(), np.argmin(a, 0)),
    lambda a: a.reshape(20, 2, 15, 2).mean(axis=(1, 3)),
    lambda a: np.cross(a[:, :3], a[0, 3:6]),
    lambda a: np.array([[a, -a], [2 * a, a]]).sum(axis=1) + np.array([a[0, 0] + a.min()]),
]


@pytest.mark.parametrize("function", OF_GRIDS)
def test_a_function_of_a_grid(function):
    compiled(function, grid(40, 30), tolerance=8, backend="reference")


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_arithmetic(dtype):
    def apply(z):
        w = z[:, None]
        return z * w, z / w, z**2, abs(z), np.exp(z), np.angle(z), z[:6].mean(), z / 3

    z = np.array([1 + 2j, -0.3 + 0.1j, 4j, 3, 1e-3 - 7j, 0, np.inf, complex(np.nan, 1)], dtype)
    compiled(apply, z, tolerance=4, backend="reference")


def test_products_with_a_lattices_directions():
    def moments(f):
        u = np.einsum("ia,ixy->axy", DIRECTIONS, f)
        along = np.dot(DIRECTIONS, u.transpose(1, 0, 2)), np.tensordot(DIRECTIONS, u, 1)
        return along, np.einsum("a...,a...", u, u), np.einsum("ixy->i", f), f.T @ DIRECTIONS

    compiled(moments, grid(5, 30, 31), tolerance=16, backend="reference")


def test_a_matrix_product_is_left_to_numpy():
    assert not check(lambda a: a @ a, [grid(40, 40)]).compiled


def test_walls_of_a_lattice():
    def bounce(first, last, wall, steps):
        for _ in range(steps):
            kept = last[wall, :][:, [0, 3, 4, 1, 2]]
            last *= 0.9
            last[wall, :] = kept
            first[[1, 2], 0] = first[OPPOSITE[1:3], 1] + 1
            old = first.copy()
            for i, shift in enumerate(DIRECTIONS):
                first[i] = np.roll(old[i], shift, axis=(0, 1))
                first[i, wall] = old[OPPOSITE[i], wall]

    compiled(bounce, grid(5, 30, 31), grid(30, 31, 5), grid(30, 31) < 0.2, 3, backend="reference")


def interpolate(field, x, y):
    i, j = np.floor(x).astype(int), y.astype(np.int32)
    along = field[i[0]][:, j[1]]
    return ((x - i) * field[i - 1, j] + field[i, -j])[:4], along


def test_arrays_of_indices():
    compiled(interpolate, grid(20, 30), 20 * grid(9, 40), 30 * grid(9, 40, seed=1))


def test_a_bad_index_is_an_error_even_if_its_element_is_dropped():
    x = 20 * grid(9, 40)
    x[8, 3] = 20
    check(interpolate, [grid(20, 30), x, grid(9, 40)])


def test_a_reshaped_array_is_still_a_view():
    def change(a):
        flat, other = a.ravel(), a.reshape(5, -1)
        total = flat * 2
        a += 1
        other[0] = 3
        return total, flat + 0, other

    check(change, [grid(4, 10)])


def blow_up(u, steps):
    for _ in range(steps):
        u[1:] = u[1:] * u[:-1] + 2
    return np.where(u > 0, np.log(u), 0)


@pytest.mark.parametrize("first", [0.0, 1.0])
@pytest.mark.parametrize("steps", [2, 30])
def test_each_warning_is_given_if_a_filter_asks(first, steps):
    u = grid(40)
    u[0] = first
    report = check(blow_up, [u, steps], tolerance=2, warns=True)
    assert bool(report.in_numpy) == (first == 0 or steps == 30)
    with np.errstate(over="raise", divide="raise"):
        check(blow_up, [u, steps], tolerance=2)
    with np.errstate(all="raise"):
        assert not check(blow_up, [u * 1e-200, steps]).compiled


def test_otherwise_a_plan_warns_for_all_its_lines(recwarn):
    jitted = lockstep.jit(blow_up, always=True)
    jitted(grid(40), 2)
    with np.errstate(all="ignore"):
        jitted(grid(40), 30)
    assert not recwarn
    jitted(grid(40), 30)
    warning = recwarn.pop(RuntimeWarning)
    assert str(warning.message).startswith("overflow encountered in")
    assert (warning.filename, warning.lineno) == (__file__, blow_up.__code__.co_firstlineno + 1)
    assert not jitted.report.in_numpy
