"""A sum: each thread strides over the array, each block halves its sums, and one atomic a block ends it."""

import numpy as np
from tilewright import cuda, int64

THREADS = 32


@cuda.jit
def add_up(items, total):
    sums = cuda.shared.array(THREADS, int64)
    own = cuda.threadIdx.x
    partial = 0
    for i in range(cuda.grid(1), len(items), cuda.gridsize(1)):
        partial += items[i]
    sums[own] = partial

    distance = THREADS // 2
    while distance > 0:
        cuda.syncthreads()
        if own < distance:
            sums[own] += sums[own + distance]
        distance //= 2
    if own == 0:
        cuda.atomic.add(total, 0, sums[0])


def run(n=100_000):
    items, total = np.arange(n, dtype=np.int32), np.zeros(1, np.int64)
    add_up[3, THREADS](items, total)
    return total[0], n * (n - 1) // 2


if __name__ == "__main__":
    print(*run())
