"""Folded layers, with scattered sources that fire Ricker wavelets at random times."""

import numpy as np

TITLE = "anisotropic seismic waves, with many sources"
RESULT = "traces"
TOLERANCE = 1e-4


def sponge(n):
    depth = np.maximum(0, 40 - np.minimum(np.arange(n), np.arange(n)[::-1]))
    return np.exp(-((0.008 * depth) ** 2))


def inputs():
    random = np.random.default_rng(4)
    h, w, steps, n, m = 600, 1100, 200, 150, 1000
    z, x = np.mgrid[:h, :w]
    layer = np.floor((z + 40 * np.sin(x / 90)) / 70)
    phase = (np.pi * (np.arange(steps)[:, None] - random.uniform(35, 70, n)) / 30) ** 2
    arrays = {
        "v2": (0.35 + 0.015 * layer) ** 2,
        "theta": np.arctan(40 / 90 * np.cos(x / 90)),
        "epsilon": 0.15 + 0.05 * np.cos(layer),
        "delta": 0.05 + 0.03 * np.sin(layer),
        "sponge_z": sponge(h),
        "sponge_x": sponge(w),
        "sources": random.uniform(42, (h - 42, w - 42), (n, 2)),
        "wavelets": (1 - 2 * phase) * np.exp(-phase),
        "receivers": np.stack([np.linspace(45, h - 45, m), np.linspace(45, w - 45, m)], 1),
    }
    return {name: a.astype(np.float32) for name, a in arrays.items()}
