"""Statements, functions and views mean in a kernel what they mean in Python."""

import collections
import enum
import pickle
import random
import runpy

import numpy as np
import pytest
from cuda_peers import check_against_python, check_against_simulator, launch, pytestmark  # noqa: F401
from tilewright import cuda, float32, int32

Point = collections.namedtuple("Point", "x y")
ORIGIN = Point(3, 4.5)
WEIGHTS = np.array([[1, 2, 3], [4, 5, 6]], np.int16)
PARTICLE = np.dtype([("id", np.int32), ("mass", np.float64), ("spin", np.complex64)], align=True)


class Colour(enum.IntEnum):
    RED = 7


def test_loops_with_exits():
    @cuda.jit
    def kernel(out, n):
        for i in range(n, -n, -3):
            if i == 4:
                continue
            j = 0
            while True:
                j += 1
                if j * j > abs(i):
                    break
            for k in range(j):
                if k == 2:
                    break
            else:
                out[0] += 100
                if i < -6:
                    break
                continue
            out[1] += i * j + k
        out[2] = i
        while n > 0:
            n -= 4
            if n == 2:
                return
        else:
            out[3] = n

    for n in (10, 13):
        check_against_python(kernel, np.zeros(4, np.int64), n)


def test_a_range_is_fixed_when_its_loop_starts():
    @cuda.jit
    def kernel(out, start, stop, step):
        for i in range(start, stop, step):
            out[0] += i
            i, stop, step = 50, stop + 1, step * 2
            out[1] += 1

    for bounds in [(0, 10, 3), (10, -10, -4), (5, 5, 1), (5, 0, 2)]:
        check_against_python(kernel, np.zeros(2, np.int64), *bounds)


def test_a_variable_may_first_be_assigned_in_an_earlier_iteration():
    @cuda.jit
    def kernel(a, out):
        for i in range(len(a)):
            if i > 0:
                out[i] = a[i] - previous  # noqa: F821
            previous = a[i]  # noqa: F841
            if i == 0 or a[i] > best:  # noqa: F821
                best = a[i]
        out[0] = best

    check_against_python(kernel, np.array([3.0, 9, 4]), np.zeros(3))


def test_conditions_evaluate_no_more_than_they_need():
    @cuda.jit
    def kernel(a, out):
        for i in range(len(out)):
            out[i] = a[i] if i < len(a) else -1
            if (i < len(a) and a[i] > 1) or 0 <= i - 4 < len(a) > a[i - 4]:
                out[i] += 10
            out[i] += (i and 100) + (i % 2 or 1000) + (i in (1, 5)) + (not i)

    check_against_python(kernel, np.arange(3), np.zeros(7, np.int64))


def test_tuples_and_iterators():
    @cuda.jit
    def kernel(a, out):
        x, (y, z) = 1, (a[0, 1], a.shape[::-1])
        for _ in range(5):
            x, y = y, x + y
        out[0] = x * 100 + y + z[-1] + len((*z, 1))
        for axis in range(a.ndim):
            out[1] += a.shape[axis] * 10**axis
        for i, row in enumerate(a, 1):
            first, second, third = row
            out[2] += i * (first - second * third)
            for item, (dx, dy) in zip(reversed(row), ((0, 1), (-1, 2))):  # noqa: B905
                out[3] += item * dx + dy

    check_against_python(kernel, np.arange(6).reshape(2, 3), np.zeros(4, np.int64))


def test_captured_constants():
    scale, nothing = np.float32(0.5), None

    @cuda.jit
    def kernel(out):
        table = cuda.const.array_like(WEIGHTS)
        i = cuda.grid(1)
        out[i] = (
            table[i % 2, -1 - i % 3] * scale + ORIGIN.y * ORIGIN[0] + Colour.RED + np.pi + WEIGHTS.shape[1]
        )
        if nothing is not None:
            out[i] = nothing.never_translated

    check_against_simulator(kernel, (2, 3), np.zeros(6), rtol=1e-6)


@cuda.jit(device=True)
def bump(a, i, by=1):
    a[i] += by
    return a[i]


@cuda.jit(device=True)
def sign_and_size(x):
    if x < 0:
        return -1, -x
    for limit in range(3):
        if x <= limit:
            return 0, limit
    return 1, x


def test_device_functions_run_in_pythons_order():
    square = cuda.jit(lambda x: x * x, device=True)

    @cuda.jit
    def kernel(a, out):
        out[0] = a[0] + 10 * bump(a, 0) + 100 * a[0] + 1000 * bump(a, by=5, i=0)
        a[bump(a, 1) % 2] += bump(a, 0)
        for i in range(-1, 4):
            sign, size = sign_and_size(i * 1.5)
            out[1] += sign * 10 + square(size) + square(i)

    check_against_python(kernel, np.array([1, 1]), np.zeros(2))


def test_a_device_functions_signature_converts():
    @cuda.jit(int32(float32), device=True)
    def halve(x):
        return x / 2

    @cuda.jit
    def kernel(out):
        out[0] = halve(2**24 + 3)
        out[1] = halve(7)

    launch(kernel, (1, 1), out := np.zeros(2))
    assert out.tolist() == [2**23 + 2, 3]


def test_views():
    @cuda.jit
    def kernel(a, out, n):
        row, column = a[-1], a[:, n]
        out[0] = row[-2] + column[1] + a[1][2] + a.T[3, 1] + a[..., 0][1]
        inner = a[1:-1, ::2]
        out[1] = inner.shape[0] * 100 + inner.shape[1] * 10 + inner[-1, -1] + inner.size
        for step in (-2, -1, 1, 3):
            for start in range(-7, 8):
                part = row[start : n - start : step]
                out[2] += len(part)
                for i, item in enumerate(part):
                    out[3] += i * item
        a[0, :] = 7
        a[1, 1:4] = a[3, ::-2]
        a[2, :2] = (8, 9)
        line = row if n > 1 else column
        line[1:].fill(-1)
        out[4] = a[::2].strides[0] + a.itemsize + a.nbytes

    for n in (1, 3):
        check_against_python(kernel, np.arange(20).reshape(4, 5), np.zeros(5, np.int64), n)


@pytest.mark.parametrize(
    "view",
    [np.asfortranarray, lambda a: a[::2, 1:], lambda a: a[::-1, ::-2], lambda a: a.T[1:]],
    ids=["fortran", "sliced", "reversed", "transposed"],
)
def test_arguments_of_any_layout(view):
    @cuda.jit
    def kernel(a):
        x, y = cuda.grid(2)
        if x < a.shape[0] and y < a.shape[1]:
            a[x, y] = a[x, y] * 100 + 10 * x + y

    whole = np.arange(30.0).reshape(5, 6)
    expected = view(whole) * 100 + np.tensordot([10, 1], np.indices(view(whole).shape), 1)
    on_host = view(whole.copy())
    on_device = cuda.to_device(view(whole)) if view is np.asfortranarray else view(cuda.to_device(whole))
    for array in (on_host, on_device):
        launch(kernel, ((2, 2), (3, 3)), array)
        np.testing.assert_array_equal(array, expected)


def test_three_dimensions():
    @cuda.jit
    def kernel(out):
        x, y, z = cuda.grid(3)
        width, height, depth = cuda.gridsize(3)
        out[x, y, z] = (
            cuda.threadIdx.z + 10 * cuda.blockIdx.y + 100 * cuda.blockDim.y + 1000 * cuda.gridDim.z
        ) * (width + height * depth) + cuda.blockIdx.x

    check_against_simulator(kernel, ((2, 3, 2), (1, 2, 3)), np.zeros((2, 6, 6), np.int32))


def test_records_and_complex_arrays():
    @cuda.jit
    def kernel(particles, waves):
        i = cuda.grid(1)
        particle = particles[i]
        particle["mass"] *= particle["id"]
        particles["spin"][i] += waves[i].conjugate()
        waves[i] = waves[i] * 1j + particles[i]["spin"].imag

    particles = np.array([(i, 0.5 + i, 1j * i) for i in range(4)], PARTICLE)
    check_against_simulator(kernel, (1, 4), particles, np.arange(4) + 2j)


def test_records_are_copied_whole_and_have_attributes():
    @cuda.jit
    def kernel(particles):
        spare = cuda.local.array(1, PARTICLE)
        spare[0] = particles[0]
        particles[0] = particles[1]
        particles[1] = spare[0]
        particles[1].id += particles.id[0]

    particles = np.array([(1, 2.0, 3j), (4, 5.0, 6)], PARTICLE)
    launch(kernel, (1, 1), particles)
    assert particles.tolist() == [(4, 5.0, 6), (5, 2.0, 3j)]


def test_fields_that_are_arrays():
    body = np.dtype([("id", np.int32), ("position", np.float32, (2, 3)), ("parts", PARTICLE, 2)], align=True)

    @cuda.jit
    def kernel(bodies, out):
        spare = cuda.shared.array(2, body)
        i = cuda.threadIdx.x
        spare[i] = bodies[i]
        cuda.syncthreads()
        other = spare[1 - i]
        bodies[i]["position"][0] = other["position"][-1, ::-1]
        bodies["parts"][i, 1]["spin"] = other["parts"][0]["mass"] + other["position"].shape[1]
        out[i] = bodies["position"][i, 1].sum() + 100 * bodies[i]["position"].strides[0]

    bodies = np.zeros(2, body)
    bodies["position"], bodies["parts"]["mass"] = np.arange(12).reshape(2, 2, 3), [[1, 2], [3, 4]]
    launch(kernel, (1, 2), bodies, out := np.zeros(2))
    assert bodies["position"][:, 0].tolist() == [[11, 10, 9], [5, 4, 3]]
    assert (bodies["parts"]["spin"].tolist(), out.tolist()) == ([[0, 6], [0, 4]], [1212, 1230])


def test_a_row_may_be_reshaped():
    @cuda.jit
    def kernel(a, n):
        tile = a[1::2].reshape(n, -1)
        tile[-1, 0] = tile.shape[1] + tile[0, -1]
        a.reshape((2, 2, 3))[1, 0] = tile[:, 1].sum()

    check_against_python(kernel, np.arange(12), 2)


def test_lists_after_in_and_ranges_in_variables():
    @cuda.jit
    def kernel(out, n, colour):
        steps = range(n)
        for d in [-1, 0, n]:
            out[0] += d * (d not in [0, 1])
            for i in steps:
                steps, n = range(i, n + 2, 2), n + 1
                out[1] += i
        out[2] = (colour is Colour.RED) + Colour.RED.value

    check_against_python(kernel, np.zeros(3), 3, Colour.RED)


def test_a_generated_sum_may_be_long(tmp_path):
    terms = " + ".join(f"{i} * a[{i % 4}]" for i in range(600))
    (tmp_path / "long.py").write_text(f"def kernel(a): a[0] = {terms}")
    kernel = cuda.jit(runpy.run_path(str(tmp_path / "long.py"))["kernel"])
    check_against_python(kernel, np.arange(4), compiles=False)


def test_a_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(bump)) is bump


def test_arguments_of_other_kinds():
    @cuda.jit
    def kernel(out, point, arrays, z, flag, nothing, function, single, *rest):
        out[0] = point.x + point[1] + z.imag + flag + (nothing is None) + single[()] + rest[1]
        for array in arrays:
            function(array, 0, by=2)

    arrays = (np.zeros(1), np.ones(2))
    check_against_python(
        kernel, np.zeros(1), Point(1, 2.5), arrays, 3j, True, None, Plain(), np.array(9), 0, 2**63
    )
    assert arrays[1].tolist() == [3, 1]


class Plain:
    """A device function of another library's."""

    py_func = staticmethod(bump.py_func)
    __call__ = py_func


def test_an_array_may_be_passed_twice():
    @cuda.jit
    def kernel(a, b):
        a[0] = 1
        b[0] += 1
        a[1] = a[0]

    launch(kernel, (1, 1), a := np.zeros(2), a)
    assert a.tolist() == [2, 2]


def test_names_and_text_that_cuda_would_misread():
    @cuda.jit
    def main(int, größe):
        hypot = np.hypot(int[0], größe)  # */ "quoted" ??/ \
        threadIdx = float = shared = done = hypot + cuda.threadIdx.x
        int[0] = threadIdx + float + shared + done
        if hypot < 0:
            print('%s "\\ \n é')

    launch(main, (1, 1), a := np.array([3.0]), 4)
    assert a[0] == 20


def random_block(chance, depth, in_loop):
    """Lines of a program whose variables change type between int and float, and stay small."""

    def atom():
        return chance.choice(["a", "b", "c", "n", "data[a_index(b)]", str(chance.randint(-3, 5))])

    def value():
        x, y = atom(), atom()
        return chance.choice(
            [
                x,
                f"({x} + {y}) % 7",
                f"({x} - {y}) // 3",
                f"{x} * {y} % -5",
                f"min({x}, {y})",
                f"{x} // 2 + 0.5",
            ]
        )

    def test():
        simple = f"{value()} {chance.choice(['<', '<=', '==', '!='])} {atom()}"
        return simple if chance.random() < 0.7 else f"{simple} {chance.choice(['and', 'or'])} {test()}"

    def nested(head, loops):
        return [head] + ["    " + line for line in random_block(chance, depth - 1, loops)]

    lines = []
    for _ in range(chance.randint(2, 3)):
        kind, (x, y) = chance.randrange(8 if depth else 4), chance.sample("abc", 2)
        if kind < 2:
            lines.append(f"{x} = {value()}" if kind else f"{x}, {y} = {value()}, {value()}")
        elif kind == 2:
            lines.append(f"data[a_index({x})] = {value()}")
        elif kind == 3:
            lines += [
                f"if {test()}:",
                "    " + chance.choice(["break", "continue"] * 2 * in_loop + ["return a, b, c"]),
            ]
        elif kind < 6:
            lines += nested(f"if {test()}:", in_loop) + nested("else:", in_loop) * (kind == 5)
        else:
            lines += nested(f"for {x} in range(int({atom()}), {chance.choice(['3', '-2, -1'])}):", True)
            lines += nested("else:", in_loop) * (kind == 7)
    return lines


@pytest.mark.parametrize("seed", range(40 if cuda.is_simulated() else 4))  # NVRTC takes seconds for each
def test_random_programs(tmp_path, seed):
    body = "\n    ".join(random_block(random.Random(seed), 3, False))
    (tmp_path / "program.py").write_text(f"""
from tilewright import cuda
a_index = cuda.jit(lambda x: int(x) % 8 - 4, device=True)
@cuda.jit(device=True)
def program(data, n):
    a, b, c = 0, n, 2
    {body}
    return a, b, c
@cuda.jit
def kernel(data, out):
    for n in range(-2, 4):
        out[n] = program(data[n], n)
""")
    data = np.random.default_rng(seed).integers(-4, 5, (6, 4)).astype(np.float64)
    kernel = runpy.run_path(str(tmp_path / "program.py"))["kernel"]
    check_against_python(kernel, data, np.zeros((6, 3)), compiles=False)
