"""What the tests of tilewright.cuda share. They run on the GPU if there is one, and else in the simulator."""

import copy
import functools
import importlib.util
import os
import types
from unittest import mock

import numpy as np
import pytest
from tilewright import cuda
from tilewright.types import NumberType

pytestmark = pytest.mark.filterwarnings("ignore::tilewright.cuda.SimulatorWarning")
needs_simulator = pytest.mark.skipif(not cuda.is_simulated(), reason="a GPU reports no faults")
needs_gpu = pytest.mark.skipif(cuda.is_simulated(), reason="no CUDA device")


@functools.cache
def simulating_numba():
    if not hasattr(np, "row_stack"):  # which Numba's CUDA target imports
        np.row_stack = np.vstack
    with mock.patch.dict(os.environ, NUMBA_ENABLE_CUDASIM="1"):
        numba = pytest.importorskip("numba")
        importlib.import_module("numba.cuda")
    assert numba.config.ENABLE_CUDASIM, "Numba was imported before its simulator could be chosen"
    return numba


def under_numba(kernel, decorate):
    """The same function, with Numba's names in place of ours."""
    numba, function = simulating_numba(), kernel.py_func

    def theirs(value):
        if isinstance(value, cuda.Kernel):
            return under_numba(value, numba.njit if decorate is numba.njit else numba.cuda.jit(device=True))
        if isinstance(value, NumberType):
            return numba.from_dtype(value.dtype)
        return numba.cuda if value is cuda else value

    used = function.__globals__.keys() & function.__code__.co_names
    names = {name: theirs(function.__globals__[name]) for name in used}
    cells = tuple(types.CellType(theirs(cell.cell_contents)) for cell in function.__closure__ or ())
    return decorate(types.FunctionType(function.__code__, names, None, function.__defaults__, cells))


def launch(kernel, configuration, *arguments, compiles=True):
    """With no GPU to do so, NVRTC also compiles the kernel."""
    kernel[configuration](*arguments)
    if compiles and cuda.is_simulated():
        assert kernel.inspect_resources(*arguments)["registers"] > 0


def assert_same(found, expected, rtol=0):
    for ours, theirs in zip(found, expected, strict=True):
        if rtol:
            np.testing.assert_allclose(ours, theirs, rtol=rtol)
        elif isinstance(ours, np.ndarray | np.generic):
            np.testing.assert_array_equal(ours, theirs)


def check_against_simulator(kernel, configuration, *arguments, rtol=0):
    """Compares the arrays afterwards with what Numba's simulator leaves in them."""
    expected = copy.deepcopy(arguments)
    under_numba(kernel, simulating_numba().cuda.jit)[configuration](*expected)
    launch(kernel, configuration, *arguments)
    assert_same(arguments, expected, rtol)


def check_against_python(kernel, *arguments, rtol=0, compiles=True):
    """For a kernel of one thread, which uses nothing of `cuda`."""
    expected = copy.deepcopy(arguments)
    with mock.patch.object(cuda.Kernel, "__call__", lambda self, *a, **k: self.py_func(*a, **k)):
        kernel.py_func(*expected)
    launch(kernel, (1, 1), *arguments, compiles=compiles)
    assert_same(arguments, expected, rtol)


def check_against_compiled(kernel, *arguments, rtol=0):
    """Numba's simulator computes in NumPy's types. Its compiler for the CPU has the GPU target's."""
    expected = copy.deepcopy(arguments)
    under_numba(kernel, simulating_numba().njit)(*expected)
    launch(kernel, (1, 1), *arguments)
    assert_same(arguments, expected, rtol)
