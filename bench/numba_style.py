"""Times tilewright.cuda against Numba on the same source, each in a process of its own with an empty cache.

With a GPU: the first call of a small kernel, the host's time for a launch, and the tiled matrix product of
examples/numba. Without one, or with --simulator: that product in the two simulators.
"""

import argparse
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from results import Table, add_record_option, publish, versions_of

EXAMPLES = Path(__file__).parents[1] / "examples" / "numba"
LAUNCHES = 200  # between waits; few enough not to fill the GPU's queue


def load(example: str, library: str) -> dict[str, Any]:
    path = Path(os.environ["XDG_CACHE_HOME"]) / f"{example}.py"
    path.write_text(
        (EXAMPLES / path.name).read_text().replace("from tilewright import", f"from {library} import")
    )
    return runpy.run_path(str(path))


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def time_launches(library: str) -> dict[str, float]:
    names = load("increment", library)
    cuda, kernel = names["cuda"], names["increment_line"]
    array = cuda.to_device(np.zeros(256, np.float32))

    def first_call() -> None:
        kernel[1, 256](array)
        cuda.synchronize()

    def launches() -> None:
        for _ in range(LAUNCHES):
            kernel[1, 256](array)

    figures = {"first call, s": seconds(first_call)}
    batches = []
    for _ in range(100):
        batches.append(seconds(launches))
        cuda.synchronize()
    assert array.copy_to_host()[0] == 1 + 100 * LAUNCHES
    return figures | {"launch, us": 1e6 * statistics.median(batches) / LAUNCHES}


def time_product(library: str, n: int, repeats: int, is_simulated: bool) -> float:
    """The median, in milliseconds, after a launch that compiles."""
    names = load("matmul", library)
    cuda, tile = names["cuda"], names["TILE"]
    a, b = np.random.default_rng(0).integers(-9, 9, (2, n, n)).astype(np.float32)
    arrays = cuda.to_device(a), cuda.to_device(b), cuda.device_array_like(a)
    launch = names["tiled_matmul"][(n // tile, n // tile), (tile, tile)]

    def timed() -> float:
        if is_simulated:
            return 1e3 * seconds(lambda: launch(*arrays))
        start, end = cuda.event(), cuda.event()
        launch(*arrays)  # keeps the GPU busy while the host enqueues the rest
        start.record()
        launch(*arrays)
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end))

    if not is_simulated:
        timed()
    milliseconds = statistics.median(timed() for _ in range(repeats))
    assert np.array_equal(arrays[2].copy_to_host(), a @ b)
    return milliseconds


def measure(library: str, is_simulated: bool) -> dict[str, float]:
    if not hasattr(np, "row_stack"):  # which Numba's CUDA target imports
        vars(np)["row_stack"] = np.vstack
    if is_simulated:
        return {"simulated product of 64, first call, ms": time_product(library, 64, 1, True)}
    products = (1024, 2048, 4096)
    return time_launches(library) | {
        f"product of {n}, ms": time_product(library, n, 15, False) for n in products
    }


def measure_apart(library: str, is_simulated: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        settings = {"XDG_CACHE_HOME": cache, "CUDA_CACHE_DISABLE": "1"}
        if is_simulated:
            settings |= {"NUMBA_ENABLE_CUDASIM": "1", "CUDA_VISIBLE_DEVICES": ""}
        command = [
            sys.executable,
            "-W",
            "ignore",
            __file__,
            "--only",
            library,
            *["--simulator"] * is_simulated,
        ]
        figures: dict[str, float] = json.loads(subprocess.check_output(command, env=os.environ | settings))
    return figures


def rounded(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulator", action="store_true")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    add_record_option(parser)
    options = parser.parse_args()
    if options.only:
        print(json.dumps(measure(options.only, options.simulator)))
        return
    from tilewright import cuda

    is_simulated = options.simulator or cuda.is_simulated()
    ours = measure_apart("tilewright", is_simulated)
    print(
        "the simulators" if is_simulated else cuda.get_current_device().name.decode(), ours, file=sys.stderr
    )
    theirs = measure_apart("numba", is_simulated)
    rows = [
        [name, rounded(own), rounded(theirs[name]), rounded(theirs[name] / own)] for name, own in ours.items()
    ]
    versions = versions_of("numba", "numba-cuda")
    publish(
        Table("Numba's CUDA kernels", ["", "Tilewright", "Numba", "ratio"], rows, versions=versions),
        options.record,
    )


if __name__ == "__main__":
    main()
