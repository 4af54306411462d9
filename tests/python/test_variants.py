"""Steps as methods, and what a variant can do."""

import ast
import copy
import inspect
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_array_equal
from tilewright import _native, _steps

ROOT = Path(__file__).parents[2]


class Recorder(tw.Kernel):
    def apply(self, steps):
        return steps


def test_the_methods_are_those_of_the_table():
    script = runpy.run_path(str(ROOT / "python/write_steps.py"))
    wanted = script["text_for"](_native.step_table())
    assert ast.dump(ast.parse(inspect.getsource(_steps))) == ast.dump(ast.parse(wanted)), (
        "run python/write_steps.py"
    )


def test_no_step_is_hidden_by_another_attribute():
    for name, usage, summary in _native.step_table():
        documentation = " ".join(getattr(tw.Variant, name).__doc__.split())
        assert documentation == f"{summary} {usage}"


@pytest.mark.parametrize(
    ("call", "line"),
    [
        (lambda k: k.split("i", 64, 8, lead=1, names=["a", "b", "c"]), "split i 64 8 -> a b c lead=1"),
        (lambda k: k.split("i", np.int64(4)), "split i 4"),
        (lambda k: k.fission("j", after="c"), "fission j after c"),
        (lambda k: k.skew("j", by="i", factor=-2), "skew j by i -2"),
        (lambda k: k.layout(["a", "b"], "order[1,0]"), "layout a b order[1,0]"),
        (lambda k: k.extract("c", over=["i", "k"], name="t"), "extract c over i k as t"),
        (
            lambda k: k.stage("a", at="k0", within="c", name="s[k1,i1]", memory="shared", f32=True, pad=0),
            "stage a at k0 in c as s[k1,i1] shared f32 pad=0",
        ),
        (lambda k: k.grid("i", "j", group=8, persistent=True), "grid i j persistent group=8"),
        (lambda k: k.ring(["sa", "sb"], 3), "ring sa sb 3"),
        (lambda k: k.role("load", "sa", "sb", registers=40), "role load sa sb registers=40"),
    ],
)
def test_a_method_writes_its_step(matmul, call, line):
    assert call(Recorder(matmul._choices)) == line


def test_a_step_returns_a_new_variant(matmul, a, b):
    tiled = matmul.split("i", 2).split("j", 8).reorder("i0", "j0", "k", "i1", "j1")
    fast = tiled.stage("c", at="j0", name="sums", memory="register").vectorize("j1", 8).parallel("i0")
    assert (len(matmul.steps), len(tiled.steps), len(fast.steps)) == (0, 3, 6)
    assert "sums" in fast.tree and "sums" not in tiled.tree and "i0" not in matmul.tree
    assert matmul.apply(fast.schedule).tree == fast.tree
    assert_array_equal(fast(a=a, b=b), a @ b)
    assert_array_equal(fast.compile(target="sim:avx2", m=7)(a=a, b=b), a @ b)


def test_a_variant_runs_its_own_steps():
    # In f32 the order of these terms shows.
    total = tw.make_kernel("{[i]: 0<=i<n}", "y[0] = y[0] + x[i]")
    x = np.float32([1, 2**24, -(2**24)])
    assert total.apply([])(x=x, y=np.zeros(1, np.float32)) == 0
    assert total.reverse("i")(x=x, y=np.zeros(1, np.float32)) == 1


def test_a_refusal_has_its_parts(matmul):
    with pytest.raises(tw.Refusal, match=r"^step 2, parallel k0: iterations k0=0 and k0=1") as caught:
        matmul.split("k", 4).parallel("k0")
    refusal = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(refusal, tw.Error)
    assert (refusal.step, refusal.number) == ("parallel k0", 2)
    assert "both update c[0,0]" in refusal.reason and "rfactor c k0" in refusal.remedy


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda k: k.split("ii", 4), "there is no loop `ii`"),
        (lambda k: k.split("i", 2.5), "whole number"),
        (lambda k: k.split("i", 4).fix("size", 3), "step 2, fix size 3"),
        (lambda k: k.unroll("i 2; parallel i"), "is not one step"),
        (lambda k: k.split("i", 4).compile(schedule="none"), "has its steps already"),
        (lambda k: k.specialize(q=3), "no size or scalar `q`"),
        (lambda k: k.specialize(types={"q": "f32"}), "no array or scalar `q`"),
        (lambda k: k.specialize(types={"a": complex}), "`a` cannot be"),
    ],
)
def test_a_mistake_is_named(matmul, call, reason):
    with pytest.raises(tw.Error, match=reason):
        call(matmul)


def test_steps_may_rely_on_sizes_and_precision(matmul, a, b):
    with pytest.raises(tw.Refusal, match="constant"):
        matmul.unroll("k")
    for known in (matmul.specialize(l=5), matmul.split("i", 2).fix("l", 5)):
        unrolled = known.unroll("k").compile(target="interp")
        assert_array_equal(unrolled(a=a, b=b), a @ b)
        with pytest.raises(tw.Error, match="`a` has shape"):
            unrolled(a=a[:, :4], b=b[:4])
    with pytest.raises(tw.Refusal, match="precision split"):
        matmul.split_operands("c")
    with pytest.raises(tw.Refusal, match="precision split"):
        matmul.specialize(precision="split").split_operands("c").specialize(precision="default")


def test_types_are_declared_by_name_or_dtype(matmul):
    half = matmul.specialize(types={"a": "bf16", "b": ml_dtypes.bfloat16, "c": np.dtype("float16")})
    assert half.types == {"a": "bf16", "b": "bf16", "c": "f16"}
    assert half.specialize(types={"a": "bf16"}).text == half.text
    assert matmul.specialize(types={"a": np.float64}).types["c"] == "f64"
    with pytest.raises(tw.Error, match="the type of `a` is declared twice"):
        half.specialize(types={"a": "f32"})


@pytest.mark.parametrize(("target", "mark"), [("cpu:avx2", "_mm256"), ("cuda:sm_90a", "__global__")])
def test_source_is_what_the_program_emits(matmul, tmp_path, target, mark):
    (tmp_path / "kernel.tw").write_text(matmul.text)
    program = Path(_native.__file__).parent / "bin/tilewright"
    command = [program, "emit", "kernel.tw", "--target", target, "--threads=2", "-Dn=96"]
    emitted = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert mark in emitted
    assert matmul.source(target=target, threads=2, n=96) == emitted
    assert matmul.plan(target=target, threads=2, n=96).source() == emitted


def test_a_compiled_kernel_keeps_the_schedule_that_it_read(matmul, tmp_path):
    path = tmp_path / "mine.sched"
    path.write_text("split i 4 -> tile row")
    compiled = matmul.compile(target="interp", schedule=path)
    path.unlink()
    assert "tile" in compiled.source(target="cpu")


def test_kernels_can_be_pickled_and_copied(scale):
    compiled = scale.split("i", 2).compile(target="interp", alpha=3.0)
    for other in (pickle.loads(pickle.dumps(compiled)), copy.copy(compiled)):
        assert repr(other) == "<CompiledKernel kernel(x, alpha) -> y: split i 2>"
        assert other(x=np.ones(1)) == [3]


def test_arguments_go_by_name(scale):
    with pytest.raises(TypeError, match="by name"):
        scale(np.ones(1), 2.0)


def test_importing_loads_nothing_slow():
    script = (
        "import sys, tilewright; print(*sorted({'numpy', 'subprocess', 'json', 'loopy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
    assert all(hasattr(tw, name) for name in tw.__all__)
