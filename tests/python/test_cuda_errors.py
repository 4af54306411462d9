"""Refusals name their line, and the simulator's faults their thread too."""

import _thread
import gc
import runpy
import threading
import weakref

import numpy as np
import pytest
import tilewright as tw
from cuda_peers import needs_simulator, pytestmark  # noqa: F401
from tilewright import cuda

PRELUDE = """import math
import numpy as np
from tilewright import cuda, float32
TABLE, LIST = np.ones(3), [1, 2]
def plain(x): return x
@cuda.jit(device=True)
def countdown(n): return countdown(n - 1) if n > 0 else 0
@cuda.jit(device=True)
def get(a, i):
    return a[i]
@cuda.jit
def kernel(a, b, n):
    i = cuda.grid(1)
"""


@pytest.fixture
def failure(tmp_path):
    """Runs a kernel whose body marks one line with `#!`. In its error, {here} stands for that line."""

    def run(body, error, configuration=(1, 4), arguments=None):
        text = PRELUDE + "".join(f"    {line}\n" for line in body.split("\n"))
        (tmp_path / "k.py").write_text(text)
        with pytest.raises(error) as caught:
            runpy.run_path(str(tmp_path / "k.py"))["kernel"][configuration](
                *arguments or (np.zeros(4), np.zeros((2, 3)), 4)
            )
        line = text[: text.index("#!")].count("\n") + 1
        message = str(caught.value).replace(f"{tmp_path}/", "").replace("  #!", "")
        return message.replace(f"k.py:{line}:", "k.py:{here}:").replace(
            f"k.py, line {line} ", "k.py, line {here} "
        )

    return run


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("x = [1, 2]", "cannot have a list"),
        ("x = {1: 2}", "cannot have a dictionary"),
        ("x = sum(j for j in range(3))", "cannot have a generator expression"),
        ("try:  #!\n    pass\nfinally:\n    pass", "cannot have `try`"),
        ("with a: pass", "cannot have `with`"),
        ("def inner(): pass", "cannot have a nested function"),
        ("import os", "cannot have `import`"),
        ("yield 1", "cannot have `yield`"),
        ("print(f'{i}')", "cannot have an f-string"),
        ("x = b @ b", "cannot have `@`"),
        ("x = np.zeros(3)", "`np.zeros` cannot be called in a kernel"),
        ("a.sort()", "a 1-dimensional array of float64 has no `sort` in a kernel"),
        ("x = b.reshape(6)", "reshapes only arrays of one dimension"),
        ("x = sum(b)", "sum takes a tuple or a row of numbers"),
        ("x = np.iinfo(float32)", "Invalid integer data type"),
        ("x, *y = 1, 2, 3", "cannot have `*` here"),
        ("x = a + 1", "`+` takes a number, not a 1-dimensional array of float64"),
        ("x = plain(1)", "`plain` is a plain Python function"),
        ("x = countdown(n)", "`countdown` calls itself"),
        ("x = get(a)", "missing a required argument: 'i'"),
        ("x = get(n, 0)", "int64 cannot be indexed"),
        ("x = math.sqrt(1, 2)", "wrong arguments for math.sqrt"),
        ("x = cuda.threadidx.x", "has no `threadidx`. Did you mean `threadIdx`?"),
        ("x = missing", "`missing` is not defined"),
        ("x = LIST[0]", "`LIST` is a list"),
        ("for j in range(n):\n    x += 1  #!", "`x` is read before it is assigned"),
        ("x = a\nif n: x = 1\ny = x  #!", "no one type holds both int64 and a 1-dimensional array"),
        ("a[n / 2] = 0", "an index must be an integer, not float64"),
        ("a[math.floor(n / 2) * 0.5] = 0", "an index must be an integer, not float64"),
        ("a[0, 0] = 0", "a 1-dimensional array of float64 cannot take 2 indices"),
        ("a[0] = 1j", "float64 takes a real number, not complex128"),
        ("a[0] = b", "does not fit in one element"),
        ("TABLE[0] = 0", "`TABLE` is a constant of the kernel"),
        ("global LIST\nLIST = 1  #!", "`LIST` belongs to the host"),
        ("x, y = cuda.grid(3)", "a tuple of 3 cannot be unpacked into 2"),
        ("x = a.shape[1]", "the index is outside a tuple of 1"),
        ("x = cuda.grid(4)", "a grid has 1 to 3 dimensions, not 4"),
        ("x = 1.5 << n", "`<<` takes integers"),
        ("x = 2**70", "an integer of 71 bits does not fit in 64"),
        ("s = cuda.shared.array(n, float32)", "the length of a shared array must be a constant"),
        ("s = cuda.shared.array(10**6, float32)", "at most 232448 bytes, and this has 4000000"),
        ("s = cuda.local.array(4, n)", "is a type such as float32, not int64"),
        ("cuda.atomic.add(cuda.local.array(1, float32), 0, 1)", "a local array belongs to one thread"),
        ("cuda.atomic.xor(a, 0, 1)", "not of float64"),
        ("cuda.atomic.add(b, 0, 1)", "needs 2 indices"),
        ("if a: pass", "is neither true nor false"),
        ("for j in n: pass", "int64 cannot be iterated over"),
        ("return 1", "a kernel returns nothing"),
    ],
)
def test_refusals(failure, body, reason):
    message = failure(body if "#!" in body else body + "  #!", cuda.CompileError)
    assert "k.py:{here}:" in message
    assert reason in message


def test_a_refusal_shows_the_column_and_the_calls(failure):
    assert failure("a[i] = get(b, 0.5)  #!", cuda.CompileError) == (
        "k.py:10:12: error: an index must be an integer, not float64. "
        "Convert it with int(), or divide with //\n"
        "    return a[i]\n"
        "           ^\n"
        "k.py:{here}:12: note: called from here\n"
        "    a[i] = get(b, 0.5)\n"
        "           ^"
    )


def test_nesting_beyond_the_stack_is_refused(failure):
    assert "nested too deeply" in failure("x = " + "-" * 700 + "n  #!", cuda.CompileError)


@needs_simulator
def test_each_axis_of_a_field_is_checked(failure):
    records = np.zeros(4, [("id", np.int64), ("x", np.float32, (2, 3))])
    message = failure("a[0].x[0, i] = 1  #!", tw.SimulationFault, arguments=(records, 0, 0))
    assert "thread 3 of block 0 writes a.x[0,0,3] in k.py, line {here}" in message


def test_a_packed_field_is_refused_only_where_it_is_misaligned(failure):
    packed = np.zeros(4, [("flag", np.uint8), ("x", np.float64)])
    message = failure("a[i].flag = 1\na[i].x = 1  #!", cuda.CompileError, arguments=(packed, 0, 0))
    assert "k.py:{here}:" in message
    assert "`a.x` do not all lie at multiples of their 8 bytes. Make its dtype with align=True" in message


@needs_simulator
@pytest.mark.parametrize(
    ("body", "configuration", "report"),
    [
        (
            "a[i] = 1  #!",
            (2, 3),
            "Out-of-bounds access in kernel kernel: thread 1 of block 1 writes a[4] in k.py, line {here} "
            "(`a[i] = 1`), but the shape is a[4].",
        ),
        ("x = a[i - 5]  #!", (1, 4), "thread 0 of block 0 reads a[-5] in k.py, line {here}"),
        ("b[cuda.grid(2)] = 0  #!", ((1, 2), (2, 2)), "thread (0, 1, 0) of block (0, 1, 0) writes b[0,3] in"),
        ("x = (1 +\n  a[i + 1])  #!", (1, 4), "thread 3 of block 0 reads a[4] in k.py, line {here}"),
        ("x = get(a, 0) + a[n]  #!", (1, 1), "reads a[4] in k.py, line {here}"),
        (
            "x = get(a, n)  #!",
            (1, 1),
            "reads a[4] in k.py, line 14, which calls `get` in k.py, line 10 (`return a[i]`)",
        ),
        (
            "a[np.uint32(i) - np.uint32(1)] = 0  #!",
            (1, 1),
            "unsigned index 18446744073709551615 in k.py, line {here}",
        ),
        (
            "a[:2][i] = 0  #!",
            (1, 4),
            "thread 2 of block 0 uses index 2 on an axis of length 2 of a view of a in k.py, line {here}",
        ),
        ("x = b.shape[i]  #!", (1, 4), "thread 2 of block 0 uses index 2 of a tuple of 2"),
        ("x = a.reshape(3, -1)  #!", (1, 1), "reshapes 4 elements into 3 in k.py, line {here}"),
        ("x = a.reshape(2, 2)[0, i]  #!", (1, 4), "thread 2 of block 0 uses index 2 on an axis of length 2"),
        ("a[:] = b[0]  #!", (1, 1), "assigns an axis of length 3 to one of length 4"),
        (
            "s = cuda.shared.array(0, float32)\ns[i] = 0  #!",
            (1, 4, 0, 12),
            "writes s[3] in k.py, line {here}",
        ),
        (
            "a[0] += 1  #!",
            (1, 2),
            "Race in kernel kernel: thread 1 of block 0 reads a[0] in k.py, line {here} (`a[0] += 1`), "
            "and thread 0 of block 0 writes a[0] in k.py, line {here} (`a[0] += 1`). "
            "No barrier separates them.",
        ),
        ("a[i] = 1\ncuda.syncthreads()\nx = a[3 - i]  #!", (2, 2), "Nothing orders the blocks of a launch."),
        (
            "s = cuda.shared.array(4, float32)\ns[i] = i\na[i] = s[3 - i]  #!",
            (1, 4),
            "thread 2 of block 0 writes s[2] in k.py, line 15 (`s[i] = i`), "
            "and thread 1 of block 0 reads s[2] in k.py, line {here}",
        ),
        ("cuda.atomic.add(a, 0, 1)\nx = a[0]  #!", (1, 2), "atomically updates a[0] in k.py, line 14"),
        ("cuda.cg.this_grid().sync()\na[0] = i  #!", (2, 1), "No barrier of the grid separates them."),
        (
            "s = cuda.local.array(4, float32)\ns[0] = 1\na[i] = s[i]  #!",
            (1, 4),
            "Uninitialised read in kernel kernel: thread 1 of block 0 reads s[1] in k.py, line {here}",
        ),
        (
            "if i < 3:\n    cuda.syncthreads()  #!",
            (2, 2),
            "Divergent barrier in kernel kernel: thread 0 of block 1 waits at the barrier "
            "in k.py, line {here} (`cuda.syncthreads()`), but thread 1 of block 1 has finished.",
        ),
        (
            "if i % 2:\n    cuda.syncthreads()\nelse:\n    cuda.syncthreads()  #!",
            (1, 4),
            "line {here} (`cuda.syncthreads()`), but thread 1 of block 0 waits at the barrier "
            "in k.py, line 15",
        ),
        (
            "if i == 0:\n    cuda.syncwarp()  #!\ncuda.syncthreads()",
            (1, 2),
            "waits for the lanes 0xffffffff of its warp in k.py, line {here}",
        ),
        (
            "cuda.shfl_sync(1, i, 0)  #!",
            (1, 2),
            "thread 1 of block 0 is lane 1 of its warp, but gives the mask 0x00000001",
        ),
    ],
)
def test_faults(failure, body, configuration, report):
    assert report in failure(body, tw.SimulationFault, configuration)


@needs_simulator
def test_a_race_between_views_of_one_array(failure):
    whole = cuda.to_device(np.zeros((3, 4)))
    message = failure("a[i] = b[i, 0]  #!", tw.SimulationFault, (1, 2), (whole[::-1, 1], whole[1:, 1:], 0))
    assert "thread 1 of block 0 reads b[1,0] in k.py, line {here}" in message
    assert "thread 0 of block 0 writes a[0]" in message


def test_exceptions_reach_the_host_with_debug():
    @cuda.jit(debug=True, opt=False)
    def kernel(a):
        assert a[0] >= 0, "negative"
        if a[0] > 5:
            raise OverflowError("too large")
        a[0] += 1

    for _ in range(2):
        with pytest.raises(
            AssertionError, match=r"negative: raised .*test_cuda_errors.py, line \d+ \(`assert"
        ):
            kernel[1, 1](cuda.to_device(np.array([-1])))
    with pytest.raises(OverflowError, match="too large"):
        kernel[1, 1](np.array([6]))
    kernel[1, 1](a := np.array([1]))
    assert a[0] == 2
    assert kernel.inspect_resources(a)["registers"] > 0


@needs_simulator
def test_ctrl_c_ends_an_endless_kernel():
    @cuda.jit
    def kernel(a):
        while a[0] == 0:
            pass

    kernel[1, 1](np.ones(1))
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        kernel[1, 1](np.zeros(1))


@cuda.jit
def clear(a):
    a[0] = 0


@pytest.mark.parametrize(
    ("configuration", "error", "reason"),
    [
        (1, tw.Error, r"a launch is kernel\[blocks, threads\]"),
        ((0, 1), tw.Error, "the blocks of a grid along x number from 1 to 2147483647, not 0"),
        (((1, 70_000), 1), tw.Error, "along y number from 1 to 65535, not 70000"),
        ((1, (1, 1, 1, 1)), tw.Error, "the threads of a block have 1 to 3 dimensions, not 4"),
        ((1, (32, 33)), tw.Error, "at most 1024 threads, not 32 x 33 x 1 = 1056"),
        ((2.0, 1), TypeError, "an integer or a tuple of 1 to 3 integers, not 2.0"),
        ((1, 1, 7), TypeError, r"the stream is 0, comes from cuda.stream\(\)"),
        ((1, 1, cuda.device_array(1)), TypeError, "or has __cuda_stream__, not <DeviceNDArray"),
        ((1, 1, 0, -1), tw.Error, "no block has -1 bytes of shared memory"),
        ((1, 1, 0, 10**6), tw.Error, "and 1000000 for this launch, but a block has"),
    ],
)
def test_wrong_launch_configurations(configuration, error, reason):
    with pytest.raises(error, match=reason):
        clear[configuration](np.ones(1))


def test_wrong_calls():
    with pytest.raises(tw.Error, match=r"configuration is missing: call clear\[blocks, threads\]"):
        clear(np.ones(1))
    with pytest.raises(TypeError, match=r"clear\(a\) cannot take 2 arguments"):
        clear[1, 1](np.ones(1), 2)
    with pytest.raises(TypeError, match="by position, not by name"):
        clear[1, 1](a=np.ones(1))
    with pytest.raises(TypeError, match="`a` is a list"):
        clear[1, 1]([1.0])
    with pytest.raises(tw.Error, match="`a` is read-only, but the kernel writes it"):
        clear[1, 1](np.broadcast_to(1.0, 3))
    with pytest.raises(tw.Error, match="is a device function, which only a kernel can call"):
        cuda.jit(device=True)(clear)[1, 1](np.ones(1))
    with pytest.raises(tw.Error, match=r"cuda\.grid can be called only in a kernel"):
        cuda.grid(1)
    with pytest.raises(TypeError, match="has no option `nopython`"):
        cuda.jit(nopython=True)


def test_a_launch_keeps_its_kernel_and_then_lets_it_go():
    kernel = cuda.jit(clear.py_func)
    launch, alive = kernel[1, 1], weakref.ref(kernel)
    del kernel
    a = cuda.to_device(np.ones(2))
    launch(a)
    launch(*[a[1:]], **{})
    del launch
    gc.collect()
    assert (list(a), alive()) == ([0, 0], None)


def test_a_function_with_no_source():
    names = {}
    exec("def kernel(a): pass", names)
    with pytest.raises(cuda.CompileError, match="the source of `kernel` cannot be found"):
        cuda.jit(names["kernel"])[1, 1](0)
