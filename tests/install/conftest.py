import os
import sysconfig
from pathlib import Path

import pytest
from commands import ROOT, require, run


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def toolkit():
    """NVIDIA's wheels, or else a CUDA toolkit."""
    roots = [
        Path(sysconfig.get_path("purelib"), "nvidia/cu13"),
        Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")),
    ]
    found = [root for root in roots if (root / "bin/nvcc").exists()]
    require(found, "nvcc")
    return found[0]


@pytest.fixture(scope="session")
def mock_driver(toolkit, tmp_path_factory):
    """A folder with a libcuda that has an H100, and runs nothing."""
    folder = tmp_path_factory.mktemp("driver")
    (folder / "settings.c").write_text("int mock_capability = 90, mock_version = 13000;\n")
    sources = [ROOT / "tests/cuda_driver/mock_driver.c", folder / "settings.c"]
    run(
        "cc",
        "-shared",
        "-fPIC",
        "-fcommon",
        "-isystem",
        toolkit / "include",
        *sources,
        "-o",
        folder / "libcuda.so.1",
    )
    return folder
