"""Calls on arrays that have only __cuda_array_interface__, against the mock driver, which runs no kernel.

A process keeps the driver that it first found, so this file runs its own tests in another.
"""

import ctypes
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tilewright as tw

MOCK = os.environ.get("TILEWRIGHT_TEST_MOCK_DRIVER")
STREAM, OTHER_STREAM = 0x1000, 0x2000


def test_with_the_mock_driver(tmp_path):
    packages = importlib.util.find_spec("nvidia")
    roots = [Path(folder) / "cu13" for folder in (packages.submodule_search_locations if packages else [])]
    include = next((root / "include" for root in roots if (root / "include/cuda.h").exists()), None)
    if include is None:
        pytest.skip("no cuda.h")
    source, library = Path(__file__).parents[1] / "cuda_driver/mock_driver.c", tmp_path / "libcuda.so.1"
    flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-isystem", include]
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"{__file__}::TestCalls"]
    subprocess.run(command, env=os.environ | {"TILEWRIGHT_TEST_MOCK_DRIVER": str(library)}, check=True)


class OnDevice:
    """The mock's device memory is the host's."""

    def __init__(self, array, **changes):
        self.array = array
        self.__cuda_array_interface__ = array.__array_interface__ | changes


class TestCalls:
    __test__ = MOCK is not None

    @pytest.fixture
    def events_of(self, scale):
        """What the driver is asked to do by a repeated call."""
        driver = ctypes.CDLL(MOCK)
        ctypes.c_int.in_dll(driver, "mock_capability").value = 90
        ctypes.c_int.in_dll(driver, "mock_version").value = 13000
        log = (ctypes.c_char * 4096).in_dll(driver, "mock_log")

        def call(**arrays):
            for _ in range(2):
                log.value = b""
                scale(**arrays, alpha=2.0)
            events = [event.split()[0] for event in log.value.decode().split("; ") if event]
            return [name if name in ("wait", "allocate", "free") else name.split("_")[0] for name in events]

        return call

    @pytest.mark.parametrize(
        ("x_stream", "y_stream", "events"),
        [
            (STREAM, STREAM, ["kernel"]),
            (None, None, ["kernel", "wait"]),
            (STREAM, None, ["kernel", "wait"]),
            (STREAM, OTHER_STREAM, ["wait", "kernel", "wait"]),
            (None, STREAM, ["wait", "kernel", "wait"]),
        ],
    )
    def test_it_waits_unless_all_arrays_name_one_stream(self, events_of, x_stream, y_stream, events):
        x, y = np.ones((2, 8), np.float32)
        assert events_of(x=OnDevice(x, stream=x_stream), y=OnDevice(y, stream=y_stream)) == events

    def test_a_view_is_copied_in_and_back_on_the_device(self, events_of):
        x, y = np.ones(4, np.float32), np.ones(8, np.float32)[::-2]
        events = events_of(x=OnDevice(x, stream=STREAM), y=OnDevice(y, stream=STREAM))
        assert [name for name in events if name != "wait"] == [
            "allocate",
            "strided",
            "kernel",
            "strided",
            "free",
        ]
        assert events[-2] == "wait"

    def test_a_result_has_both_protocols(self, events_of, scale):
        y = scale(x=OnDevice(np.ones(3, np.float32)), alpha=2.0)
        interface = y.__cuda_array_interface__
        assert (interface["shape"], interface["typestr"], y.__dlpack_device__()) == ((3,), "<f4", (2, 0))
        assert scale(x=OnDevice(np.ones(0, np.float32), data=(0, False)), alpha=2.0).shape == (0,)

    @pytest.mark.parametrize(
        ("changes", "reason"),
        [
            ({"data": (4096, True)}, "is read-only"),
            ({"data": (0, False)}, "has a shape but no memory"),
            ({"mask": "any"}, "has a mask"),
            ({"typestr": ">f4"}, "has type >f4"),
            ({"strides": (4, 4)}, "claims the shape"),
            ({"strides": (0,)}, "elements may not share memory"),
            ({"shape": (1,) * 33}, "has 33 axes"),
        ],
    )
    def test_a_wrong_array_is_named(self, events_of, changes, reason):
        x, y = np.ones((2, 8), np.float32)
        with pytest.raises(tw.Error, match=f"^`y` .*{reason}"):
            events_of(x=OnDevice(x), y=OnDevice(y, **changes))
