"""A histogram: each block counts in shared memory, and then adds its counts to the result."""

import math

import numpy as np
from tilewright import cuda, uint32

BINS = 16


@cuda.jit(device=True)
def bin_of(x, low, high):
    return min(int(math.floor((x - low) / (high - low) * BINS)), BINS - 1)  # noqa: RUF046 (a kernel's floor is a float)


@cuda.jit
def count(samples, low, high, counts):
    own_counts = cuda.shared.array(BINS, uint32)
    if cuda.threadIdx.x < BINS:
        own_counts[cuda.threadIdx.x] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), samples.size, cuda.gridsize(1)):
        if not low <= samples[i] <= high:
            continue
        cuda.atomic.add(own_counts, bin_of(samples[i], low, high), 1)
    cuda.syncthreads()
    if cuda.threadIdx.x < BINS:
        cuda.atomic.add(counts, cuda.threadIdx.x, own_counts[cuda.threadIdx.x])


def run(n=100_000):
    samples = np.random.default_rng(0).normal(size=n)
    counts = np.zeros(BINS, np.uint32)
    count[4, 32](samples, -2.0, 2.0, counts)
    return counts, np.histogram(samples, BINS, (-2.0, 2.0))[0]


if __name__ == "__main__":
    print(*run(), sep="\n")
