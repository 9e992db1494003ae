import jax.numpy as jnp

from bench.gpu.jax_tools import repeat, stored


def low(a, *axes):
    return a[tuple(slice(-1) if axis in axes else slice(None) for axis in range(3))]


def high(a, *axes):
    return a[tuple(slice(1, None) if axis in axes else slice(None) for axis in range(3))]


def to_faces(a, axis):
    return high(a, axis) - low(a, axis)


def to_centres(a, axis):
    return to_faces(jnp.pad(a, [(1, 1) if each == axis else (0, 0) for each in range(3)]), axis)


def mean(a, *axes):
    return 0.5 * (low(a, *axes) + high(a, *axes))


def solve(stress, lame, mu, buoyancy, wavelet, sources, geophones):
    """Velocities and normal stresses are by axis, and shears by the axis that they lack."""
    pairs = ((1, 2), (0, 2), (0, 1))

    def step(t, state):
        v, normal, shear, traces = state
        forces = [
            to_faces(normal[a], a) + sum(to_centres(shear[3 - a - b], b) for b in pairs[a])
            for a in range(3)
        ]
        v = stored([v[a] + mean(buoyancy, a) * forces[a] for a in range(3)])
        strains = [to_centres(v[a], a) for a in range(3)]
        normal = [normal[a] + lame * sum(strains) + 2 * mu * strains[a] for a in range(3)]
        shear = [
            s + mean(mu, a, b) * (to_faces(v[a], b) + to_faces(v[b], a))
            for s, (a, b) in zip(shear, pairs, strict=True)
        ]
        normal = [s.at[tuple(sources.T)].add(wavelet[t]) for s in normal]
        return v, normal, shear, traces.at[t].set(v[0][tuple(geophones.T)])

    v = [jnp.zeros_like(low(stress, a)) for a in range(3)]
    shear = [jnp.zeros_like(low(stress, *pair)) for pair in pairs]
    traces = jnp.zeros((len(wavelet), len(geophones)), stress.dtype)
    v, _, _, traces = repeat(len(wavelet), step, (v, [stress] * 3, shear, traces), unroll=2)
    return v[0], traces
