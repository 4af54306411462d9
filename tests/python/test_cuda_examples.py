"""The programs in examples/numba give the same under Numba's simulator, with only the import changed."""

import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cuda_peers import assert_same, needs_simulator, pytestmark, simulating_numba  # noqa: F401
from tilewright import cuda

EXAMPLES = Path(__file__).parents[2] / "examples" / "numba"
SMALL = {
    "increment": (37,),
    "matmul": (15,),
    "reduction": (500,),
    "histogram": (300,),
    "heat": (21, 5),
    "mandelbrot": (8,),
}


def test_every_example_is_compared():
    assert {path.stem for path in EXAMPLES.glob("*.py")} == set(SMALL)


@pytest.mark.parametrize("name", SMALL)
def test_results_are_those_of_numbas_simulator(name, tmp_path):
    simulating_numba()
    ours, theirs = EXAMPLES / f"{name}.py", tmp_path / f"{name}.py"
    theirs.write_text(ours.read_text().replace("from tilewright import", "from numba import"))
    assert_same(*(runpy.run_path(str(path))["run"](*SMALL[name]) for path in (ours, theirs)))


@pytest.mark.parametrize("name", ["matmul", "reduction", "histogram"])
def test_full_sizes_agree_with_numpy(name):
    np.testing.assert_array_equal(*runpy.run_path(str(EXAMPLES / f"{name}.py"))["run"]())


def test_a_barrier_holds_many_blocks():
    rod = np.zeros(1001)
    rod[500] = 1024
    for _ in range(100):
        rod = np.convolve(rod, [0.25, 0.5, 0.25], "same")
    np.testing.assert_allclose(runpy.run_path(str(EXAMPLES / "heat.py"))["run"]()[0], rod, rtol=1e-12)


def test_the_tiled_product_compiles_to_registers():
    kernel = runpy.run_path(str(EXAMPLES / "matmul.py"))["tiled_matmul"]
    matrices = [np.zeros((2, 2), np.float32)] * 3
    assert kernel.inspect_resources(*matrices)["local_bytes"] == 0
    source = kernel.inspect_cuda(*matrices)
    assert "// 26: total += a_tile[y, k] * b_tile[k, x]" in source
    assert "b_tile = (float (*)[16])(shared + 1024);" in source


@needs_simulator
def test_the_simulator_is_announced_once_and_numba_is_not_needed():
    script = f"""
import runpy, sys, warnings
from tilewright import cuda
warnings.simplefilter("always")
runpy.run_path({str(EXAMPLES / "increment.py")!r})["run"](5)
@cuda.jit
def greet(n):
    print("thread", cuda.threadIdx.x, "of", (n, 0.5), n > 1, "100%")
greet[1, 2](2)
assert "numba" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stderr.count("so kernels run in Tilewright's simulator") == 1
    assert done.stdout == "".join(f"thread {i} of (2, 0.500000) True 100%\n" for i in range(2))
    assert cuda.is_available()
