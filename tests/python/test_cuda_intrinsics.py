"""Shared memory, atomics, warps, random numbers and `reduce`."""

from unittest import mock

import numpy as np
import pytest
import tilewright as tw
from cuda_peers import check_against_simulator, launch, needs_gpu, pytestmark, simulating_numba  # noqa: F401
from tilewright import cuda, float32, int32
from tilewright.cuda import random

ALL = 0xFFFFFFFF


def test_static_and_dynamic_shared_memory_and_local_arrays():
    @cuda.jit
    def kernel(out):
        n = 4
        fixed = cuda.shared.array(shape=(2, n), dtype=np.int64)
        floats = cuda.shared.array(0, float32)[:n]
        integers = cuda.shared.array(0, int32)[n:]
        own = cuda.local.array(n + 1, out.dtype)
        i = cuda.threadIdx.x
        fixed[0, i], fixed[1, i], floats[i], integers[i] = i, 10 * i, i / 2, 100 * i
        for j in range(len(own)):
            own[j] = j * cuda.blockIdx.x
        cuda.syncthreads()
        out[cuda.grid(1)] = (
            fixed[0, -1 - i] + fixed[1, i - 1] + floats[i - 1] + integers[3 - i] + own[i] + len(integers)
        )

    check_against_simulator(kernel, (2, 4, 0, 36), np.zeros(8))


def test_calls_of_a_device_function_share_its_shared_array():
    def make():
        @cuda.jit(device=True)
        def table():
            return cuda.shared.array(4, int32)

        return table

    first, second = make(), make()

    @cuda.jit
    def kernel(out):
        first()[0] = 5
        second()[0] = 6
        out[:] = first()[0], second()[0]

    launch(kernel, (1, 1), out := np.zeros(2))
    assert out.tolist() == [5, 6]


def test_more_than_48_kib_of_shared_memory():
    @cuda.jit
    def kernel(out):
        large = cuda.shared.array(0, float32)
        large[-1] = len(large)
        out[0] = large[-1]

    launch(kernel, (1, 1, 0, 60_000), out := np.zeros(1))
    assert out[0] == 15_000


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64, np.float32, np.float64])
def test_atomic_arithmetic(dtype):
    @cuda.jit
    def kernel(cells, values, tickets):
        i = cuda.grid(1)
        tickets[i] = cuda.atomic.add(cells, (0, 0), 1)
        cuda.atomic.sub(cells[0], -1, values[i])
        cuda.atomic.min(cells, (1, 0), values[i])
        cuda.atomic.max(cells, (1, 1), values[i])
        cuda.atomic.nanmax(cells, (2, 0), values[i])
        cuda.atomic.add(cells, (2, 1), cuda.atomic.exch(cells, (3, 0), 5))

    cells, values = np.array([[0, 9000], [50, 50], [0, 0], [7, 0]], dtype), np.arange(3, 99).astype(dtype)
    launch(kernel, (3, 32), cells, values, tickets := np.zeros(96, dtype))
    assert cells.tolist() == [[96, 9000 - values.sum()], [3, 98], [98, 7 + 95 * 5], [5, 0]]
    assert sorted(tickets) == list(range(96))


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_atomics_give_the_old_value(dtype):
    @cuda.jit
    def kernel(cells, old):
        old[0], old[1], old[2] = (
            cuda.atomic.and_(cells, 0, 6),
            cuda.atomic.or_(cells, 1, 6),
            cuda.atomic.xor(cells, 2, 6),
        )
        old[3], old[4] = cuda.atomic.inc(cells, 3, 13), cuda.atomic.inc(cells, 4, 12)
        old[5], old[6], old[7] = (
            cuda.atomic.dec(cells, 5, 12),
            cuda.atomic.dec(cells, 6, 11),
            cuda.atomic.dec(cells, 7, 9),
        )
        old[8], old[9] = cuda.atomic.cas(cells, 8, 12, 1), cuda.atomic.cas(cells, 9, 11, 1)
        old[10] = cuda.atomic.compare_and_swap(cells, 4, 77)

    check_against_simulator(kernel, (1, 1), np.array([12] * 7 + [0, 12, 12], dtype), np.zeros(11, dtype))


def test_atomic_extremes_and_nan():
    @cuda.jit
    def kernel(cells):
        for i, value in enumerate((1.0, np.nan)):
            cuda.atomic.max(cells, (0, i), value)
            cuda.atomic.nanmin(cells, (1, i), value)

    launch(kernel, (1, 2), cells := np.array([[np.nan, 2], [np.nan, 2]], np.float32))
    np.testing.assert_array_equal(cells, [[np.nan, 2], [1, 2]])


def test_a_lock_orders_what_it_guards():
    @cuda.jit
    def kernel(lock, total):
        if cuda.threadIdx.x % 32 == 0:
            while cuda.atomic.compare_and_swap(lock, 0, 1) != 0:
                pass
            cuda.threadfence()
            total[0] += cuda.grid(1)
            cuda.threadfence()
            cuda.atomic.exch(lock, 0, 0)

    launch(kernel, (4, 64), np.zeros(1, np.int32), total := np.zeros(1))
    assert total[0] == sum(range(0, 256, 32))


def test_the_last_block_may_read_what_the_others_fenced():
    @cuda.jit
    def kernel(parts, finished, total):
        is_last = cuda.shared.array(1, np.bool_)
        if cuda.threadIdx.x == 0:
            parts[cuda.blockIdx.x] = 10**cuda.blockIdx.x
            cuda.threadfence()
            is_last[0] = cuda.atomic.inc(finished, 0, cuda.gridDim.x) == cuda.gridDim.x - 1
        cuda.syncthreads()
        if is_last[0] and cuda.threadIdx.x < len(parts):
            cuda.atomic.add(total, 0, parts[cuda.threadIdx.x])

    launch(kernel, (4, 32), np.zeros(4), np.zeros(1, np.uint32), total := np.zeros(1))
    assert total[0] == 1111


def test_a_bitonic_sort():
    @cuda.jit
    def kernel(a):
        kept, own = cuda.shared.array(64, int32), cuda.threadIdx.x
        kept[own] = a[own]
        for stage in range(1, 7):
            for level in range(stage - 1, -1, -1):
                cuda.syncthreads()
                other = own ^ 1 << level
                if other > own and (own & 1 << stage == 0) == (kept[own] > kept[other]):
                    kept[own], kept[other] = kept[other], kept[own]
        cuda.syncthreads()
        a[own] = kept[own]

    launch(kernel, (1, 64), a := np.random.default_rng(0).permutation(64).astype(np.int32))
    assert a.tolist() == list(range(64))


def test_a_thread_may_spin_until_a_later_one_has_run():
    @cuda.jit
    def kernel(flag, out):
        if cuda.threadIdx.x == 32:
            out[0] = 5
            cuda.threadfence_block()
            cuda.atomic.exch(flag, 0, 1)
        elif cuda.threadIdx.x == 0:
            while cuda.atomic.add(flag, 0, 0) == 0:
                pass
            cuda.threadfence_block()
            out[1] = out[0]

    launch(kernel, (1, 33), np.zeros(1, np.int32), out := np.zeros(2))
    assert out[1] == 5


def test_barriers_that_count():
    @cuda.jit
    def kernel(out):
        i = cuda.threadIdx.x
        out[i, 0] = cuda.syncthreads_count(i % 3 == 0)
        out[i, 1] = cuda.syncthreads_and(i < 9) + 2 * cuda.syncthreads_and(i < 10)
        out[i, 2] = cuda.syncthreads_or(i == 9) + 2 * cuda.syncthreads_or(i == 10)

    check_against_simulator(kernel, (1, 10), np.zeros((10, 3), np.int32))


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float32, np.float64])
def test_shuffles(dtype):
    @cuda.jit
    def kernel(x, out):
        i = cuda.threadIdx.y * 16 + cuda.threadIdx.x
        out[0, i] = cuda.shfl_sync(ALL, x[i], 35)
        out[1, i] = cuda.shfl_up_sync(ALL, x[i], 2)
        out[2, i] = cuda.shfl_down_sync(-1, x[i], delta=3)
        out[3, i] = cuda.shfl_xor_sync(ALL, x[i], 5)
        out[4, i] = cuda.laneid + cuda.warpsize

    x, i = np.arange(-9, 55).astype(dtype), np.arange(64)
    launch(kernel, (1, (16, 4)), x, out := np.zeros((5, 64), dtype))
    lane = i % 32
    expected = x[i - lane + 3], x[i - 2 * (lane >= 2)], x[i + 3 * (lane < 29)], x[i ^ 5], lane + 32
    np.testing.assert_array_equal(out, expected)


def test_votes_and_masks():
    @cuda.jit
    def kernel(out):
        lane = cuda.laneid
        out[0, lane] = cuda.ballot_sync(ALL, lane % 2)
        out[1, lane] = cuda.match_any_sync(ALL, lane // 8 * 0.5)
        out[2, lane] = cuda.lanemask_lt()
        half = 0xFFFF if lane < 16 else 0xFFFF0000
        out[3, lane] = (
            cuda.any_sync(half, lane == 3)
            + 2 * cuda.all_sync(half, lane > 3)
            + 4 * cuda.eq_sync(half, lane > 3)
        )
        mask, are_equal = cuda.match_all_sync(half, max(lane, 15))
        out[4, lane] = mask + are_equal
        if lane < 4:
            out[5, lane] = cuda.shfl_xor_sync(0xF, lane, 1)
            cuda.syncwarp(0xF)
            out[6, lane] = out[5, 3 - lane] + (cuda.activemask() >> lane & 1)

    launch(kernel, (1, 32), out := np.zeros((7, 32), np.uint32))
    assert set(out[0]) == {0xAAAAAAAA}
    assert out[1].tolist() == [0xFF << lane // 8 * 8 for lane in range(32)]
    assert out[2].tolist() == [2**lane - 1 for lane in range(32)]
    assert out[3].tolist() == [1] * 16 + [6] * 16
    assert out[4].tolist() == [0x10000] * 16 + [0] * 16
    assert out[5:, :5].tolist() == [[1, 0, 3, 2, 0], [3, 4, 1, 2, 0]]


def test_a_match_names_only_the_lanes_that_exist():
    @cuda.jit
    def kernel(out):
        cuda.nanosleep(10)
        out[cuda.laneid] = cuda.match_all_sync(ALL, 5)[0]

    launch(kernel, (1, 10), out := np.zeros(10, np.int32))
    assert set(out) == {2**10 - 1}


def test_a_grid_may_have_as_many_blocks_as_its_kernel_says():
    signature = (int32[::1],)

    @cuda.jit(signature)
    def kernel(count):
        cuda.atomic.add(count, 0, 1)
        cuda.cg.this_grid().sync()
        if cuda.grid(1) == 0:
            count[1] = count[0]

    blocks = kernel.overloads[signature].max_cooperative_grid_blocks((32, 32))
    kernel[blocks, 1024](count := np.zeros(2, np.int32))
    assert count[1] == blocks * 1024
    with pytest.raises(tw.Error, match=rf"{blocks + 1} (x 1 x 1 )?blocks of 1024"):
        kernel[blocks + 1, 1024](count)


@needs_gpu
def test_a_large_block_gets_a_kernel_with_fewer_registers():
    @cuda.jit
    def kernel(a):
        kept = cuda.local.array(48, np.float64)
        for i in range(48):
            kept[i] = a[i, cuda.threadIdx.x]
        cuda.syncthreads()
        for i in range(48):
            a[i, -1 - cuda.threadIdx.x] = kept[i]

    for threads in (32, 1024, 32):
        kernel[1, threads](a := np.arange(48.0 * threads).reshape(48, threads))
        np.testing.assert_array_equal(a[:, ::-1].ravel(), np.arange(48 * threads))
    assert kernel.inspect_resources(a)["registers"] > 64


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64])
def test_bits(dtype):
    @cuda.jit
    def kernel(x, out):
        i = cuda.grid(1)
        out[i] = cuda.popc(x[i]), cuda.clz(x[i]), cuda.ffs(x[i]), cuda.brev(x[i]) % 251, cuda.selp(i, 1, 2)

    x, width = np.array([0, 1, 44, -8]).astype(dtype), 8 * np.dtype(dtype).itemsize
    launch(kernel, (1, 4), x, out := np.zeros((4, 5), np.int64))
    digits = [np.binary_repr(item, width) for item in x]
    reversed_bits = [int(d[::-1], 2) - (2**64 if width == 64 and d[-1] == "1" else 0) for d in digits]
    assert out.tolist() == [
        [d.count("1"), (d + "1").index("1"), d[::-1].find("1") + 1, r % 251, 1 if i else 2]
        for i, (d, r) in enumerate(zip(digits, reversed_bits, strict=True))
    ]


def test_fma_rounds_once():
    @cuda.jit
    def kernel(x, out):
        out[0], out[1] = cuda.fma(x, x, -1.0), cuda.cbrt(-8.0 * out[1])

    launch(kernel, (1, 1), 1 + 2**-30, out := np.ones(2))
    assert out.tolist() == [2**-29 + 2**-60, -2]


@pytest.mark.parametrize("n", [0, 1, 255, 257, 300_000])
def test_reduce(n):
    items = np.arange(n) % 1000
    assert cuda.reduce(lambda a, b: a + b)(items, init=7) == items.sum() + 7
    result = cuda.to_device(np.full(2, -5))
    assert cuda.reduce(lambda a, b: max(a, b))(cuda.to_device(items), size=100, res=result) is None
    assert list(result) == [items[:100].max(initial=0), -5]


@pytest.mark.filterwarnings("ignore")
def test_random_numbers_are_numbas():
    with mock.patch.object(simulating_numba().config, "DISABLE_JIT", True):  # compiling them takes seconds
        from numba.cuda import random as theirs

    @cuda.jit
    def kernel(states, out):
        i = cuda.grid(1)
        out[i, :2] = (
            random.xoroshiro128p_uniform_float32(states, i),
            random.xoroshiro128p_uniform_float64(states, i),
        )
        out[i, 2:] = (
            random.xoroshiro128p_normal_float32(states, i),
            random.xoroshiro128p_normal_float64(states, i),
        )

    states = random.create_xoroshiro128p_states(5, seed=42, subsequence_start=3)
    expected = np.empty(5, theirs.xoroshiro128p_dtype)
    theirs.init_xoroshiro128p_states_cpu(expected, 42, 3)
    assert states.copy_to_host().tolist() == expected.tolist()
    launch(kernel, (1, 5), states, out := np.zeros((5, 4)))
    names = [f"xoroshiro128p_{kind}_float{bits}" for kind in ("uniform", "normal") for bits in (32, 64)]
    numbers = np.array([[getattr(theirs, name)(expected, i) for name in names] for i in range(5)])
    np.testing.assert_array_equal(out[:, :2], numbers[:, :2])
    np.testing.assert_allclose(out[:, 2:], numbers[:, 2:], atol=2e-6)
