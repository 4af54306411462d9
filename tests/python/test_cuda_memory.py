"""Arrays on the device, copies, streams and events."""

import resource

import numpy as np
import pytest
import tilewright as tw
from cuda_peers import needs_gpu, needs_simulator, pytestmark  # noqa: F401
from tilewright import cuda

RECORD = np.dtype([("flag", np.uint8), ("position", np.float64, 3), ("name", "S5")])


@cuda.jit
def add(source, target):
    i = cuda.grid(1)
    if i < len(target):
        target[i] += source[i]


def cube():
    return np.arange(60, dtype=np.int16).reshape(3, 4, 5)


@pytest.mark.parametrize(
    "array",
    [
        cube(),
        np.asfortranarray(cube()),
        cube()[::-1, 1::2],
        np.broadcast_to(np.arange(3), (2, 3)),
        np.array(2.5),
        np.zeros((0, 3)),
        np.array([(1, (2, 3, 4), b"five")] * 2, RECORD),
        np.array(["2020-02-29"], "datetime64[D]"),
        np.arange(3, dtype=">i4"),
    ],
    ids=lambda array: f"{array.dtype.kind}{array.shape}{array.strides}",
)
def test_a_round_trip_keeps_an_array(array):
    on_device = cuda.to_device(array)
    assert (on_device.shape, on_device.dtype, on_device.size, on_device.nbytes) == (
        array.shape,
        array.dtype,
        array.size,
        array.nbytes,
    )
    back = on_device.copy_to_host()
    np.testing.assert_array_equal(back, array, strict=True)
    assert back.flags.fnc == array.flags.fnc
    for order in "CF":
        target = np.zeros_like(array, order=order)
        assert on_device.copy_to_host(target) is target
        np.testing.assert_array_equal(target, array)


def test_to_device_may_only_allocate_or_only_copy():
    target = cuda.to_device(np.ones((2, 3), order="F"), copy=False)
    assert target.strides == (8, 16)
    assert cuda.to_device(np.eye(2, 3), to=target) is target
    assert cuda.to_device(np.ones((2, 3)), copy=False, to=target) is target
    np.testing.assert_array_equal(target, np.eye(2, 3))
    assert cuda.to_device(target) is target
    assert list(cuda.to_device([1, 2])) == [1, 2]


def test_device_arrays_take_an_order_or_strides():
    assert cuda.device_array((2, 3)).dtype == np.float64
    assert cuda.device_array((2, 3), np.float32, order="F").strides == (4, 8)
    assert cuda.device_array_like(cube().T).strides == cube().T.strides
    assert cuda.device_array_like(cube().T[::2]).is_f_contiguous()
    padded = cuda.device_array((2, 3), np.int32, strides=(32, 4))
    padded.copy_to_device(np.arange(6, dtype=np.int32).reshape(2, 3))
    assert (padded.strides, padded.alloc_size, padded.copy_to_host().tolist()) == (
        (32, 4),
        44,
        [[0, 1, 2], [3, 4, 5]],
    )


@pytest.mark.parametrize(
    "index", [1, (-1, 2, 3), np.s_[:, 1:3], np.s_[..., ::-2], np.s_[2:0:-1, 0], np.s_[5:]], ids=str
)
def test_subscripts_read_and_write_as_numpys_do(index):
    expected, on_device = cube(), cuda.to_device(cube())
    np.testing.assert_array_equal(on_device[index], expected[index])
    for value in (-expected[index], 7):
        on_device[index] = expected[index] = value
        np.testing.assert_array_equal(on_device, expected)


def test_copies_within_the_device():
    expected, on_device = cube(), cuda.to_device(cube())
    for array in (expected, on_device):
        array[1:] = array[:-1]
        array[0] = array[2, ::-1]
        array[1] = array[0, 3]
    np.testing.assert_array_equal(on_device, expected)
    other = cuda.device_array((3, 4, 5), np.int16, order="F")
    other.copy_to_device(on_device)
    np.testing.assert_array_equal(other, expected)


def test_views_share_memory():
    on_device = cuda.to_device(cube())
    for view in (
        lambda a: a.T,
        lambda a: a.reshape(-1, 6),
        lambda a: a.ravel(),
        lambda a: a.T.ravel("A"),
        lambda a: a.view(np.uint8),
        lambda a: a[:1].squeeze(),
    ):
        np.testing.assert_array_equal(view(on_device), view(cube()), strict=True)
    on_device.reshape(60)[59] = -1
    assert on_device[2, 3, 4] == -1
    assert [len(part) for part in on_device.ravel().split(25)] == [25, 25, 10]
    records = cuda.to_device(np.zeros(2, RECORD))
    records["position"][1] = 1, 2, 3
    assert list(records[1]["position"]) == [1, 2, 3]


def test_a_record_stays_on_the_device():
    records = cuda.to_device(np.zeros(2, RECORD))
    records[1]["flag"] = 7
    records[1]["position"][2] = 0.5
    records[0] = records[1]
    host = np.zeros(2, RECORD)
    records[0].copy_to_host(host[1])
    assert (host["flag"].tolist(), host["position"][1].tolist()) == ([0, 7], [0, 0, 0.5])
    assert cuda.to_device(host[1])["flag"] == 7


@pytest.mark.parametrize(
    ("action", "error", "reason"),
    [
        (
            lambda a: a.copy_to_host(np.zeros(4)),
            tw.Error,
            r"shape \(3,\) cannot be copied to one of shape \(4,\)",
        ),
        (
            lambda a: a.copy_to_host(np.zeros(3, np.int64)),
            TypeError,
            "float64 cannot be copied to one of int64",
        ),
        (lambda a: a.copy_to_host(np.broadcast_to(0.0, 3)), tw.Error, "read-only"),
        (lambda a: a.copy_to_device(np.zeros(2)), tw.Error, r"shape \(2,\) cannot be copied"),
        (lambda a: a[3], IndexError, "index 3 is outside an axis of length 3"),
        (lambda a: a[[0, 1]], TypeError, "indexed by integers and slices"),
        (lambda a: a[::2].reshape(1, 2), tw.Error, "contiguous"),
        (lambda a: cuda.to_device(np.array([None])), TypeError, "cannot hold Python's objects"),
        (lambda a: cuda.device_array(-1), tw.Error, "negative length"),
        (lambda a: cuda.device_array((2**40, 2**40)), tw.Error, "no memory holds"),
        (lambda a: cuda.device_array((2, 2), strides=8), tw.Error, "needs 2 strides"),
        (lambda a: cuda.select_device(99), tw.Error, "there is no device 99"),
        (lambda a: cuda.event().elapsed_time(cuda.event()), tw.Error, "have to be recorded"),
    ],
)
def test_mistakes(action, error, reason):
    with pytest.raises(error, match=reason):
        action(cuda.to_device(np.zeros(3)))


def test_only_written_arguments_come_back(monkeypatch):
    copied = []
    original = cuda.DeviceNDArray.copy_to_host
    monkeypatch.setattr(
        cuda.DeviceNDArray,
        "copy_to_host",
        lambda self, ary, stream: copied.append(original(self, ary, stream)),
    )
    source, target = np.arange(3.0), np.ones(3)
    source.flags.writeable = False
    add[1, 3](source, target)
    add[1, 3](source, cuda.In(target))
    assert [array is target for array in copied] == [True]
    assert target.tolist() == [1, 2, 3]


@pytest.mark.parametrize("n", [0, 1, 1000])
def test_forall(n):
    add.forall(n)(np.arange(n), target := np.ones(n))
    add.forall(n, tpb=7)(np.arange(n), target)
    np.testing.assert_array_equal(target, 1 + 2 * np.arange(n))


def test_streams_events_and_pinned_memory():
    first, second = cuda.stream(), cuda.stream()
    start, copied, end = cuda.event(), cuda.event(timing=False), cuda.event()
    source, result = cuda.pinned_array(1 << 16, np.float32), np.zeros(1 << 16, np.float32)
    source[:] = np.arange(1 << 16)
    start.record(first)
    on_device = cuda.to_device(source, stream=first)
    copied.record(first)
    copied.wait(second)
    with cuda.pinned(result), cuda.defer_cleanup(), second.auto_synchronize():
        add[[256], np.int64(256), second](on_device, on_device)
        on_device.copy_to_host(result, stream=second)
        end.record(second)
    assert end.query() and second.query()
    np.testing.assert_array_equal(result, 2 * source)
    assert cuda.event_elapsed_time(start, end) > 0


@needs_gpu
def test_another_librarys_stream():
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        ones = torch.ones(1 << 20, device="cuda")
        for _ in range(3):
            add.forall(len(ones), stream=stream)(ones, ones)
        assert ones.sum() == 8 << 20


@needs_simulator
def test_a_small_launch_on_a_large_array_touches_little_memory():
    large = cuda.device_array(1 << 24, np.float32)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    add[1, 4](large, large)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < large.nbytes / 1024


@pytest.mark.parametrize("make", [cuda.mapped_array, cuda.managed_array])
def test_kernels_use_mapped_and_managed_arrays_where_they_are(make):
    array = make(6, np.int32)
    array[:] = 1
    add[1, 3](np.arange(3), cuda.In(array[::2]))
    cuda.synchronize()
    assert array.tolist() == [1, 1, 2, 1, 3, 1]


def test_devices():
    with cuda.gpus[0] as device:
        assert device == cuda.get_current_device() == cuda.select_device(0)
    assert (device.WARP_SIZE, device.MAX_THREADS_PER_BLOCK, device.MAX_BLOCK_DIM_Z) == (32, 1024, 64)
    assert (device.MAX_GRID_DIM_Y, device.MAX_SHARED_MEMORY_PER_BLOCK) == (65535, 48 << 10)
    assert device.compute_capability >= (5, 0)
    device.reset()
    free, total = cuda.current_context().get_memory_info()
    assert 0 < free <= total


@needs_gpu
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_other_libraries_arrays_on_the_gpu(library):
    module = pytest.importorskip(library)
    ours = cuda.to_device(np.arange(4.0))
    theirs = module.asarray(ours, **({"device": "cuda"} if library == "torch" else {}))
    for _ in range(3):
        add[1, 2](theirs[::2], theirs[1::2])
        add[1, 2](theirs[:2], theirs[2:])
    cuda.synchronize()
    assert theirs.tolist() == list(cuda.as_cuda_array(theirs)) == [0, 1, 2, 12]


@needs_gpu
def test_an_index_beyond_32_bits():
    @cuda.jit
    def mark(a):
        a[cuda.grid(1) + 2**32] = 7
        a[-1] = 9

    a = cuda.device_array(2**32 + 2, np.uint8)
    mark[1, 1](a)
    assert list(a[-2:]) == [7, 9]
