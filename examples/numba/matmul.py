"""A matrix product whose blocks keep square tiles of both operands in shared memory."""

import numpy as np
from tilewright import cuda, float32

TILE = 16


@cuda.jit
def tiled_matmul(a, b, c):
    a_tile = cuda.shared.array((TILE, TILE), dtype=float32)
    b_tile = cuda.shared.array((TILE, TILE), dtype=float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y

    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        a_tile[y, x] = 0
        b_tile[y, x] = 0
        if row < a.shape[0] and start + x < a.shape[1]:
            a_tile[y, x] = a[row, start + x]
        if column < b.shape[1] and start + y < b.shape[0]:
            b_tile[y, x] = b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += a_tile[y, k] * b_tile[k, x]
        cuda.syncthreads()  # without this, the simulator reports a race

    if row < c.shape[0] and column < c.shape[1]:
        c[row, column] = total


def run(n=100):
    random = np.random.default_rng(0)
    a = random.integers(-9, 9, (n, n + 3)).astype(np.float32)
    b = random.integers(-9, 9, (n + 3, n - 5)).astype(np.float32)
    c = cuda.device_array((n, n - 5), np.float32)
    tiled_matmul[(-(-c.shape[1] // TILE), -(-c.shape[0] // TILE)), (TILE, TILE)](a, b, c)
    return c.copy_to_host(), a @ b


if __name__ == "__main__":
    print("equal to NumPy's:", np.array_equal(*run()))
