"""A shot in a layered medium. It starts from noise, so that every slab of the PML has work."""

import numpy as np

TITLE = "3-D acoustic wave with absorbing layers"
RESULT = "u"
TOLERANCE = 2e-5


def inputs():
    random = np.random.default_rng(4)
    d, h, w, steps = 200, 240, 288, 12
    layers = np.repeat(np.sort(random.uniform(0.2, 0.4, 10)), d // 10).astype(np.float32)
    decay = np.exp(-0.4 * (np.arange(1, 17) / 16) ** 2).astype(np.float32)
    phase = (np.pi * (np.arange(steps) - 6) / 8) ** 2
    line = [(20, h // 2, x) for x in range(20, w - 20)]
    return {
        "u": 0.1 * random.standard_normal((d, h, w), np.float32),
        "courant2": np.broadcast_to(layers[:, None, None] ** 2, (d, h, w)).copy(),
        "decay": np.stack([decay[::-1], decay]),
        "wavelet": ((1 - 2 * phase) * np.exp(-phase)).astype(np.float32),
        "receivers": np.array(line, np.int32),
        "sz": 24,
        "sy": h // 2,
        "sx": w // 2,
    }
