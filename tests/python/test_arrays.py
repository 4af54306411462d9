"""The kinds and layouts of array that a call takes, and those that it refuses."""

import ctypes
import weakref

import ml_dtypes
import numpy as np
import pytest
import tilewright as tw
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal


class Foreign:
    """An array of a library that Tilewright has never heard of."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Standard(Foreign):
    """One that follows the array API standard."""

    def __array_namespace__(self):
        return Standard

    @staticmethod
    def from_dlpack(other):
        return Standard(np.from_dlpack(other))


class Elsewhere(Foreign):
    """Host memory that claims another DLPack device type, for calls that must be refused before they run."""

    def __init__(self, array, device_type):
        super().__init__(array)
        self.device_type = device_type

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        # In a DLTensor, the device follows the data pointer.
        ctypes.c_int32.from_address(tensor + ctypes.sizeof(ctypes.c_void_p)).value = self.device_type
        return capsule

    def __dlpack_device__(self):
        return self.device_type, 0


def unaligned(array):
    copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def field_of_records(array):
    records = np.zeros(array.shape, [("flag", np.uint8), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "fortran": np.asfortranarray,
    "stepped": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": unaligned,
    "field": field_of_records,
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_is_read_and_written(matmul, a, b, layout):
    c = layout(np.zeros((7, 11), np.float32))
    assert matmul(a=layout(a), b=layout(b), c=c) is c
    assert_array_equal(c, a @ b)


def test_inputs_may_be_read_only_or_broadcast(matmul, a, b):
    a.flags.writeable = False
    rows = np.broadcast_to(b[0], b.shape)
    assert_array_equal(matmul(a=a, b=rows), a @ rows)


def test_unwritten_elements_keep_their_values_or_are_zero():
    kernel = tw.make_kernel("{[i]: 1<=i<n}", "y[i] = x[i]")
    assert_array_equal(kernel(x=np.ones(3)), [0, 1, 1])
    assert_array_equal(kernel(x=np.ones(3), y=np.full(6, 7.0)[::2]), [7, 1, 1])


@pytest.mark.parametrize("dtype", [*"?bhilBHILefd", ml_dtypes.bfloat16])
def test_every_type_passes(dtype):
    x = np.arange(6).astype(dtype)
    dtype = np.dtype(dtype)
    name = {"bool": "bool", "bfloat16": "bf16"}.get(dtype.name, f"{dtype.kind}{8 * dtype.itemsize}")
    copy = tw.make_kernel("{[i]: 0<=i<n}", [f"arg x, y: {name}", "y[i] = x[i]"])
    for given in (x, x[::2]):
        y = copy(x=given)
        assert (y.dtype, y.tobytes()) == (dtype, given.tobytes())


def test_any_dlpack_array_is_used_in_place(matmul, a, b):
    c = np.zeros((7, 11), np.float32)
    matmul(a=Foreign(a), b=Foreign(np.asfortranarray(b)), c=Foreign(c))
    assert_array_equal(c, a @ b)


def test_an_array_that_only_gives_copies_is_written_by_assignment_or_refused(scale):
    class Readable:
        def __init__(self):
            self.values, self.dtype = np.ones(2), np.dtype(float)

        def __array__(self, dtype=None, copy=None):
            return self.values.copy()

    class Writable(Readable):
        def __setitem__(self, key, values):
            self.values[key] = values

    assert_array_equal(scale(x=Readable(), y=Writable(), alpha=3.0).values, [3, 3])
    with pytest.raises(tw.Error, match="`y` is read-only"):
        scale(x=Readable(), y=Readable(), alpha=3.0)


def test_results_are_of_the_first_arrays_kind(matmul, a, b):
    assert_array_equal(matmul(a=Standard(a), b=b).array, a @ b)
    assert_array_equal(matmul(a=Foreign(a), b=b), a @ b, strict=True)


def test_a_wrong_device_is_named(matmul, a, b):
    cuda, metal = 2, 8
    with pytest.raises(tw.Error, match="`b` is on CUDA device 0, but `a` is on the CPU"):
        matmul(a=a, b=Elsewhere(b, cuda))
    with pytest.raises(tw.Error, match=r"`a` is on CUDA device 0, but .* compiled for the target cpu"):
        matmul.compile(target="cpu")(a=Elsewhere(a, cuda), b=Elsewhere(b, cuda))
    with pytest.raises(tw.Error, match="`b` is on neither the CPU nor a CUDA device"):
        matmul(a=a, b=Elsewhere(b, metal))


def test_interleaved_views_do_not_overlap(scale):
    table = np.arange(6.0).reshape(3, 2)
    scale(x=table[:, 0], y=table[:, 1], alpha=-1.0)
    assert_array_equal(table, [[0, 0], [2, -2], [4, -4]])


@pytest.mark.parametrize(
    ("x", "y"),
    [(np.s_[:4], np.s_[:4]), (np.s_[:4], np.s_[3:7]), (np.s_[::2], np.s_[4:]), (np.s_[:4], np.s_[3::-1])],
)
def test_overlapping_arguments_are_refused(scale, x, y):
    memory = np.ones(8)
    scale(x=memory[:4], y=memory[4:], alpha=1.0)
    with pytest.raises(tw.Error, match="`y` is written, so it may not share memory with `x`"):
        scale(x=memory[x], y=memory[y], alpha=1.0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"x": None}, "the input `x` is not given"),
        ({"x": [1.0, 2.0]}, "`x` must be an array, not list"),
        ({"x": np.ones((2, 2))}, "`x` has shape .2, 2., of rank 2"),
        ({"x": np.ones(2, complex)}, "`x` has type complex128"),
        ({"x": np.array(["one", "two"])}, "`x` has type <U3"),
        ({"x": np.ma.array([1.0, 2.0], mask=[0, 1])}, "`x` cannot be used as an array: it has a mask"),
        ({"y": np.ones(3)}, "`y` has shape .3."),
        (
            {"y": np.ones(2, np.float32)},
            "`y` has type f32, but the kernel needs f64 .in this call `x` is f64",
        ),
        ({"y": np.frombuffer(bytes(16))}, "`y` is read-only"),
        ({"y": np.frombuffer(bytes(16), ">f8")}, "`y` is read-only"),
        ({"y": as_strided(np.ones(1), (2,), (0,))}, "`y` is written, so its elements may not share memory"),
        ({"alpha": "2"}, "`alpha` must be a real number, not str"),
        ({"alpha": 2j}, "`alpha` must be a real number, not complex"),
        ({"alpha": np.ones(2)}, "`alpha` is a single number"),
        ({"alpah": 1.0}, "Did you mean `alpha`"),
        ({"n": 1.5}, "n = 1.5 must be a whole number"),
        ({"n": 10**30}, "out of range"),
    ],
)
def test_a_wrong_argument_is_named(scale, change, reason):
    with pytest.raises(tw.Error, match=reason):
        scale(**{"x": np.ones(2), "alpha": 1.0} | change)


@pytest.mark.parametrize("view", [np.s_[::2, 1::3], np.s_[::-1, ::-1]], ids=str)
def test_views_of_an_unknown_library_are_read_and_written(matmul, a, b, view):
    whole, wanted = np.full((2, 40, 40), -1, np.float32)
    wanted[view][:7, :11] = a[::-1] @ b
    matmul(a=Foreign(a[::-1]), b=memoryview(unaligned(b)), c=Foreign(whole[view][:7, :11]))
    assert_array_equal(whole, wanted)


def test_an_unknown_library_gets_results_with_the_arguments_layout(matmul, a, b):
    c = matmul.layout(["a", "c"], "column_major")(a=Foreign(a), b=b)
    assert c.flags.f_contiguous
    assert_array_equal(c, a @ b)


def test_a_result_that_numpy_cannot_hold_is_an_array_too():
    narrow = tw.make_kernel("{[i]: 0<=i<n}", ["arg y: bf16", "y[i] = x[i]"]).compile(target="interp")
    y = narrow(x=Foreign(np.float32([1, 2])))
    assert (y.shape, y.dtype) == ((2,), "bfloat16")
    for given in (y, Foreign(y)):
        assert_array_equal(narrow(x=given, y=np.zeros(2, ml_dtypes.bfloat16)), [1, 2])


def test_a_call_like_the_last_is_checked_as_thoroughly(scale):
    x, y = np.arange(4.0), np.zeros(4)

    def after_a_plain_call(**changes):
        for _ in range(2):
            assert_array_equal(scale(x=x, y=y, alpha=2.0, n=4), 2 * x)
        return scale(**{"x": x, "y": y, "alpha": 2.0, "n": 4} | changes)

    for other in (x + 1, x[::-1], unaligned(x), x.astype(">f8"), np.broadcast_to(x, 4), Foreign(x + 2)):
        assert_array_equal(after_a_plain_call(x=other), 2 * getattr(other, "array", other))
    for alpha in (0.5, 3, True, np.float32(5)):
        assert_array_equal(after_a_plain_call(alpha=alpha), alpha * x)
    other = np.zeros(4)
    assert after_a_plain_call(y=other) is other and after_a_plain_call(y=None) is not y
    assert_array_equal(other, 2 * x)
    for changes, reason in [
        ({"y": x}, "may not share memory"),
        ({"y": np.frombuffer(bytes(32))}, "`y` is read-only"),
        ({"y": np.zeros(4, np.int64)}, "`y` has type i64"),
        ({"y": y[:3]}, "`y` has shape"),
        ({"x": x[:, None]}, "of rank 2"),
        ({"n": 5}, "n = 5"),
        ({"n": 10**400}, "`n` is out of range"),
    ]:
        with pytest.raises(tw.Error, match=reason):
            after_a_plain_call(**changes)
    assert scale(y=x, x=y, alpha=0.0, n=4) is x and not x.any()


def test_a_call_keeps_no_array(scale):
    x, y = np.ones((2, 4))
    references = [weakref.ref(x), weakref.ref(y)]
    scale(x=Foreign(x), y=y[::-1], alpha=1.0)
    with pytest.raises(tw.Error):
        scale(x=x, y=y, alpha="1")
    del x, y
    assert [reference() for reference in references] == [None, None]
