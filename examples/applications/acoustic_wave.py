"""A time step of the acoustic wave equation in three dimensions, in place."""

import numpy as np
from workflow import check_and_tune, load, normal, random, read_options

BORDER = 4
WEIGHTS = {1: 8 / 5, 2: -1 / 5, 3: 8 / 315, 4: -1 / 560}

options = read_options(__doc__)
shape = (int(192 * options.size), 192, 192)
u, previous = (np.pad(normal(*shape, dtype=np.float32), BORDER) for _ in range(2))
courant2 = random.uniform(0.05, 0.15, u.shape).astype(np.float32)

laplacian = -205 / 24 * u.astype(np.float64)
for distance, weight in WEIGHTS.items():
    for axis in range(3):
        laplacian += weight * (np.roll(u, distance, axis) + np.roll(u, -distance, axis))
expected = np.pad((2 * u - previous + courant2 * laplacian)[(slice(BORDER, -BORDER),) * 3], BORDER)

check_and_tune(
    load("acoustic_wave.tw"), {"u": u, "previous": previous, "courant2": courant2}, expected, 1e-6, options
)
