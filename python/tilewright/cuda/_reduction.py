"""`reduce`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tilewright._native import Error
from tilewright.cuda._dispatcher import jit
from tilewright.cuda._intrinsics import blockIdx, grid, gridsize, shared, syncthreads, threadIdx
from tilewright.cuda._memory import device_array, to_device
from tilewright.cuda._streams import AnyStream

_THREADS = 256
_MOST_BLOCKS = 1024


class Reduce:
    """Reduces arrays of one dimension with an associative and commutative function of two numbers."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        combine = jit(functor, device=True)

        def reduce_blocks(items: Any, results: Any, init: Any) -> None:
            """Each block has at least one item."""
            partial = shared.array(_THREADS, items.dtype)
            own, first = threadIdx.x, grid(1)
            if first < len(items):
                partial[own] = items[first]
            for i in range(first + gridsize(1), len(items), gridsize(1)):
                partial[own] = combine(partial[own], items[i])
            distance = _THREADS // 2
            while distance > 0:
                syncthreads()
                if own < distance and first + distance < len(items):
                    partial[own] = combine(partial[own], partial[own + distance])
                distance //= 2
            if own == 0:
                results[blockIdx.x] = partial[0] if init is None else combine(partial[0], init)

        self._kernel = jit(reduce_blocks)

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: AnyStream = 0
    ) -> Any:
        """Of the first `size` items and `init`. Given `res`, on the device, it sets `res[0]` instead."""
        items = to_device(arr, stream)
        if items.ndim != 1:
            raise Error(f"reduce takes an array of one dimension, not of shape {items.shape}")
        items, first = items[:size], items.dtype.type(init)
        results = device_array(1, items.dtype, stream=stream) if res is None else res
        if blocks := min(-(-len(items) // _THREADS), _MOST_BLOCKS):
            partials = device_array(blocks, items.dtype, stream=stream)
            self._kernel[blocks, _THREADS, stream](items, partials, None)
            self._kernel[1, _THREADS, stream](partials, results, first)
        else:
            results[0] = first
        return results[0] if res is None else None
