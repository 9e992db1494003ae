"""Programs in the styles of real solvers are right, and are compiled whole."""

import collections
import dataclasses
import math
import runpy

import numpy as np
import pytest
from agreement import check, compiled, grid


def test_stores_to_slices_and_edges():
    def channel(p, b, h, rounds):
        for _ in range(rounds):
            pn = p.copy()
            around = pn[1:-1, 2:] + pn[1:-1, :-2] + pn[2:, 1:-1] + pn[:-2, 1:-1]
            p[1:-1, 1:-1] = around / 4 - h**2 * b[1:-1, 1:-1]
            p[1:-1, -1] = (pn[1:-1, 0] + pn[1:-1, -2] + pn[2:, -1] + pn[:-2, -1]) / 4
            p[1:-1, 0] = (pn[1:-1, 1] + pn[1:-1, -1] + pn[2:, 0] + pn[:-2, 0]) / 4
            p[-1, :] = p[-2, :]
            p[0, :] = p[1, :]

    report = compiled(channel, grid(30, 41), grid(30, 41, seed=1), 0.1, 9)
    assert "not tiled: a cell" not in report.compiled[0].run.schedule


def test_stores_to_edges_merge_with_the_stencil_before_them():
    def relax(p, b, rounds):
        for _ in range(rounds):
            around = p[1:-1, 2:] + p[1:-1, :-2] + p[2:, 1:-1] + p[:-2, 1:-1]
            p[1:-1, 1:-1] = around / 4 - 0.1 * b[1:-1, 1:-1]
            p[:, -1] = p[:, -2]
            p[0, :] = p[1, :]
            p[:, 0] = p[:, 1]
            p[-2:, :] = 0

    report = check(relax, (grid(150, 161), grid(150, 161, seed=1), 700), backend="cpu")
    assert "kernel0 + kernel1" in report.compiled[0].run.schedule


@pytest.mark.parametrize("count", [1, 2, 3])
def test_prolongation_by_repeat(count):
    def prolong(coarse, fine):
        fine += np.repeat(coarse[::2, 1:].repeat(count, 0), count, axis=-1)

    compiled(prolong, grid(10, 8), grid(5 * count, 7 * count))


def test_red_and_black_cells():
    def smooth(u, rounds):
        for _ in range(rounds):
            for y, x in ((1, 1), (2, 2), (1, 2), (2, 1)):
                u[y:-1:2, x:-1:2] = 0.25 * (
                    (u[y - 1 : -2 : 2, x:-1:2] + u[y + 1 :: 2, x:-1:2])
                    + (u[y:-1:2, x - 1 : -2 : 2] + u[y:-1:2, x + 1 :: 2])
                )

    compiled(smooth, grid(21, 34), 3)


def fresh(like):
    work = np.ndarray(like.shape, dtype=like.dtype)
    work[...] = 0
    return work + np.zeros(like.shape[-1]) + np.ones_like(like)


def test_helpers_closures_and_generators_of_slices():
    def windows(n):
        for shift in range(-1, n):
            yield slice(1 + shift, -2 + shift or None)

    def flux(v, mask, dx):
        assert v.shape == mask.shape
        assert isinstance(v, np.ndarray)
        assert type(v) is np.ndarray

        def limiter(r):
            return np.maximum(0.0, np.maximum(np.minimum(1.0, 2 * r), np.minimum(2.0, r)))

        left, middle, right, far = ((each, slice(None)) for each in windows(3))
        jump = (v[right] - v[middle]) * mask[middle]
        ratio = np.where(v[middle] > 0.5, v[middle] - v[left], v[far] - v[right])
        out = fresh(v)
        out[1:-2] = limiter(ratio / np.where(abs(jump) < 1e-20, 1e-20, jump)) / dx[np.newaxis, :]
        return out

    compiled(flux, grid(20, 17), grid(20, 17, seed=1) > 0.3, grid(17) + 1)


@dataclasses.dataclass
class Wave:
    u: np.ndarray
    old: np.ndarray
    speed: float = 0.4
    time: float = 0.0
    steps: int = 0

    @property
    def courant(self):
        return self.speed**2

    @staticmethod
    def curvature(u):
        return np.roll(u, 1) - 2 * u + np.roll(u, -1)

    def step(self):
        self.u, self.old = 2 * self.u - self.old + self.courant * self.curvature(self.u), self.u
        self.time += 0.1
        self.steps += 1

    def run(self, steps):
        for _ in range(steps):
            self.step()


@pytest.mark.parametrize("steps", [1, 2, 50])
def test_a_class_that_holds_fields(steps):
    compiled(Wave.run, Wave(grid(40), grid(40, seed=1)), steps)


State = collections.namedtuple("State", "h q")


def test_named_tuples_dicts_and_lists():
    def advance(state, settings, steps):
        for _ in range(steps):
            slopes = [np.diff(np.pad(field, (1, 0), mode="edge")) for field in state]
            rates = {"h": -slopes[1], "q": -settings["g"] * slopes[0]}
            state = State(*(getattr(state, n) + settings["dt"] * r for n, r in rates.items()))
        settings["done"] = steps
        return state

    compiled(advance, State(grid(30), grid(30, seed=1)), {"g": 9.8, "dt": 0.01}, 20)


@pytest.mark.parametrize("steps", [6, 7, 8])
def test_names_that_trade_arrays(steps):
    def leap(old, now, new, steps):
        for _ in range(steps):
            new[1:-1] = now[2:] + now[:-2] - old[1:-1]
            old, now, new = now, new, old
        return now

    compiled(leap, grid(30), grid(30, seed=1), grid(30, seed=2), steps)


def test_five_axes_metrics_and_a_time_index():
    def mix(tke, kappa, dz, mask):
        tau, later = 0, 1
        shear = (tke[1:, :, :, tau] - tke[:-1, :, :, tau]) / dz[np.newaxis, np.newaxis, :]
        for side in range(2):
            kappa[1:, :, :, side, 1] = np.tanh(shear * side) * mask[1:]
        tke[1:, :, :, later] += np.clip(shear, -0.5, 0.5) ** 2 + kappa[1:].sum(axis=(3, 4))

    arrays = grid(13, 6, 16, 3), grid(13, 6, 16, 2, 2), grid(16) + 1, grid(13, 6, 16).round()
    compiled(mix, *arrays, tolerance=8)


def test_masks_on_complex_arrays():
    def escape(c, rounds):
        count, z = np.zeros(c.shape, dtype=np.int64), np.zeros(c.shape, dtype=np.complex128)
        for n in range(rounds):
            inside = np.less(abs(z), 2.0)
            count[inside] = n
            z[inside] = z[inside] ** 2 + c[inside]
        count[count == rounds - 1] = 0
        return count, z.real + z.imag

    compiled(escape, np.add.outer(1j * grid(9), grid(20) - 0.5), 6, tolerance=64)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_tridiagonal_solve_is_two_sweeps(axis):
    def solve(a, b, c, d, axis):
        a, b, c, d = (np.swapaxes(each, axis, -1) for each in (a, b, c, d))
        n = a.shape[-1]
        for i in range(1, n):
            w = a[..., i] / b[..., i - 1]
            b[..., i] += -w * c[..., i - 1]
            d[..., i] += -w * d[..., i - 1]
        d[..., -1] /= b[..., -1]
        for i in reversed(range(n - 1)):
            d[..., i] = (d[..., i] - c[..., i] * d[..., i + 1]) / b[..., i]

    a, b, c, d = (grid(19, 20, 21, seed=seed) for seed in range(4))
    source = compiled(solve, a, b + 3, c, d, axis).compiled[0].source
    assert (source.count("ascending"), source.count("descending")) == (1, 1)


def test_loops_over_elements_become_a_stencil():
    def convect(u, steps):
        for _ in range(steps):
            old = u.copy()
            for i in range(1, u.shape[0]):
                for j in range(1, u.shape[1]):
                    u[i, j] = old[i, j] - 0.1 * (2 * old[i, j] - old[i - 1, j] - old[i, j - 1])

    assert compiled(convect, grid(20, 30), 5, backend="reference").compiled[0].run.steps == 5


def test_a_loop_on_a_reduction_is_one_plan():
    def relax(u, tolerance):
        rounds = 0
        while True:
            old = u.copy()
            u[1:-1, 1:-1] = (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2]) / 5
            rounds += 1
            if math.sqrt(np.sum((u - old) ** 2)) < tolerance or rounds > 1000:
                break
        return rounds

    report = check(relax, [grid(20, 30), 1e-6], backend="cpu")
    assert [each.times for each in report.compiled if each.run.steps > 20] == [1]


def test_a_value_from_a_table_and_a_history():
    def drive(e, source, history):
        for t in range(len(source)):
            e[0, :] = source[t]
            e[1:] -= 0.5 * (e[1:] - e[:-1])
            e[7, 7] += np.sin(0.1 * t)
            history[t] = e[5]

    compiled(drive, grid(14, 15), grid(40), np.zeros((40, 15)), tolerance=8)


def test_windows_that_move_with_the_counters():
    def pool(image, weights, out):
        k = weights.shape[0]
        for i in range(out.shape[1]):
            for j in range(out.shape[2]):
                window = image[:, i : i + k, j : j + k, np.newaxis] * weights[np.newaxis]
                out[:, i, j] = np.sum(window, axis=(1, 2))

    compiled(pool, grid(2, 8, 9), grid(3, 3, 5), np.zeros((2, 6, 7, 5)), tolerance=8)


def test_reductions():
    def statistics(x, counts):
        top = np.max(x, axis=-1, keepdims=True)
        soft = np.exp(x - top) / np.sum(np.exp(x - top), axis=-1, keepdims=True)
        spread = x.std(axis=0), np.var(x), x.T.mean(axis=1), np.linalg.norm(x), x.T.min(axis=1)
        return soft, spread, counts.sum(), counts.mean(), (x > 0.5).all(axis=0), np.any(x > 2)

    counts = np.full((7, 5), 2**62 + 12345)
    compiled(statistics, grid(6, 9, 33, dtype=np.float32), counts, tolerance=8, backend="reference")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_function_of_floats(dtype):
    unary = [np.exp, np.expm1, np.exp2, np.log, np.log2, np.log10, np.log1p, np.cbrt, np.sqrt]
    unary += [np.sin, np.cos, np.tan, np.sinh, np.cosh, np.tanh, np.arcsin, np.arccos, np.arctan]
    unary += [np.arcsinh, np.arccosh, np.arctanh, np.sign, np.fabs, np.reciprocal, np.rint, np.ceil]
    unary += [np.trunc, np.isnan, np.isinf, np.radians, np.square, np.negative]
    binary = [np.hypot, np.arctan2, np.power, np.fmod, np.remainder, np.heaviside, np.fmin]
    binary += [np.maximum]

    def apply(x, y):
        powers = [x**3, x**4, x**0.5, x**-1, x**2.5, 2**x]
        casts = [x.astype(each) for each in (np.int32, np.int64, bool)]
        return [f(x) for f in unary], [f(x[:, None], y) for f in binary], powers, casts

    tiny = np.finfo(dtype).smallest_subnormal
    x = np.array([0, -0.0, 0.3, -0.7, 1, -1, 2.5, -3, 20, np.inf, -np.inf, np.nan, tiny], dtype)
    compiled(apply, x, x.copy(), tolerance=4, backend="reference")


def test_named_temporaries_are_not_stored(tmp_path):
    lines = [f"    t{n} = t{n - 1} * 0.5 + t{n // 2} * x\n" for n in range(1, 250)]
    path = tmp_path / "long.py"
    path.write_text(f"def long(x):\n    t0 = x + 1\n{''.join(lines)}    return t249, t100\n")
    x = grid(200, 100) / 4
    run = compiled(runpy.run_path(path)["long"], x).compiled[0].run
    assert run.steps == 1
    assert run.peak_bytes <= 2.1 * x.nbytes


def test_a_list_of_residuals_is_filled_by_the_plan():
    def relax(u, residuals, times, steps):
        for t in range(steps):
            old = u.copy()
            u[1:-1] = (old[2:] + old[:-2]) / 3
            residuals.append(np.abs(u - old).max())
            times.append(0.5 * t)
            if residuals is None or np.abs(u - old).max() < 1e-3:
                break

    report = check(relax, [grid(40), [1.0], [], 100], backend="cpu")
    assert [each.times for each in report.stretches] == [1]


def test_tables_and_lattice_directions():
    def stream(f, steps):
        shifts, weights = np.array([0, 1, -1]), np.array([4, 1, 1]) / 6
        x, y = np.meshgrid(np.linspace(0, 1, f.shape[1]), np.arange(f.shape[0]))
        for _ in range(steps):
            for q, shift in zip(np.arange(3), shifts, strict=True):
                f[:, :, q] = np.roll(f[:, :, q], shift, axis=1)
            density = np.sum(f, 2) + x * y
            f += 0.5 * (density[:, :, None] * weights - f)
            f[f > 2] = f[f > 2] / 2
        return f[f > 1].mean(), x

    compiled(stream, grid(12, 20, 3), 4, tolerance=8)


def test_a_pulse_from_math_and_loops_over_arrays():
    def pulse(e, times, out):
        for step in range(1, len(times)):
            e[1:] += 0.5 * (e[:-1] - e[1:])
            e[9] = math.exp(-0.5 * ((12 - step) / 4) ** 2) * math.sin(0.3 * step) + 1 / step**2
        for t in times:
            e[1:] += t * e[:-1]
        for n, t in enumerate(times):
            e *= 1 - t
            out[n] = e[4]
        return n, t

    compiled(pulse, grid(30), grid(40) / 9, np.zeros(40), tolerance=16)
