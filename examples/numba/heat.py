"""Heat spreads along a rod. One launch takes all time steps, with a barrier for the whole grid after each."""

import numpy as np
from tilewright import cuda


@cuda.jit
def diffuse(now, later, steps, rate):
    i = cuda.grid(1)
    grid = cuda.cg.this_grid()
    for _ in range(steps):
        if i < len(now):
            left = now[i - 1] if i > 0 else 0.0
            right = now[i + 1] if i + 1 < len(now) else 0.0
            later[i] = now[i] + rate * (left - 2 * now[i] + right)
        grid.sync()
        now, later = later, now


def run(n=1001, steps=100):
    start = np.zeros(n)
    start[n // 2] = 1024
    rods = cuda.to_device(start), cuda.device_array_like(start)
    diffuse[-(-n // 32), 32](*rods, steps, 0.25)
    return (rods[steps % 2].copy_to_host(),)


if __name__ == "__main__":
    print("the hottest point is now at", run()[0].max())
