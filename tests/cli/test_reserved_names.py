"""A user's name works even if the target's language, its headers or our own helpers have it too."""

import os
import re
import shutil
import subprocess
import sysconfig

import numpy as np
import pytest

OUR_WORDS = {"and", "or", "not", "if", "elif", "else", "for", "inf", "True", "False"}
NVCC = f"{sysconfig.get_path('purelib')}/nvidia/cu13/bin/nvcc"
COMPILERS = {
    "cpu:portable": "cc -x c -fopenmp -fsyntax-only",
    "cpu:neon": "aarch64-linux-gnu-gcc -x c -fopenmp -fsyntax-only",
    "cpu:rvv": "clang-19 -x c --target=riscv64-linux-gnu -march=rv64gcv -fsyntax-only",
    "opencl": "clang-19 -x cl -cl-std=CL1.2 -fsyntax-only",
    "hip:gfx942": "clang-19 -x hip --cuda-device-only -nogpuinc -nogpulib --offload-arch=gfx942 -S",
    "cuda:sm_90a": f"{NVCC} -x cu -gencode arch=compute_90a,code=compute_90a -c",
}
LAYER = """
domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}
arg a, b, c: bf16
c[i,j] = tanh(sum(k, a[i,k]*b[k,j])) + """


@pytest.mark.parametrize("target", ["cpu", "opencl", "sim:sm_80", "sim:gfx942", "interp"])
def test_in_every_role(tw, target):
    tw.write(
        "main.tw",
        """
        domain {[for_,do,while]: 0<=for_<long and 0<=do<blockDim and 0<=while<global}
        <> register[for_,do] = sum(while, int[for_,while] * float[while,do])
        kernel[for_,do] = threadIdx*register[for_,do] + int_[do] {id=return}
        """,
    )
    a, b, c = np.arange(35.0).reshape(5, 7), np.arange(21.0).reshape(7, 3), np.arange(3.0)
    tw.save(a=a, b=b, c=c)
    arrays = "--in int=a.npy --in float=b.npy --in int_=c.npy --out kernel=y.npy"
    tw(f"run main.tw --target {target} -D threadIdx=2 {arrays}")
    np.testing.assert_array_equal(tw.load("y"), 2 * a @ b + c)


@pytest.mark.parametrize("target", COMPILERS)
def test_every_word_of_the_generated_code_can_be_a_name(tw, target):
    compiler = COMPILERS[target].split()
    if not shutil.which(compiler[0]) and "CI" not in os.environ:
        pytest.skip(f"{compiler[0]} is missing")

    def source_with(scalars):
        tw.write("k.tw", LAYER + " + ".join(sorted(scalars)))
        return tw(f"emit k.tw --target {target}").stdout

    code = re.sub(r'//.*|"[^"\n]*"', "", source_with({"bias"}))
    words = set(re.findall(r"\b[A-Za-z_]\w*", code)) - set(re.findall(r"\w+", LAYER)) - OUR_WORDS
    assert "const" in words
    tw.write(
        "source", source_with(words | {"E2BIG", "EOF", "cles_khr_int64", "errno", "linux", "sched_priority"})
    )
    result = subprocess.run([*compiler, "source"], cwd=tw.directory, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
