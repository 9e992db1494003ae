"""Hot spots in a sheared flow, threaded by a uniform field."""

import numpy as np

TITLE = "ideal MHD with periodic ghost cells"
RESULT = "q"
TOLERANCE = 1e-11


def inputs():
    rows, columns = 600 + 2, 800 + 2
    y, x = np.ogrid[:rows, :columns]
    p = np.ones((rows, columns))
    for cy, cx in [(300, 400), (20, 100), (590, 790)]:
        p += 4 * ((y - cy) ** 2 + (x - cx) ** 2 < 50**2)
    q = np.zeros((rows, columns, 8))
    q[..., 0], q[..., 1], q[..., 2] = 1, 0.3 * np.cos(y / 40), 0.1 * np.sin(x * np.pi / 100)
    q[..., 4], q[..., 6] = 1, 0.4
    q[..., 7] = 1.5 * p + 0.5 * (q[..., 1:7] ** 2).sum(-1)
    return {"q": q, "dt": 0.08, "steps": 36}
