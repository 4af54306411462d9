"""The commands on OpenCL, which in CI is PoCL, and on a mock of HIP's runtime."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

SIZES = "-D m=9 -D n=8 -D l=7"
RUN = "run matmul.tw --in a=a.npy --in b=b.npy --out c=c.npy"


@pytest.fixture
def matrices(tw):
    a = np.arange(63, dtype=np.float32).reshape(9, 7)
    b = np.arange(56, dtype=np.float32).reshape(7, 8) % 5
    tw.save(a=a, b=b)
    return a, b


def test_run_keeps_within_the_limits_of_a_small_opencl_device(tw, matrices):
    tw.environment["POCL_MAX_WORK_GROUP_SIZE"] = "16"
    assert tw.json(f"{RUN} --target opencl:0")["target"] == "opencl:0"
    np.testing.assert_array_equal(tw.load("c"), matrices[0] @ matrices[1])
    assert "work-groups of 16" in tw("devices").stdout
    tw.write("wide.sched", "split j 32; grid i j0; bind j1")
    assert "has 32 threads, and opencl takes 16" in tw.error(f"{RUN} --target opencl --schedule wide.sched")


def test_bench_checks_and_times_opencl(tw):
    text = tw(f"bench matmul.tw {SIZES} --target opencl --schedule none --rounds 1").stdout
    assert "FLOP/s" in text and "only CUDA and the CPU have a library" in text


@pytest.mark.parametrize(("target", "word"), [("opencl", "__kernel"), ("hip:gfx90a", "hipStream_t")])
def test_emit_needs_no_device(tw, target, word):
    tw.environment["OCL_ICD_VENDORS"] = str(tw.directory)
    report = tw.json(f"emit matmul.tw --target {target}")
    assert report["language"] == target.split(":")[0] and word in report["source"]
    assert "`--target cuda` gives the other" in tw(f"emit matmul.tw --target {target} -o k.cu").stderr


def test_opencl_without_a_platform_says_what_to_install(tw, matrices):
    tw.environment["OCL_ICD_VENDORS"] = str(tw.directory)
    message = tw.error(f"{RUN} --target opencl")
    assert "no OpenCL platform is installed" in message and "pocl-opencl-icd" in message
    assert "no OpenCL platform is installed" in tw("devices").stdout


def test_hip_runs_on_its_runtime_or_says_what_is_missing(tw, matrices):
    library = tw.directory / "lib" / "libamdhip64.so.7"
    library.parent.mkdir()
    mock = Path(__file__).parents[1] / "hip" / "mock_runtime.c"
    subprocess.run(["cc", "-shared", "-fPIC", mock, "-o", library], check=True)
    tw.environment["ROCM_PATH"] = str(tw.directory)
    assert tw.json(f"{RUN} --target hip --schedule none")["target"] == "hip:gfx942"
    # The mock runs no kernel, which bench has to notice.
    assert "wrong result" in tw(f"bench matmul.tw {SIZES} --target hip --schedule none", status=1).stderr
    tw.environment["MOCK_NO_DEVICE"] = "1"
    assert "the HIP runtime finds no GPU" in tw.error(f"{RUN} --target hip")
