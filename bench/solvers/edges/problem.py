"""A film in HD that pans across noisy grey squares."""

import numpy as np

TITLE = "edges in 8-bit video, at two scales"
RESULT = "edges"
TOLERANCE = 0


def inputs():
    random = np.random.default_rng(19)
    frames, h, w = 200, 1080, 1920
    squares = random.uniform(30, 225, (18, 36)).repeat(60, 0).repeat(60, 1)
    scene = np.clip(random.normal(squares, 10), 0, 255).astype(np.uint8)
    return {"film": np.stack([scene[:h, t : t + w] for t in range(frames)])}
