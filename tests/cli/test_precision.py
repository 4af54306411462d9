"""16-bit types in files, and --precision."""

import ml_dtypes
import numpy as np
import pytest

DTYPES = {"bf16": ml_dtypes.bfloat16, "f16": np.float16}
PRODUCT = "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\nc[i,j] = sum(k, a[i,k]*b[k,j])\n"
RUN = "run half.tw --in a=a.npy --in b=b.npy --out c=c.npy"


@pytest.fixture(params=DTYPES)
def half(request, tw):
    tw.write("half.tw", f"{PRODUCT}arg a, b, c: {request.param}")
    return request.param


@pytest.fixture
def operands():
    """Their sums are exact in f32, but not in 16 bits."""
    random = np.random.default_rng(0)
    return [random.integers(-99, 99, shape).astype(np.float32) for shape in [(9, 5), (5, 11)]]


@pytest.mark.parametrize("target", ["interp", "cpu", "sim"])
def test_16_bit_files_go_in_and_out(tw, half, operands, target):
    a, b = operands
    tw.save(a=a.astype(DTYPES[half]), b=b.astype(DTYPES[half]), expected=(a @ b).astype(DTYPES[half]))
    assert f"precision {half}+f32" in tw(f"{RUN} --target {target}").stdout
    assert (tw.directory / "c.npy").read_bytes() == (tw.directory / "expected.npy").read_bytes()


def test_f32_files_are_rounded_on_the_way_in_and_come_back_as_f32(tw, half, operands):
    def rounded(array):
        return array.astype(DTYPES[half]).astype(np.float32)

    a, b = operands[0] + np.float32(99.001), operands[1]
    tw.save(a=a, b=b)
    output = tw.json(f"{RUN} --target interp")["outputs"]["c"]
    assert (output["type"], output["saved_as"]) == (half, "f32")
    np.testing.assert_array_equal(tw.load("c"), rounded(rounded(a) @ b), strict=True)


def test_f32_output_can_be_asked_for(tw, operands):
    a, b = operands
    tw.write("half.tw", f"{PRODUCT}arg c: bf16")
    tw.save(a=a, b=b)
    assert "--save-f32" in tw(f"{RUN} --target interp").stdout
    expected = tw.load("c").view(ml_dtypes.bfloat16).astype(np.float32)
    assert "as f32" in tw(f"{RUN} --target interp --save-f32").stdout
    np.testing.assert_array_equal(tw.load("c"), expected, strict=True)


def test_only_f32_is_converted_and_overflow_is_reported(tw, operands):
    a, b = operands
    tw.write("half.tw", f"{PRODUCT}arg a, b: f16")
    tw.save(a=a.astype(ml_dtypes.bfloat16), b=b)
    assert "`a` has type bf16, but the kernel needs f16" in tw.error(RUN)
    tw.save(a=np.full_like(a, 70000))
    assert "`a` holds 70000, which is infinite as f16" in tw(f"{RUN} --target interp").stderr


def test_bench_checks_16_bit_products_beside_an_f32_peer(tw, half):
    report = tw.json("bench half.tw --target cpu --rounds 1 -D m=20 -D n=24 -D l=30")
    assert report["results"][0]["precision"] == f"{half}+f32"
    assert 1e-5 < report["results"][0]["check"]["relative_error"] < 3e-3
    assert (report["peer"]["product"], report["peer"]["computes_the_same"]) == ("sgemm NN 20x24x30", False)


@pytest.mark.parametrize("precision", ["default", "split", "tf32"])
@pytest.mark.parametrize("command", ["plan", "emit", "bench"])
def test_a_precision_that_is_not_used_is_not_named(tw, command, precision):
    line = f"{command} matmul.tw -D m=8 -D n=8 -D l=8 --target sim:avx2 --precision {precision}"
    assert tw.json(line)["precision"] == "f32"


def test_an_unknown_precision_is_a_wrong_command_line(tw):
    assert "Did you mean `tf32`?" in tw.error("plan matmul.tw --precision tf23", status=2)


def test_split_operands_are_asked_for_named_and_checked(tw):
    kernel = "matmul.tw -D m=6 -D n=5 -D l=40 --target interp"
    tw.write("parts.sched", "split_operands c")
    assert "--precision split" in tw.error(f"plan {kernel} --schedule parts.sched")
    tw.write("saved.sched", tw(f"plan {kernel} --precision split --schedule parts.sched").stdout)
    assert "precision split" in (tw.directory / "saved.sched").read_text()
    report = tw.json(f"bench {kernel} --precision split --schedule saved.sched --schedule none")
    assert [result["precision"] for result in report["results"]] == ["split", "f32"]
    assert report["precision"] == "split"


@pytest.mark.parametrize(("precision", "least", "most"), [("split", 0, 1e-6), ("tf32", 1e-4, 2e-3)])
def test_tensor_cores_get_the_precision_that_was_asked_for(tw, precision, least, most):
    kernel = f"matmul.tw -D m=64 -D n=64 -D l=64 --target sim:sm_90a --precision {precision}"
    tw.write("saved.sched", tw(f"plan {kernel}").stdout)
    assert tw.json(f"emit {kernel} --schedule saved.sched") == tw.json(f"emit {kernel}")
    (result,) = tw.json(f"bench {kernel}")["results"]
    assert (result["precision"], result["tensor_cores"]) == (precision, True)
    assert least < result["check"]["relative_error"] < most
