"""The rows, each with its hand-written form."""

import runpy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bench import problems
from bench.gpu import resident, wgsl
from bench.gpu.wgsl import Buffer, Shader
from bench.harness import memory
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job, program
from bench.harness.memory import Shape
from bench.harness.settings import Settings
from bench.problems import Problem
from bench.suites import solvers, stencils

# The baseline's workgroups, of which the faster counts.
PLANES, LINES = ((16, 16), (64, 4)), ((64, 1), (256, 1))
BINS, HISTOGRAM_INVOCATIONS = 256, 2**18
SWEEPS_IN_TEST = 32


def _by_hand(make: Callable[[Shape], Contender], workgroups: tuple[Shape, ...]) -> Entrants:
    def entrant(workgroup: Shape, _threads: int) -> Contender:
        return make(workgroup)

    return {f"wgsl:{each[0]}x{each[1]}": partial(entrant, each) for each in workgroups}


def _alternating(p: Problem, workgroup: Shape) -> Contender:
    """The first step reads the inputs, and the rest go between two sets of buffers."""
    shader = Shader(p.kind, p.inputs["u"].shape, workgroup, **p.scalars)
    start, odd, even = (
        [Buffer(p.inputs[r], filled) for r in p.results] for filled in (True, False, False)
    )
    fixed = [Buffer(array) for name, array in p.inputs.items() if name not in p.results]
    first, there, back = (
        shader.on(*a, *b, *fixed) for a, b in ((start, odd), (odd, even), (even, odd))
    )
    dispatches = [first, *[there, back] * (p.steps // 2 - 1), there]
    return wgsl.contender(dispatches, dict(zip(p.results, even, strict=True)))


def _yee(p: Problem, workgroup: Shape) -> Contender:
    """Later runs go on from where the first ended, which takes them the same time."""
    fields = {name: Buffer(array) for name, array in p.inputs.items()}
    halves = (Shader(n, (p.n, p.n), workgroup, **p.scalars) for n in ("magnetic", "electric"))
    return wgsl.contender([half.on(*fields.values()) for half in halves] * p.steps, fields)


def _stencil(
    make: Callable[[int, int], Problem], n: int, steps: int, settings: Settings
) -> Entrants:
    p = make(n, steps)
    entrants = _by_hand(partial(_yee if p.kind == "yee" else _alternating, p), PLANES)
    entrants |= resident.entrants(stencils.job(p), settings)
    if settings.selects("jax"):
        from bench.gpu import with_jax

        entrants |= with_jax.stencil(p)
    return entrants


def _poisson(n: int, sweeps: int, settings: Settings) -> Entrants:
    q = memory.uniform((n, n))

    def by_hand(workgroup: Shape) -> Contender:
        sweep, measure = (Shader("poisson", q.shape, workgroup, measure=m) for m in (0, 1))
        zeros, odd, even, change = (Buffer(like, False) for like in (q, q, q, q[0]))
        fixed = (Buffer(q), change)
        rest = [sweep.on(odd, even, *fixed), sweep.on(even, odd, *fixed)] * (
            SWEEPS_IN_TEST // 2 - 1
        )
        rest.append(measure.on(odd, even, *fixed))
        first, later = (
            wgsl.submission([sweep.on(u, odd, *fixed), *rest], change) for u in (zeros, even)
        )

        def run() -> None:
            for done in range(0, sweeps, SWEEPS_IN_TEST):
                if (later if done else first)() <= 0:
                    break

        return Contender(run, lambda: {"u": even.read()})

    job = Job(program("poisson"), {"q": q, "limit": sweeps, "tolerance": 0}, ("u",), "poisson")
    return _by_hand(by_hand, PLANES) | resident.entrants(job, settings)


def _conjugate_gradients(n: int, iterations: int, settings: Settings) -> Entrants:
    q = memory.uniform((n, n)).astype(np.float64)

    def by_hand(workgroup: Shape) -> Contender:
        parts = q.size // (workgroup[0] * workgroup[1])
        u, *rest, scalars = (Buffer(like, False) for like in (q, q, q, q, q.ravel()[:parts], q[0]))
        buffers = (u, *rest, scalars, Buffer(q))
        start, apply, descend, turn, add_norm, add_curvature = (
            Shader("conjugate_gradients", domain, workgroup, stage=stage, parts=parts).on(*buffers)
            for stage, domain in enumerate([q.shape] * 4 + [workgroup] * 2)
        )
        rounds = [apply, add_curvature, descend, add_norm, turn] * SWEEPS_IN_TEST
        first, later = (wgsl.submission(d, scalars) for d in ([start, add_norm, *rounds], rounds))

        def run() -> None:
            """It waits for the norm as a test would, though the goal is never met."""
            for done in range(0, iterations, SWEEPS_IN_TEST):
                (later if done else first)()

        return Contender(run, lambda: {"u": u.read()})

    job = Job(
        program("conjugate_gradients"), {"q": q, "goal": 0, "limit": iterations}, ("u",), "solve"
    )
    return _by_hand(by_hand, PLANES) | resident.entrants(job, settings)


def _kernel(job: Job, like: memory.Array, settings: Settings, **scalars: float) -> Entrants:
    """One dispatch, whose results are all like this array."""

    def by_hand(workgroup: Shape) -> Contender:
        inputs = [Buffer(a) for a in job.arguments.values() if isinstance(a, np.ndarray)]
        outputs = {name: Buffer(like, False) for name in job.results}
        shader = Shader(str(job.plan), like.shape, workgroup, **scalars)
        return wgsl.contender([shader.on(*inputs, *outputs.values())], outputs)

    return _by_hand(by_hand, PLANES if like.ndim == 2 else LINES) | resident.entrants(job, settings)


def _matrix_product(n: int, settings: Settings) -> Entrants:
    a, b = memory.uniform((n, n)), memory.uniform((n, n), seed=2)
    entrants = _kernel(
        Job(program("kernels"), {"a": a, "b": b}, ("result",), "matrix_product"), a, settings
    )
    if settings.selects("jax"):
        from bench.gpu import with_jax

        entrants |= with_jax.matrix_product(a, b)
    return entrants


def _mandelbrot(n: int, limit: int, settings: Settings) -> Entrants:
    job = Job(program("kernels"), {"n": n, "limit": limit}, ("result",), "mandelbrot")
    return _kernel(job, np.empty((n, n), np.int32), settings, limit=limit)


def _n_body(n: int, settings: Settings) -> Entrants:
    body = memory.uniform((4, n))
    job = Job(program("kernels"), {"body": body}, ("result0", "result1", "result2"), "n_body")
    return _kernel(job, body[0], settings)


def _histogram(n: int, settings: Settings) -> Entrants:
    codes = np.random.default_rng(1).integers(0, BINS, n, np.int32)

    def by_hand(workgroup: Shape) -> Contender:
        """Only its first run starts from zero counts."""
        count = Buffer(codes[:BINS], False)
        shader = Shader("histogram", (HISTOGRAM_INVOCATIONS,), workgroup, total=n)
        return wgsl.contender([shader.on(Buffer(codes), count)], {"count": count})

    job = Job(program("collectors"), {"codes": codes, "bins": BINS}, ("count",), "histogram")
    return _by_hand(by_hand, ((BINS, 1),)) | resident.entrants(job, settings)


def _solver(folder: Path, settings: Settings) -> Entrants:
    problem = runpy.run_path(str(folder / "problem.py"))
    inputs, name = solvers.inputs_of(problem), problem["RESULT"]
    job = Job(folder / "plan.lk", inputs, (name,))
    entrants: Entrants = {"openmp": partial(solvers.rival, folder, job, job.contender)}
    entrants |= resident.entrants(job, settings)
    if settings.selects("jax"):
        from bench.gpu import with_jax

        entrants |= with_jax.solver(folder, inputs, name)
    return entrants


def solver_rows() -> list[Row]:
    return [replace(solvers.row(each), entrants=partial(_solver, each)) for each in solvers.FOLDERS]


def rows(small: bool) -> list[Row]:
    """With `small`, each problem is just large enough to check its contenders."""

    def sized(n: int) -> int:
        return 64 if small else n

    def stencil(make: Callable[[int, int], Problem], title: str, n: int, steps: int) -> Row:
        name, rank = make.__name__, 3 if make is problems.heat3d else 2
        side, steps = sized(n), 4 if small else steps
        return Row(
            f"{name}_{n}",
            f"{title} {side}{'²' if rank == 2 else '³'}, {steps:,} steps",
            side**rank * steps / 1e9,
            "Gcell/s",
            partial(_stencil, make, side, steps),
            Tolerance(stencils.TOLERANCES.get(name, 2e-5)),
        )

    grid, sweeps, matrix, picture = sized(1024), sized(4096), sized(2048), sized(8192)
    bodies, codes = 4 * sized(2**15), sized(2**14) ** 2
    system, iterations = sized(2048), sized(1024)
    return [
        stencil(problems.heat, "heat", 1024, 1024),
        stencil(problems.heat, "heat", 8192, 256),
        stencil(problems.heat3d, "3-D heat", 512, 96),
        stencil(problems.gray_scott, "Gray-Scott on a torus", 4096, 256),
        stencil(problems.life, "Life on a torus, u8,", 8192, 128),
        stencil(problems.yee, "Yee electromagnetic", 4096, 128),
        stencil(problems.jacobi, "Jacobi, f64,", 4096, 128),
        Row(
            "poisson",
            f"Poisson {grid}², {sweeps:,} sweeps, tested every {SWEEPS_IN_TEST}",
            grid**2 * sweeps / 1e9,
            "Gcell/s",
            partial(_poisson, grid, sweeps),
            Tolerance(2e-5),
        ),
        Row(
            "conjugate_gradients",
            f"conjugate gradients, f64, {system}², {iterations:,} iterations",
            system**2 * iterations / 1e9,
            "Gcell/s",
            partial(_conjugate_gradients, system, iterations),
            Tolerance(1e-6),
        ),
        Row(
            "matrix_product",
            f"matrix product {matrix}²",
            2 * matrix**3 / 1e9,
            "Gflop/s",
            partial(_matrix_product, matrix),
            Tolerance(1e-4),
        ),
        Row(
            "mandelbrot",
            f"Mandelbrot {picture}², 256 iterations",
            picture**2 / 1e6,
            "Mpixel/s",
            partial(_mandelbrot, picture, 256),
            Tolerance(0, 0.005),
        ),
        Row(
            "n_body",
            f"n-body, {bodies:,} bodies",
            bodies**2 / 1e9,
            "Gpair/s",
            partial(_n_body, bodies),
            Tolerance(1e-4),
        ),
        Row(
            "histogram",
            f"histogram, {codes:,} into {BINS} bins",
            codes / 1e9,
            "Gelement/s",
            partial(_histogram, codes),
        ),
    ]
