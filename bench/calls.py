"""Times what a call from Python costs the host, and a first call with empty caches.

The kernel adds two arrays of 256 elements. On a GPU the calls only enqueue: each sample is a burst that fits
the driver's queue, and the wait after it is not timed. It needs the package, and takes PyTorch, CuPy and JAX
if they are installed.
"""

import argparse
import ctypes
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import tilewright as tw
from results import Score, Table, add_record_option, publish

LENGTH = 256
BURST = 200
OWN_ADD = "its own `add(a, b, out=c)`"
TEXT = "domain {[i]: 0<=i<n}\nc[i] = a[i] + b[i]"

# A loop in C, so that no cost of Python's is in it.
LAUNCH_LOOP = """
typedef int Launch(void*, int, int, int, int, int, int, int, void*, void**, void**);
int launch_often(Launch* launch, void* function, int count) {
  int failed = 0;
  while (count--) failed |= launch(function, 1, 1, 1, 256, 1, 1, 0, 0, 0, 0);
  return failed;
}
"""
EMPTY_KERNEL = b".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry nothing() { ret; }\n"

Burst = Callable[[], float]  # gives its seconds


def optional_module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def array_makers(target: str) -> dict[str, Callable[[Any], Any]]:
    """By library, what turns a NumPy array into one of its own on the target."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    torch, jax = optional_module("torch"), optional_module("jax")
    makers: dict[str, Callable[[Any], Any]] = {"NumPy": numpy.array} if target == "cpu" else {}
    if torch:
        makers["PyTorch"] = lambda array: torch.tensor(array, device=target)
    if target == "cuda" and (cupy := optional_module("cupy")):
        makers["CuPy"] = cupy.array
    if jax:
        makers["JAX"] = lambda array: jax.device_put(array.copy(), jax.devices(target)[0])
    return makers


def burst_of(statement: str, **names: Any) -> Burst:
    timer = timeit.Timer(statement, globals=names)
    calls = statement.count(";") + 1
    return lambda: timer.timeit(BURST // calls)


def calls_with(library: str, make: Callable[[Any], Any], target: str) -> dict[str, Burst]:
    kernel = tw.parse(TEXT)
    fast = kernel.compile(target=target, n=LENGTH)
    values = numpy.arange(LENGTH, dtype=numpy.float32)
    a, b, c = make(values), make(2 * values), make(0 * values)
    if fast(a=a, b=b, c=c).tolist() != (3 * values).tolist():
        sys.exit(f"the result is wrong with {library}'s arrays")
    calls = {
        f"{library}: compiled kernel": burst_of("f(a=a, b=b, c=c)", f=fast, a=a, b=b, c=c),
        f"{library}: plain call": burst_of("f(a=a, b=b, c=c)", f=kernel, a=a, b=b, c=c),
        f"{library}: plain calls of two lengths in turn": burst_of(
            "f(a=a, b=b, c=c); f(a=x, b=x, c=y)",
            f=kernel,
            a=a,
            b=b,
            c=c,
            x=make(values[1:]),
            y=make(values[1:]),
        ),
        f"{library}: plain call that makes `c`": burst_of("f(a=a, b=b)", f=kernel, a=a, b=b),
    }
    if library != "JAX":
        add = sys.modules[library.replace("PyTorch", "torch").lower()].add
        calls[f"{library}: {OWN_ADD}"] = burst_of("f(a, b, out=c)", f=add, a=a, b=b, c=c)
    return calls


def empty_launches(driver: ctypes.CDLL) -> Burst:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "loop.so")
        subprocess.run(
            ["cc", "-O2", "-shared", "-fPIC", "-xc", "-", "-o", path], input=LAUNCH_LOOP.encode(), check=True
        )
        loop = ctypes.CDLL(path)
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    if driver.cuModuleLoadData(ctypes.byref(module), EMPTY_KERNEL) or driver.cuModuleGetFunction(
        ctypes.byref(function), module, b"nothing"
    ):
        sys.exit("the driver does not load an empty kernel")

    def burst() -> float:
        start = time.perf_counter()
        if loop.launch_often(driver.cuLaunchKernel, function, BURST):
            sys.exit("the driver does not launch an empty kernel")
        return time.perf_counter() - start

    return burst


def time_calls(target: str, rounds: int) -> Table:
    calls: dict[str, Burst] = {}
    for library, make in array_makers(target).items():
        calls |= calls_with(library, make, target)
    if not calls:
        sys.exit("device arrays need PyTorch, CuPy or JAX")
    driver = ctypes.CDLL("libcuda.so.1") if target == "cuda" else None
    if driver:
        calls["`cuLaunchKernel` of an empty kernel, from C"] = empty_launches(driver)
    samples: dict[str, list[float]] = {label: [] for label in calls}
    for _ in range(rounds + 1):  # in turns; the first round warms up
        for label, burst in calls.items():
            samples[label].append(1e6 * burst() / BURST)
            if driver:
                driver.cuCtxSynchronize()
    rows = [
        [label, *(f"{q:.2f}" for q in statistics.quantiles(times[1:]))] for label, times in samples.items()
    ]
    medians = {label: statistics.median(times[1:]) for label, times in samples.items()}
    scores = [
        Score(label, ratio=round(medians[own] / median, 3), peer=own)
        for label, median in medians.items()
        if (own := f"{label.partition(':')[0]}: {OWN_ADD}") in medians and own != label
    ]
    header = ["call", "lower quartile", "median", "upper quartile"]
    versions: dict[str, str] = {
        name: sys.modules[name].__version__ for name in ("numpy", "cupy", "jax") if name in sys.modules
    }
    return Table("Microseconds a call", header, rows, scores, versions=versions)


def time_first_call(target: str) -> float:
    """From the text to the finished result. The arrays, and so the GPU's context, exist already."""
    library = optional_module("torch") if target == "cuda" else None
    a = library.ones(LENGTH, device="cuda") if library else numpy.ones(LENGTH, numpy.float32)
    a.tolist()
    start = time.perf_counter()
    c = tw.parse(TEXT)(a=a, b=a).tolist()
    seconds = time.perf_counter() - start
    if c != [2] * LENGTH:
        sys.exit("the result is wrong")
    return seconds


def time_first_calls(target: str, processes: int) -> Table:
    times: dict[str, list[float]] = {"empty caches": [], "the build is in the cache": []}
    for _ in range(processes):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"XDG_CACHE_HOME": cache, "CUDA_CACHE_DISABLE": "1"}
            command = [sys.executable, __file__, "--target", target, "--first-call"]
            for seconds in times.values():
                seconds.append(float(subprocess.check_output(command, env=environment)))
    rows = [[label, f"{statistics.median(each):.3f}", f"{max(each):.3f}"] for label, each in times.items()]
    return Table("Seconds for a process's first call", ["state", "median", "longest"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=51, help="bursts of each call")
    parser.add_argument("--processes", type=int, default=3, help="for the first call; 0 leaves it out")
    parser.add_argument("--first-call", action="store_true", help=argparse.SUPPRESS)
    add_record_option(parser)
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("--rounds is at least 2")
    if arguments.first_call:
        return print(time_first_call(arguments.target))
    if arguments.processes > 0:
        publish(time_first_calls(arguments.target, arguments.processes), arguments.record)
    publish(time_calls(arguments.target, arguments.rounds), arguments.record)


if __name__ == "__main__":
    main()
