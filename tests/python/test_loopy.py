"""`from_loopy`, against the installed Loopy."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_allclose, assert_array_equal
from tilewright._names import DTYPE_NAMES

lp = pytest.importorskip("loopy")

CASES = sorted((Path(__file__).parents[1] / "conformance").glob("*.json"))
VECTOR = "{[i]: 0<=i<n}"
PLANE = "{[i,j]: 0<=i<m and 0<=j<n}"

pytestmark = pytest.mark.filterwarnings("error::tilewright.KernelWarning")


def make(domain, instructions, *arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        return lp.make_kernel(domain, instructions, [*arguments, "..."], lang_version=(2018, 2), **options)


def run(knl, **arguments):
    return tw.from_loopy(knl).compile(target="interp", schedule="none")(**arguments)


def array_of(data):
    return np.array(data["data"], DTYPE_NAMES[data["dtype"]]).reshape(data["shape"])


@pytest.mark.parametrize("is_typed", [False, True], ids=["untyped", "typed"])
@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_conformance(path, is_typed):
    case = json.loads(path.read_text())
    inputs = {name: array_of(data) for name, data in case["inputs"].items()}
    shapes = [lp.GlobalArg(name, shape=shape) for name, shape in case.get("shapes", {}).items()]
    knl = make(case["domain"], case["instructions"], *shapes, assumptions=case.get("assumptions", ""))
    if is_typed:
        knl = lp.add_dtypes(knl, {name: array.dtype for name, array in inputs.items()})
    kernel = tw.from_loopy(knl).apply([]).specialize(target="interp")
    results = kernel(**inputs, **case["params"])
    results = results._asdict() if len(kernel.outputs) > 1 else {kernel.outputs[0]: results}
    assert results.keys() == case["outputs"].keys()
    for name, data in case["outputs"].items():
        wanted = array_of(data)
        assert_allclose(results[name], wanted, rtol=case["rtol"] * (wanted.dtype.kind == "f"), strict=True)


def test_the_text_reads_as_if_written_by_hand():
    knl = make(PLANE, "y[i] = sum(j, a[i,j]*x[j]) - 2*b[i]", assumptions="n >= 1", name="residual")
    kernel = tw.from_loopy(lp.add_dtypes(knl, {"a,x,b": np.float32}))
    assert kernel.name == "residual"
    assert kernel.text.splitlines() == [
        "domain {[i,j]: 0 <= i < m and 0 <= j < n}",
        "assume n > 0",
        "arg a: f32[m, n]",
        "arg b: f32[m]",
        "arg x: f32[n]",
        "arg y: f32[m]",
        "y[i] = sum(j, a[i, j]*x[j]) - 2*b[i] {id=y, inames=i}",
    ]


def test_types_shapes_and_assumptions_are_checked():
    knl = make(VECTOR, "y[i] = x[i]", lp.GlobalArg("x", np.float64, shape="n+2"), assumptions="n mod 4 = 0")
    assert run(knl, x=np.ones(6)).shape == (4,)
    with pytest.raises(tw.Error, match="`x` has type f32"):
        run(knl, x=np.ones(6, np.float32))
    with pytest.raises(tw.Error, match="assumes"):
        run(knl, x=np.ones(7))


def test_a_typed_kernel_has_loopys_types_and_precision():
    knl = lp.add_dtypes(make(VECTOR, "y[i] = 0.1*sqrt(x[i])"), {"x": np.float32})
    for given in (knl, lp.infer_unknown_types(knl), knl.default_entrypoint):
        assert_array_equal(run(given, x=np.float32([9])), [0.1 * 3], strict=True)


def test_loopys_own_grouping_is_kept():
    # It reads this as i*(3 % 2), and Python would not.
    assert_array_equal(run(make(VECTOR, "y[i] = i*3%2 - (i - 1) + -i**2"), n=3), [1, 0, -3])


@pytest.mark.parametrize(
    ("declaration", "strides"),
    [({"order": "F"}, (4, 8)), ({"dim_tags": "N0,N1"}, (4, 8)), ({"strides": "(8, 1)"}, (32, 4))],
)
def test_layouts(declaration, strides):
    y = run(
        make(PLANE, "y[i,j] = 10*i + j", lp.GlobalArg("y", np.int32, shape="m,n", **declaration)), m=2, n=3
    )
    assert y.strides == strides
    assert_array_equal(y, [[0, 1, 2], [10, 11, 12]])


@pytest.mark.parametrize("domain", [PLANE, ["{[i]: 0<=i<m}", "{[j]: 0<=j<n}"]])
@pytest.mark.parametrize(("priority", "digits"), [("i,j", 1234), ("j,i", 1324)])
def test_priorities_decide_the_nesting(domain, priority, digits):
    knl = lp.prioritize_loops(make(domain, "y[0] = 10*y[0] + x[i,j]"), priority)
    assert run(knl, x=np.int32([[1, 2], [3, 4]]), y=np.int32([0])) == [digits]


@pytest.mark.parametrize(
    ("domain", "wanted"),
    [
        ("{[i,j]: 0<=i<n and j=2i}", [0, 2, 4, 6]),
        ("{[i,j]: 0<=i<n and j=1}", [1, 1, 1, 1]),
        ("{[i,j]: 0<=i<n and 0<=j<=7 and exists a: 3a <= i + j <= 3a + 1}", [21, 16, 19, 21]),
    ],
)
def test_domains_that_isl_rewrites(domain, wanted):
    assert_array_equal(run(make(domain, "y[i] = sum(j, j)"), n=4), wanted)


def test_dependencies_pass_through_barriers_and_no_ops():
    instructions = """
        x[k] = 0 {id=clear, dep=pause}
        ... nop {id=pause, dep=wall}
        ... gbarrier {id=wall, dep=copy}
        y[i] = x[i] {id=copy, dep=*}
    """
    results = run(make([VECTOR, "{[k]: 0<=k<n}"], instructions), x=np.ones(1))
    assert (results.x, results.y) == (0, 1)


@pytest.mark.parametrize("subscript", ["at[j]", "j*j + 3"])
def test_a_temporary_keeps_a_shape_that_its_subscripts_do_not_show(subscript):
    instructions = [
        "t[i] = 1 {id=few}",
        f"t[{subscript}] = at[j] {{id=scatter, dep=few}}",
        f"y[k] = t[{subscript.replace('j', 'k')}] + t[0] {{dep=scatter}}",
    ]
    temporary = lp.TemporaryVariable("t", np.int32, shape=lp.symbolic.parse("(m//2 + 1,)"))
    knl = make("{[i,j,k]: 0<=i<2 and 0<=j,k<3 and k<m}", instructions, temporary, assumptions="m >= 3")
    assert_array_equal(run(knl, at=np.int32([7, 2, 5]), m=15), [8, 3, 6])


def test_a_temporary_with_affine_subscripts_is_not_cleared():
    knl = make(VECTOR, ["<> t[(n-1-i)//2, i%2] = i", "y[i] = t[(n-1-i)//2, i%2]"])
    assert "clear" not in tw.from_loopy(knl).text


def test_a_split_without_tags_is_only_another_kernel():
    assert_array_equal(run(lp.split_iname(make(VECTOR, "y[i] = i"), "i", 4), n=6), np.arange(6))


def test_an_unused_argument_is_named():
    with pytest.warns(tw.KernelWarning, match="no statement uses `spare`"):
        tw.from_loopy(make(VECTOR, "y[i] = i", lp.ValueArg("spare", np.float32)))


def calling_kernel():
    with warnings.catch_warnings(action="ignore"):
        callee = lp.make_function("{[k]: 0<=k<4}", "q[k] = 2*p[k]", name="twice")
    caller = make("{[i]: 0<=i<4}", "[i]: y[i] = twice([i]: x[i])")
    return lp.merge([caller, callee])


def with_table():
    table = lp.TemporaryVariable(
        "t", initializer=np.ones(4), shape=lp.auto, read_only=True, address_space=lp.AddressSpace.GLOBAL
    )
    return make("{[i]: 0<=i<4}", "y[i] = t[i]", table)


def copying(*arguments, **options):
    return make(VECTOR, "y[i] = x[i]", *arguments, **options)


LACKING = {
    "the iname `i_inner`: the tag `l.0`": lambda: lp.split_iname(copying(), "i", 4, inner_tag="l.0"),
    "`x`: the type complex64": lambda: copying(lp.GlobalArg("x", np.complex64, shape="n")),
    "a complex number": lambda: make(VECTOR, "y[i] = 1j*x[i]"),
    "the statement `cube`: the function `cbrt`": lambda: make(VECTOR, "y[i] = cbrt(x[i]) {id=cube}"),
    "the reduction `argmax`": lambda: make(VECTOR, "top, at = argmax(i, x[i], i)"),
    "a call to the kernel `twice`": calling_kernel,
    "a `CInstruction`": lambda: make(VECTOR, [lp.CInstruction("i", "f();")]),
    "a preamble": lambda: copying(preambles=[("0", "#define A 1")]),
    "the temporary `t`: its `initializer`": with_table,
    "the argument `x`: an image": lambda: copying(lp.ImageArg("x", np.float32, shape=("n",))),
    "the argument `x`: an offset": lambda: copying(lp.GlobalArg("x", shape="n", offset=3)),
    "the axis tag `sep`": lambda: make(
        VECTOR, "y[i] = x[i,0]", lp.GlobalArg("x", shape="n,2", dim_tags="c,sep")
    ),
    "a linear subscript": lambda: make(VECTOR, "y[i] = x[[i]]", lp.GlobalArg("x", shape="n,2")),
    "the option `conflicts`": lambda: make(VECTOR, ["y[i] = 1 {groups=g}", "z[i] = 2 {conflicts=g}"]),
    "`preprocess_kernel`": lambda: lp.preprocess_kernel(lp.add_dtypes(copying(), {"x": np.float32})),
}


@pytest.mark.parametrize("feature", LACKING)
def test_what_cannot_be_carried_over_is_named(feature):
    with pytest.raises(tw.Error, match=f"cannot carry over from Loopy.*{feature}"):
        tw.from_loopy(LACKING[feature]())


def test_one_of_several_kernels_is_chosen_by_name():
    both = lp.merge([make(VECTOR, f"y[i] = {value}", name=name) for name, value in [("one", 1), ("two", 2)]])
    assert tw.from_loopy(both, entrypoint="two").compile(target="interp")(n=1) == [2]
    with pytest.raises(tw.Error, match="choose one of the kernels one, two"):
        tw.from_loopy(both)
    with pytest.raises(TypeError, match="not str"):
        tw.from_loopy("y[i] = 1")
