"""One thread for each element, in one dimension and in two."""

import math

import numpy as np
from tilewright import cuda


@cuda.jit
def increment_line(a):
    i = cuda.grid(1)
    if i < a.size:
        a[i] += 1


@cuda.jit
def increment_plane(a):
    x, y = cuda.grid(2)
    if x < a.shape[0] and y < a.shape[1]:
        a[x, y] += 1


def run(n=1000):
    line = np.arange(n, dtype=np.float32)
    increment_line[math.ceil(n / 32), 32](line)  # NumPy's arrays go to the device and come back

    plane = cuda.to_device(np.arange(n * 5).reshape(n, 5))  # this one stays there
    for _ in range(2):
        increment_plane[(math.ceil(n / 8), 2), (8, 4)](plane)
    return line, plane.copy_to_host()


if __name__ == "__main__":
    print(*(array.sum() for array in run()))
