"""Reading, compiling and calling kernels."""

import doctest
import os
import re
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_array_equal

VECTOR = "{[i]: 0<=i<n}"


def test_the_documented_examples_run():
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    examples = re.findall(r"```pycon\n(.*?)```", page, re.DOTALL)
    test = doctest.DocTestParser().get_doctest("\n".join([tw.__doc__, *examples]), {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert examples and attempted and not failed


def test_a_file_may_have_a_byte_order_mark_and_crlf(tmp_path):
    path = tmp_path / "double.tw"
    path.write_bytes(f"\ufeffdomain {VECTOR}\r\ny[i] = 2*x[i]\r\n".encode())
    assert_array_equal(tw.load(path)(x=np.arange(3.0)), [0, 2, 4])


def test_a_mistake_in_the_text_names_its_line():
    with pytest.raises(tw.Error, match=r"mine:2:\d+"):
        tw.parse(f"domain {VECTOR}\ny[i] = 2 * * x[i]", name="mine")


@pytest.mark.parametrize("name", ["target", "schedule", "precision", "threads"])
def test_an_option_of_the_wrong_kind_is_named(scale, name):
    with pytest.raises(TypeError, match=f"`{name}` is of type list, but must be"):
        scale.source(**{name: []})


def test_a_path_is_not_taken_for_text():
    with pytest.raises(TypeError, match="`load` takes a path"):
        tw.parse(Path("matmul.tw"))


def test_doubtful_text_warns():
    with pytest.warns(tw.KernelWarning, match="Loopy"):
        tw.make_kernel(VECTOR, "y[i] = i*3%2")


def test_assumptions_are_checked_at_every_call():
    kernel = tw.make_kernel(VECTOR, "y[i] = x[i]", assumptions="n >= 2")
    kernel(x=np.ones(2))
    with pytest.raises(tw.Error, match="assumes"):
        kernel(x=np.ones(1))


def test_several_outputs_come_as_a_named_tuple():
    kernel = tw.make_kernel(VECTOR, ["low[i] = x[i] - 1", "high[i] = x[i] + 1"])
    results = kernel(x=np.zeros(1))
    assert results._fields == kernel.outputs
    assert (results.low, results.high) == (-1, 1)


def test_an_array_may_be_updated_in_place():
    y = np.ones(3)
    assert tw.make_kernel(VECTOR, "y[i] = y[i] + x[i]")(x=np.arange(3.0), y=y) is y
    assert_array_equal(y, [1, 2, 3])


def test_a_kernel_without_inputs_takes_its_size_by_name():
    squares = tw.make_kernel(VECTOR, "y[i] = i*i")
    assert_array_equal(squares(n=4), [0, 1, 4, 9])
    assert_array_equal(squares(n=np.int64(2)), [0, 1])
    with pytest.raises(tw.Error, match="`n` is not given"):
        squares()


@pytest.mark.parametrize(
    ("dtype", "alpha", "result"),
    [
        (np.float32, 0.1, np.float32),
        (np.float64, 0.1, np.float64),
        (np.float32, 3, np.float32),
        (np.int32, 3, np.int32),
        (np.int64, 2**40, np.int64),
        (np.float32, np.float64(0.1), np.float64),
    ],
)
def test_untyped_inputs_take_their_datas_types(scale, dtype, alpha, result):
    x = np.arange(5, dtype=dtype)
    assert_array_equal(scale(x=x, alpha=alpha), (alpha * x).astype(result), strict=True)


def test_a_repeated_call_sees_new_scalars_and_arrays(scale):
    fast = scale.compile(target="cpu", n=2, alpha=10.0)
    for x in np.float32([[1, 2], [3, 4]]):
        assert_array_equal(fast(x=x), 10 * x)
        assert_array_equal(fast(x=x, alpha=float(x[0])), x[0] * x)


@pytest.mark.parametrize("target", ["cpu", "interp", "sim"])
@pytest.mark.parametrize("schedule", ["auto", "none"])
def test_a_compiled_kernel_writes_in_place(matmul, a, b, target, schedule):
    c = np.full((7, 11), np.nan, np.float32)
    assert matmul.compile(target=target, schedule=schedule, m=7, n=11, l=5)(a=a, b=b, c=c) is c
    assert_array_equal(c, a @ b)


def test_a_compiled_kernel_keeps_other_sizes_symbolic(matmul, a, b):
    fast = matmul.compile({"l": 5}, target="cpu", threads=1)
    for rows in (7, 1, 0):
        assert_array_equal(fast(a=a[:rows], b=b), a[:rows] @ b)
    assert fast.build_count == 1
    with pytest.raises(tw.Error, match=r"`a` has shape \[7, 4\]"):
        fast(a=a[:, :4], b=b[:4])


def test_example_arrays_settle_sizes_and_types(matmul, a, b):
    a, b = np.asfortranarray(a, np.float64), b.astype(np.float64)
    fast = matmul.compile(a=a, b=b)
    assert fast.types == {"a": "f64", "b": "f64", "c": "f64"}
    assert_array_equal(fast(a=a, b=b), a @ b, strict=True)
    assert fast.build_count == 1
    with pytest.raises(tw.Error, match=r"`a` has shape \[6, 5\]"):
        fast(a=a[1:], b=b)
    wanted = matmul.specialize(types={"a": "f64"}).source(target="cuda:sm_80", m=7, n=3, l=5)
    assert matmul.source(a=a, n=3, target="cuda:sm_80") == wanted
    with pytest.raises(tw.Error, match="`n` is not given"):
        matmul.compile(a=a)


def test_a_schedule_file_is_applied_or_refused(matmul, a, b, tmp_path):
    path = tmp_path / "mine.sched"
    path.write_text("split i 4\nparallel i0\n")
    assert_array_equal(matmul.compile(target="cpu", schedule=path)(a=a, b=b), a @ b)
    path.write_text("parallel k\n")
    with pytest.raises(tw.Error, match="step 1, parallel k"):
        matmul.compile(target="cpu", schedule=path)


def test_new_sizes_share_a_few_builds():
    kernel = tw.make_kernel(VECTOR, "y[i] = x[i] + 1")
    for n in range(0, 2000, 7):
        assert_array_equal(kernel(x=np.zeros(n)), np.ones(n))
    assert kernel.build_count <= 3


def test_a_call_with_every_array_allocates_none(scale):
    x, y = np.ones((2, 1 << 20), np.float32)
    fast = scale.compile(target="cpu", n=x.size)
    tracemalloc.start()
    fast(x=x, y=y, alpha=2.0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 100


def test_other_threads_run_during_a_call():
    # The kernel counts in place, so only a thread that runs meanwhile can see a part of the count.
    count = tw.make_kernel(VECTOR, "total[0] = total[0] + i//i").compile(target="interp", schedule="none")
    total = np.zeros(1, np.int64)
    worker = threading.Thread(target=count, kwargs={"total": total, "n": 2_000_001})
    seen = set()
    worker.start()
    while worker.is_alive():
        seen.add(int(total[0]))
    assert seen - {0, 2_000_000}


def test_threads_may_share_a_kernel(matmul, a, b):
    with ThreadPoolExecutor(4) as pool:
        for factor, c in enumerate(pool.map(lambda factor: matmul(a=factor * a, b=b), range(64))):
            assert_array_equal(c, factor * a @ b)


def test_the_simulators_faults_have_their_own_class():
    gather = tw.make_kernel(VECTOR, ["arg x: f32[n]", "y[i] = x[at[i]]"]).compile(target="sim")
    with pytest.raises(tw.SimulationFault, match=r"x\[5\]"):
        gather(x=np.ones(2, np.float32), at=np.int32([0, 5]))


def test_attention_gets_a_build_for_each_head_size_but_not_for_each_length():
    kernel = tw.parse("""
        domain {[i,j,d,e]: 0<=i<N and 0<=j<M and 0<=d,e<D}
        <> s[i,j] = sum(d, q[i,d]*k[j,d])
        <> top[i] = max(j, s[i,j])
        o[i,e] = sum(j, exp(s[i,j] - top[i])*v[j,e]) / sum(j, exp(s[i,j] - top[i]))
    """)
    random = np.random.default_rng(0)
    for length, features, builds in [(20, 8, 1), (33, 8, 1), (33, 16, 2), (21, 8, 2)]:
        q, k, v = random.uniform(-1, 1, (3, length, features)).astype(np.float32)
        weights = np.exp(q.astype(np.float64) @ k.T)
        np.testing.assert_allclose(
            kernel(q=q, k=k, v=v), weights @ v / weights.sum(1, keepdims=True), atol=1e-5
        )
        assert kernel.build_count == builds


def test_opencl_takes_numpy_arrays(scale):
    try:
        on_device = scale.compile(target="opencl")
    except tw.Error as error:
        if os.environ.get("CI") or "cannot run" not in str(error):
            raise
        pytest.skip("there is no OpenCL device")
    y = np.full(8, -1, np.float32)
    on_device(x=np.arange(4, dtype=np.float32), alpha=3, y=y[::2])
    assert_array_equal(y, [0, -1, 3, -1, 6, -1, 9, -1])
    assert on_device(x=np.zeros(0, np.float32), alpha=3).shape == (0,)


def test_the_example_in_the_readme(monkeypatch):
    root = Path(__file__).resolve().parents[2]
    monkeypatch.chdir(root)
    names = {}
    exec((root / "README.md").read_text().split("```python")[1].split("```")[0], names)
    assert (names["c"] == 1024).all()
