"""What a launch asks of CUDA's driver, seen by a mock of it in another process."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

PROGRAM = """
import ctypes, struct, sys
import numpy as np
from tilewright import cuda, float32

driver = ctypes.CDLL("libcuda.so.1")
log = (ctypes.c_char * 4096).in_dll(driver, "mock_log")

def logged(parameters, action):
    ctypes.c_int.in_dll(driver, "mock_parameters").value, log.value = parameters, b""
    action()
    return log.value.decode()

@cuda.jit
def scale(a, factor):
    fixed, dynamic = cuda.shared.array(3, float32), cuda.shared.array(0, float32)
    a[0, 0] *= factor * fixed[0] * dynamic[0]

@cuda.jit
def copy(source, target):
    target[0] = source[0]
    cuda.cg.this_grid().sync()

assert not cuda.is_simulated()
whole, stream = cuda.device_array((4, 6), np.float32), cuda.external_stream(64)
a, half = whole[1:, ::-2], struct.unpack("q", struct.pack("d", 0.5))[0]
launch = lambda: scale[(2, 3, 4), (5, 6), stream, 40](a, 0.5)
expected = f"scale_kernel<2,3,4|5,6,1|168|64> {whole.device_ctypes_pointer.value + 44} {half} 3 3 10 6 -2"
assert (first := logged(7, launch)) == "load cubin; " + expected, first

calls = []
sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
second = logged(7, launch)
sys.setprofile(None)
assert (second, calls) == (expected, ["logged", "<lambda>"]), (second, calls)

with cuda.gpus[1]:
    assert logged(0, launch).startswith("load cubin; scale_kernel")

steps = logged(0, lambda: copy[1, 1](np.ones(1), np.ones(2))).replace("wait; ", "")
assert steps.startswith("allocate 8; copy 8; allocate 16; copy 16; load cubin; together copy_kernel"), steps
assert steps.partition(">")[2].count("copy") == 1 and steps.count("free") == 2 and ">copy 16" in steps, steps

ctypes.c_int.in_dll(driver, "mock_most_threads").value = 256
loads = [logged(0, lambda: scale[1, n](whole, 2)).count("load") for n in (256, 512, 512, 256)]
assert loads == [1, 1, 0, 0], loads

[overload] = copy.overloads.values()
assert overload.max_cooperative_grid_blocks((8, 8), 99 << 10) == 2 * cuda.gpus[0].MULTIPROCESSOR_COUNT
"""


def test_launches(tmp_path):
    include = Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13" / "include"
    if not (include / "cuda.h").exists():
        pytest.skip("no cuda.h")
    source = Path(__file__).with_name("mock_cuda_launches.c")
    options = ["-shared", "-fPIC", "-w", f"-I{include}", "-Wl,-soname,libcuda.so.1"]
    subprocess.run(["cc", *options, source, "-o", tmp_path / "libcuda.so.1"], check=True)
    subprocess.run(
        [sys.executable, "-c", PROGRAM], env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}, check=True
    )
