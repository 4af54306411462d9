"""Numbers have Numba's types and Python's arithmetic."""

import cmath
import itertools
import math
import operator

import numpy as np
import pytest
import tilewright as tw
from cuda_peers import (  # noqa: F401
    check_against_compiled,
    check_against_python,
    launch,
    pytestmark,
    simulating_numba,
)
from tilewright import cuda, float32, float64, int32, uint8, void
from tilewright.cuda._arithmetic import result_type
from tilewright.cuda._errors import Refusal

DTYPES = [np.dtype(code) for code in "?bhilBHILfdFD"]
OPERATORS = {
    "+": operator.add,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "&": operator.and_,
    "<<": operator.lshift,
}


def test_operators_and_joins_give_numbas_types():
    numba = simulating_numba()
    context = numba.core.typing.Context()
    context.refresh()
    for a, b in itertools.product(DTYPES, DTYPES):
        theirs = numba.from_dtype(a), numba.from_dtype(b)
        assert numba.from_dtype(np.promote_types(a, b)) == context.unify_types(*theirs), (a, b)
        for symbol, function in OPERATORS.items():
            if (a, symbol, b) == (bool, "**", np.int32):  # a float32 in Numba, and an int64 here
                continue
            try:
                ours = numba.from_dtype(result_type(symbol, a, b))
            except Refusal:
                assert {a.kind, b.kind} & set("c" if symbol in "//%" else "fc"), (a, symbol, b)
                continue
            assert ours == context.resolve_function_type(function, theirs, {}).return_type, (a, symbol, b)


def test_promotion_shows_in_results():
    @cuda.jit
    def kernel(x, small, big, out):
        out[0] = x[0] * 0.1
        out[1] = x[0] * float32(0.1)
        out[2] = x[0] * small[0] / np.float32(7)
        out[3] = small[0] + small[1]
        out[4] = uint8(small[0] + small[1])
        out[5] = big[0] * big[0]
        out[6], out[13] = x[0] ** 3, float(x[1]) * x[0]
        wide, narrow = 0, x[0]
        for item in x:
            wide += item
            narrow += item
        out[7], out[8] = wide, narrow
        either = big[0] if x[0] > 0 else x[0]
        out[9] = either
        either = x[0]
        out[10] = either / x[1]
        out[11] = -small[0] < 0
        out[12] = 10**-3 + (2**64 - 1) % 10

    x = np.array([0.1, 1e-9, 3.3], np.float32)
    arguments = x, np.array([200, 100], np.uint8), np.array([2**31 - 1], np.int32), np.zeros(14)
    check_against_compiled(kernel, *arguments, rtol=1e-15)


def test_integers_wrap_at_64_bits():
    @cuda.jit
    def kernel(out, h, u):
        for i in range(4):
            h = h * 6364136223846793005 + 1
            u = (u ^ (u >> np.uint64(7))) * np.uint64(0x9E3779B97F4A7C15)
            out[i] = h % 1000 + (h >> 60) + int(u % np.uint64(1000)) + (~h & 15) + (1 << i + 40)

    check_against_compiled(kernel, np.zeros(4, np.int64), 12345, np.uint64(99))


def test_signs_and_complements_wrap_at_the_operands_width():
    @cuda.jit
    def kernel(out, byte, word, lowest):
        out[0], out[1], out[2], out[3] = ~word >> 3, -byte // 2, -lowest, ~abs(byte > 0)
        out[4] = math.copysign(1.0, -0.5 // -(word + 0.0))

    check_against_compiled(kernel, np.zeros(5), np.uint8(3), np.uint32(12), np.int16(-(2**15)))


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
def test_division_rounds_down(dtype):
    @cuda.jit
    def kernel(a, b, out):
        i = cuda.grid(1)
        out[0, i], out[1, i] = divmod(a[i], b[i])
        out[2, i], out[3, i] = a[i] // 4, a[i] % 4

    pairs = itertools.product([-7.5, -6, -1, 0, 1, 6, 7.5], [-3, -2.5, -1, 1, 2.5, 3])
    a, b = np.array(list(pairs)).T.astype(dtype)
    launch(kernel, (1, len(a)), a, b, out := np.zeros((4, len(a))))
    np.testing.assert_array_equal(out, [a // b, a % b, a // 4, a % 4])


def test_comparisons_of_signed_and_unsigned_are_exact():
    @cuda.jit
    def kernel(out, signed, unsigned):
        out[:] = signed < unsigned, signed == unsigned, signed >= unsigned, unsigned <= signed

    for signed, unsigned in [(-1, 2**64 - 1), (2**62 + 1, 2**62), (5, 5)]:
        kernel[1, 1](out := np.zeros(4, bool), signed, np.uint64(unsigned))
        assert out.tolist() == [signed < unsigned, signed == unsigned, signed >= unsigned, unsigned <= signed]


def test_built_in_functions():
    @cuda.jit
    def kernel(xs, out):
        for i, x in enumerate(xs):
            out[i, :6] = abs(x), min(x, 1, 0.5), max((x, -1)), round(x), int(x), bool(x)
            out[i, 6:] = (
                round(x, 1),
                round(x, 2),
                round(x * 100, -1),
                pow(x, 2),
                2 ** int(abs(x)),
                x**-2 if x else 0,
            )

    check_against_python(kernel, (-2.5, -0.75, 0.0, 0.15, 0.25, 1.5, 2.675), np.zeros((7, 12)), rtol=1e-15)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 2e-6), (np.float64, 4e-15)])
def test_math(dtype, rtol):
    @cuda.jit
    def kernel(x, y, out):
        out[0] = math.sqrt(x), math.exp(x), math.exp2(x), math.expm1(x), math.log(x), math.log(y, x)
        out[1] = math.log2(x), math.log10(x), math.log1p(x), math.sin(x), math.cos(x), math.tan(x)
        out[2] = math.asin(x), math.acos(x), math.atan(x), math.sinh(x), math.cosh(x), math.tanh(x)
        out[3] = math.asinh(x), math.acosh(y), math.atanh(x), math.erf(x), math.erfc(x), math.gamma(x)
        out[4] = (
            math.lgamma(x),
            math.floor(-y),
            math.ceil(y),
            math.trunc(float(-y)),
            math.fabs(-x),
            math.cbrt(y),
        )
        out[5] = (
            math.atan2(x, y),
            math.hypot(x, y),
            math.copysign(x, -y),
            math.fmod(y, x),
            math.pow(y, x),
            y**x,
        )
        out[6] = math.degrees(x), math.radians(x), math.remainder(y, x), math.ldexp(x, 3), *math.frexp(y)
        out[7] = (
            *math.modf(-y),
            math.isnan(x),
            math.isinf(-math.inf * x),
            math.isfinite(math.nan),
            math.sqrt(9),
        )
        out[8] = np.sin(x), np.arctan2(x, y), np.abs(-x), np.maximum(x, y), np.minimum(x, np.nan), np.rint(y)

    check_against_python(kernel, dtype(0.375), dtype(5.75), np.zeros((9, 6)), rtol=rtol)


def test_what_is_whole_in_python_serves_as_an_integer():
    @cuda.jit
    def kernel(out, x):
        last = min(math.floor(x) + 1, len(out) - 1)
        for i in range(math.ceil(x / 2)):
            out[last - i] = i + 1

    check_against_python(kernel, np.zeros(6), 3.5)


def test_a_float32_stays_one_in_math():
    @cuda.jit
    def kernel(x, out):
        out[0], out[1] = math.sqrt(x), math.nextafter(x, x + x)

    kernel[1, 1](np.float32(2), out := np.zeros(2))
    assert out.tolist() == [float(np.sqrt(np.float32(2))), 2 + 2**-22]


def test_complex_numbers():
    @cuda.jit
    def kernel(z, w, out):
        out[0] = z + w, z - 1, -z * w, z / w, 2 / w, z**3
        out[1] = z**w, abs(z), z == w, z != 0, z.real, complex(z.imag)
        out[2] = cmath.exp(z), cmath.log(z), cmath.sqrt(z), cmath.sqrt(w), cmath.sin(z), cmath.cos(z)
        out[3] = (
            cmath.sinh(z),
            cmath.cosh(z),
            cmath.phase(w),
            cmath.rect(*cmath.polar(w)),
            np.exp(z),
            (z - z) ** w.real**2,
        )

    check_against_python(kernel, 1.5 + 0.5j, -2 - 0.25j, np.zeros((4, 6), complex), rtol=1e-14)


def test_ufuncs_write_to_an_array():
    @cuda.jit
    def kernel(x, out):
        np.hypot(x, 4, out)

    check_against_python(kernel, np.array([3.0, 0]), np.zeros((2, 2)), rtol=1e-15)


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_numpys_operators(dtype):
    @cuda.jit
    def kernel(x, y, out):
        out[0] = (
            np.add(x, y),
            np.subtract(x, y),
            np.multiply(x, y),
            np.divide(x, 4),
            np.mod(x, y),
            np.square(x),
        )
        out[1] = np.sign(x), np.sign(y), np.sign(x - x), np.negative(x), np.floor_divide(x, y), np.power(y, 3)
        out[2] = (
            np.less(x, y),
            np.equal(x, y),
            np.logical_and(x, 0),
            np.logical_xor(x, y),
            np.logical_not(x),
            np.real(x),
        )
        out[3] = (
            np.left_shift(int(y), 2),
            np.invert(int(x)),
            np.bitwise_or(int(y), 8),
            np.conj(x * 1j).imag,
            np.iinfo(np.int16).max,
            np.finfo(np.float32).eps,
        )

    check_against_python(kernel, dtype(-7), dtype(3), np.zeros((4, 6)))


@pytest.mark.parametrize("dtype", [np.bool_, np.int16, np.float32])
def test_reductions_of_an_array(dtype):
    @cuda.jit
    def kernel(a, out):
        for i in range(2):
            out[i, :6] = a.sum(), a[i].prod(), np.mean(a[i]), a.min(), np.max(a[:, i]), a[i].all()
            out[i, 6:] = (
                a.any(),
                sum(a[i]),
                sum((i, 2), 0.5),
                min(a[i]),
                max(a[i]),
                np.maximum(a[i, 1], 0) * a[0, 1],
            )

    a = np.array([[200, 100.1, 3], [0, 7.7, 90]]).astype(dtype)
    check_against_python(kernel, a, np.zeros((2, 12)), rtol=2e-7)


def test_halves_and_bit_patterns():
    @cuda.jit
    def kernel(h, out):
        h[2] = h[0] * h[1] + h[0]
        out[0] = float32(h[0]).view(np.int32)
        out[1] = np.int64(h[0] > h[1]).view(np.float64) > 0

    check_against_python(kernel, np.array([0.7, 0.3, 0], np.float16), np.zeros(2, np.int64))


def scale(a, factor):
    a[0] *= factor


@pytest.mark.parametrize(
    "signature",
    ["void(float64[:], int32)", "(f8[::1], i4)", void(float64[:], int32), (float64[:], int32), "numba"],
    ids=str,
)
def test_a_signature_converts_numbers_and_checks_arrays(signature):
    if signature == "numba":
        numba = simulating_numba()
        signature = numba.void(numba.float64[:], numba.int32)
    kernel = cuda.jit(signature)(scale)
    a = cuda.to_device(np.ones(1))
    for _ in range(2):
        kernel[1, 1](a, 2.75)
    assert a[0] == 4
    with pytest.raises(
        TypeError, match=r"scale is declared as void\(float64.*given \(float32\[::1\], int64\)"
    ):
        kernel[1, 1](np.ones(1, np.float32), 2)


def test_a_signature_may_have_records():
    record = np.dtype([("x", np.float32), ("y", np.float32), ("z", np.float32)])

    def move(points, by):
        points[0].x += by.z

    for type in (tw.from_dtype(record), simulating_numba().from_dtype(record)):
        points = np.array([(1, 2, 3)], record)
        cuda.jit((type[:], type))(move)[1, 1](points, points[0].copy())
        assert points.tolist() == [(4, 2, 3)]


def test_the_nearest_of_several_signatures_is_chosen():
    kernel = cuda.jit(["void(float64[:], int64)", "void(float64[:], float64)"])(scale)
    for factor in (3, np.float32(0.5)):
        kernel[1, 1](a := np.ones(1), factor)
        assert a[0] == factor


@pytest.mark.parametrize("text", ["void(float33[:])", "void(float32[1])", "print(1)", "void(", "int32.name"])
def test_text_that_is_no_signature(text):
    with pytest.raises(tw.Error, match="is no signature"):
        cuda.jit(text)


def test_each_list_of_types_has_one_variant():
    kernel = cuda.jit(scale)
    singles, doubles = cuda.to_device(np.ones(3, np.float32)), cuda.to_device(np.ones(3))
    for _ in range(2):
        for a, factor in [
            (singles, 2),
            (singles, 0.5),
            (doubles, np.int8(3)),
            (doubles[::2], True),
            (singles[1:], 5),
        ]:
            kernel[1, 1](a, factor)
    assert len(kernel.signatures) == 4
    assert (list(singles), list(doubles)) == ([1, 25, 1], [9, 1, 1])


def test_types_serve_the_host_too():
    assert np.zeros(1, float32).dtype == np.float32
    assert cuda.float32 is tw.f4 is float32
    assert type(int32(3.7)) is np.int32
    assert cuda.device_array(1, simulating_numba().uint8).dtype == np.uint8
