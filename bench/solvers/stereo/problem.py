"""Noisy random-dot stereograms of tiles at different depths, in 720p."""

import numpy as np

TITLE = "stereo block matching"
RESULT = "disparity"
TOLERANCE = 0


def inputs():
    random = np.random.default_rng(26)
    frames, h, w = 20, 720, 1280
    right = random.integers(0, 240, (frames, h, w), np.uint8)
    depth = random.integers(0, 64, (frames, h // 80, w // 80), np.int16).repeat(80, 1).repeat(80, 2)
    left = np.take_along_axis(right, np.maximum(np.arange(w, dtype=np.int16) - depth, 0), 2)
    left += random.integers(0, 16, left.shape, np.uint8)
    return {"left": left, "right": right, "range": 64}
