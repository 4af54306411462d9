"""The kernels of memory.py in parallel Numba: fused, with fast mathematics, and into a given array."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from harness import Tensor, Work
from numba import njit, prange

Array = Any
TILE = 32
ZERO, HALF, ONE, TWO, SIX = (np.float32(value) for value in (0, 0.5, 1, 2, 6))


def axpy_chain(a: Array, b: Array, y: Array) -> None:
    for i in prange(y.size):
        y[i] = max(TWO * a[i] + b[i], ZERO) * a[i]


def gelu_chain(x: Array, bias: Array, residual: Array, y: Array) -> None:
    for i in prange(y.shape[0]):
        for j in range(y.shape[1]):
            biased = x[i, j] + bias[j]
            inner = np.float32(0.7978845608) * (biased + np.float32(0.044715) * biased * biased * biased)
            y[i, j] = HALF * biased * (ONE + math.tanh(inner)) + residual[i, j]


def transpose(x: Array, y: Array) -> None:
    m, n = x.shape
    for tile in prange((n + TILE - 1) // TILE):
        for first in range(0, m, TILE):
            for j in range(tile * TILE, min(tile * TILE + TILE, n)):
                for i in range(first, min(first + TILE, m)):
                    y[j, i] = x[i, j]


def softmax(x: Array, y: Array) -> None:
    for i in prange(x.shape[0]):
        top, total = x[i, 0], ZERO
        for j in range(x.shape[1]):
            top = max(top, x[i, j])
        for j in range(x.shape[1]):
            y[i, j] = math.exp(x[i, j] - top)
            total += y[i, j]
        for j in range(x.shape[1]):
            y[i, j] /= total


def layer_norm(x: Array, gain: Array, shift: Array, y: Array) -> None:
    n = x.shape[1]
    for i in prange(x.shape[0]):
        total = squares = ZERO
        for j in range(n):
            total += x[i, j]
        mean = total / np.float32(n)
        for j in range(n):
            squares += (x[i, j] - mean) * (x[i, j] - mean)
        scale = ONE / np.sqrt(squares / np.float32(n) + np.float32(1e-5))
        for j in range(n):
            y[i, j] = gain[j] * (x[i, j] - mean) * scale + shift[j]


def stencil_7(u: Array, y: Array) -> None:
    for i in prange(y.shape[0]):
        for j in range(y.shape[1]):
            for k in range(y.shape[2]):
                across = (
                    u[i, j + 1, k + 1] + u[i + 2, j + 1, k + 1] + u[i + 1, j, k + 1] + u[i + 1, j + 2, k + 1]
                )
                y[i, j, k] = (
                    across + u[i + 1, j + 1, k] + u[i + 1, j + 1, k + 2] - SIX * u[i + 1, j + 1, k + 1]
                )


def row_sums(x: Array, y: Array) -> None:
    for i in prange(x.shape[0]):
        total = ZERO
        for j in range(x.shape[1]):
            total += x[i, j]
        y[i] = total


def column_sums(x: Array, y: Array) -> None:
    total = np.zeros_like(y)
    for i in prange(x.shape[0]):
        total += x[i]
    y[:] = total


KERNELS = {
    kernel.__name__: njit(parallel=True, fastmath=True, error_model="numpy")(kernel)
    for kernel in (axpy_chain, gelu_chain, transpose, softmax, layer_norm, stencil_7, row_sums, column_sums)
}


def bind(kernel: str, inputs: Mapping[str, Tensor], y: Tensor) -> Work:
    arrays = [tensor.numpy() for tensor in (*inputs.values(), y)]

    def call() -> Tensor:
        KERNELS[kernel](*arrays)
        return y

    return call
