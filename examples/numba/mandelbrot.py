"""The Mandelbrot set, with complex numbers and a device function that returns from its loop."""

import numpy as np
from tilewright import cuda


@cuda.jit(device=True)
def escape_time(c, limit):
    z = 0j
    for step in range(limit):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag >= 4:
            return step
    return limit


@cuda.jit
def draw(image, limit):
    height, width = image.shape
    first_x, first_y = cuda.grid(2)
    step_x, step_y = cuda.gridsize(2)
    for y in range(first_y, height, step_y):
        for x in range(first_x, width, step_x):
            image[y, x] = escape_time(complex(3 * x / width - 2, 2 * y / height - 1), limit)


def run(n=24):
    image = np.zeros((n, 3 * n), np.uint8)
    draw[(2, 2), (4, 2)](image, 9)
    return (image,)


if __name__ == "__main__":
    print("\n".join("".join(" .:-=+*#%@"[level] for level in row) for row in run()[0]))
