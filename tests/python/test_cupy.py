"""CuPy's arrays, and other libraries' on a GPU, for which CuPy's stand in. Needs CuPy and a GPU."""

import ml_dtypes
import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_array_equal

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.skipif(not cupy.is_available(), reason="no CUDA device")


class OnlyInterface:
    def __init__(self, array):
        self.array = array
        self.dtype = array.dtype
        self.__cuda_array_interface__ = array.__cuda_array_interface__


class OnlyDLPack:
    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


@pytest.fixture(params=[lambda array: array, OnlyInterface, OnlyDLPack], ids=["cupy", "interface", "dlpack"])
def wrap(request):
    return request.param


def keep_busy():
    """Enqueues about 50 ms of work in the current stream."""
    source = 'extern "C" __global__ void spin() { for (auto t = clock64(); clock64() - t < 100000000;); }'
    cupy.RawKernel(source, "spin")((1,), (1,), ())


def test_results_are_on_the_gpu(matmul, a, b, wrap):
    given = wrap(cupy.asarray(a))
    c = matmul(a=given, b=wrap(cupy.asarray(b)))
    assert isinstance(c, cupy.ndarray) == isinstance(given, cupy.ndarray)
    for taken in (cupy.asarray(c), cupy.from_dlpack(c)):
        assert_array_equal(taken.get(), a @ b)


@pytest.mark.parametrize("view", [np.s_[:11, :11], np.s_[1::2, ::3], np.s_[::-1, ::-2]], ids=str)
@pytest.mark.parametrize("order", ["C", "F"])
def test_views_are_read_and_written(matmul, a, b, wrap, view, order):
    wholes = [cupy.full((40, 40), -1, np.float32, order=order) for _ in range(3)]
    parts = [
        whole[view][:rows, :columns]
        for whole, (rows, columns) in zip(wholes, [(7, 5), (5, 11), (7, 11)], strict=True)
    ]
    parts[0][...], parts[1][...] = cupy.asarray(a), cupy.asarray(b)
    if wrap is OnlyDLPack and min(parts[0].strides) < 0:
        pytest.skip("CuPy's own export mangles negative strides")
    wanted = wholes[2].get(order="A")
    wanted[view][:7, :11] = a @ b
    matmul(a=wrap(parts[0]), b=wrap(parts[1]), c=wrap(parts[2]))
    assert_array_equal(wholes[2].get(), wanted)


def test_arguments_with_layouts(matmul, a, b, wrap):
    variant = matmul.layout(["a", "c"], "column_major").parallel("i", "j")
    c = cupy.asarray(variant(a=wrap(cupy.asarray(a)), b=wrap(cupy.asarray(b))))
    assert c.flags.f_contiguous
    assert_array_equal(c.get(), a @ b)


def test_bf16(wrap):
    double = tw.make_kernel("{[i]: 0<=i<n}", ["arg x, y: bf16", "y[i] = 2*x[i]"])
    values = np.arange(9).astype(ml_dtypes.bfloat16)
    x, y = (cupy.asarray(array.view(np.uint16)).view(ml_dtypes.bfloat16) for array in (values, 0 * values))
    double(x=wrap(x), y=wrap(y))
    assert_array_equal(y.view(np.uint16).get().view(values.dtype), 2 * values)


def test_the_call_follows_the_work_in_the_current_stream(scale, wrap):
    x, y = cupy.zeros((2, 1000), np.float32)
    scale(x=x, y=y, alpha=2.0)
    x.fill(1)  # its first use loads code, which waits for the device
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        keep_busy()
        x.fill(3)
        scale(x=wrap(x), y=wrap(y), alpha=2.0)
        # DLPack does not tell its stream, so there the call has to wait.
        assert stream.done == (wrap is OnlyDLPack)
        assert (y.get() == 6).all()


@pytest.mark.parametrize("step", [1, 2])
def test_libraries_mix_across_streams(scale, step):
    torch = pytest.importorskip("torch")
    x, y = torch.ones(1000, device="cuda"), cupy.zeros(1000 * step, np.float32)[::step]
    scale(x=x, y=y, alpha=2.0)
    with cupy.cuda.Stream(non_blocking=True):
        keep_busy()
        y.fill(-1)
        scale(x=x, y=y, alpha=3.0)
        assert (y.get() == 3).all()


def test_mistakes_are_named(scale, wrap):
    x = cupy.ones(8, np.float32)
    with pytest.raises(tw.Error, match="`y` is written, so it may not share memory with `x`"):
        scale(x=wrap(x[::2]), y=wrap(x[4:]), alpha=1.0)
    with pytest.raises(tw.Error, match="`y` is on the CPU, but `x` is on CUDA device 0"):
        scale(x=wrap(x), y=x.get(), alpha=1.0)
    with pytest.raises(tw.Error, match="`x`"):
        scale(x=wrap(x.astype(np.complex64)), alpha=1.0)


def test_bench_takes_device_arrays(matmul, a, b):
    result = matmul.bench(a=cupy.asarray(a), b=cupy.asarray(b.T.copy()).T, rounds=1)
    assert result.target.startswith("cuda") and result.relative_error == 0 and result.seconds > 0
