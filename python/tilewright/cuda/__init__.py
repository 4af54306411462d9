"""Stands in for `numba.cuda`. Kernels run on the GPU, or with none in a simulator that finds their faults.

>>> import numpy as np
>>> from tilewright import cuda
>>> @cuda.jit
... def double(a):
...     i = cuda.grid(1)
...     if i < a.size:
...         a[i] *= 2
>>> a = np.arange(3.0)
>>> double[1, 32](a)
>>> a
array([0., 2., 4.])
"""

from types import SimpleNamespace

from tilewright.cuda import random
from tilewright.cuda._arguments import In, InOut, Out
from tilewright.cuda._device_array import DeviceNDArray, from_cuda_array_interface
from tilewright.cuda._devices import (
    close,
    current_context,
    detect,
    get_current_device,
    gpus,
    is_available,
    is_simulated,
    list_devices,
    select_device,
    synchronize,
)
from tilewright.cuda._dispatcher import Kernel, jit
from tilewright.cuda._errors import CompileError, SimulatorWarning
from tilewright.cuda._intrinsics import (
    activemask,
    all_sync,
    any_sync,
    atomic,
    ballot_sync,
    blockDim,
    blockIdx,
    brev,
    cbrt,
    cg,
    clz,
    const,
    eq_sync,
    ffs,
    fma,
    grid,
    gridDim,
    gridsize,
    laneid,
    lanemask_lt,
    local,
    match_all_sync,
    match_any_sync,
    popc,
    selp,
    shared,
    shfl_down_sync,
    shfl_sync,
    shfl_up_sync,
    shfl_xor_sync,
    syncthreads,
    syncthreads_and,
    syncthreads_count,
    syncthreads_or,
    syncwarp,
    threadfence,
    threadfence_block,
    threadfence_system,
    threadIdx,
    warpsize,
)
from tilewright.cuda._memory import (
    as_cuda_array,
    device_array,
    device_array_like,
    is_cuda_array,
    managed_array,
    mapped_array,
    mapped_array_like,
    pinned,
    pinned_array,
    pinned_array_like,
    to_device,
)
from tilewright.cuda._reduction import Reduce
from tilewright.cuda._streams import (
    Event,
    Stream,
    default_stream,
    defer_cleanup,
    event,
    event_elapsed_time,
    external_stream,
    legacy_default_stream,
    per_thread_default_stream,
    stream,
)

__all__ = [
    "CompileError",
    "DeviceNDArray",
    "Event",
    "In",
    "InOut",
    "Kernel",
    "Out",
    "Reduce",
    "SimulatorWarning",
    "Stream",
    "activemask",
    "all_sync",
    "any_sync",
    "as_cuda_array",
    "atomic",
    "ballot_sync",
    "blockDim",
    "blockIdx",
    "brev",
    "cbrt",
    "cg",
    "close",
    "clz",
    "const",
    "cudadrv",
    "current_context",
    "default_stream",
    "defer_cleanup",
    "detect",
    "device_array",
    "device_array_like",
    "devicearray",
    "eq_sync",
    "event",
    "event_elapsed_time",
    "external_stream",
    "ffs",
    "fma",
    "from_cuda_array_interface",
    "get_current_device",
    "gpus",
    "grid",
    "gridDim",
    "gridsize",
    "is_available",
    "is_cuda_array",
    "is_simulated",
    "jit",
    "laneid",
    "lanemask_lt",
    "legacy_default_stream",
    "list_devices",
    "local",
    "managed_array",
    "mapped_array",
    "mapped_array_like",
    "match_all_sync",
    "match_any_sync",
    "per_thread_default_stream",
    "pinned",
    "pinned_array",
    "pinned_array_like",
    "popc",
    "random",
    "reduce",
    "select_device",
    "selp",
    "shared",
    "shfl_down_sync",
    "shfl_sync",
    "shfl_up_sync",
    "shfl_xor_sync",
    "stream",
    "synchronize",
    "syncthreads",
    "syncthreads_and",
    "syncthreads_count",
    "syncthreads_or",
    "syncwarp",
    "threadIdx",
    "threadfence",
    "threadfence_block",
    "threadfence_system",
    "to_device",
    "warpsize",
]

reduce = Reduce
# Where Numba keeps the class.
devicearray = SimpleNamespace(DeviceNDArray=DeviceNDArray)
cudadrv = SimpleNamespace(devicearray=devicearray)
