"""f16 and bf16 arrays, and `precision`."""

import ml_dtypes
import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("target", ["interp", "cpu", "sim"])
@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_16_bit_products_are_summed_in_f32_and_rounded_once(a, b, name, dtype, target):
    kernel = tw.make_kernel(
        "{[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}", [f"arg a, b, c: {name}", "c[i,j] = sum(k, a[i,k]*b[k,j])"]
    )
    a, b = 11 * a, 7 * b
    c = kernel.compile(target=target)(a=a.astype(dtype), b=np.asfortranarray(b.astype(dtype)))
    assert c.dtype == dtype
    assert_array_equal(c.view(np.uint16), (a @ b).astype(dtype).view(np.uint16))


def test_a_cpu_takes_any_precision_and_keeps_f32(matmul, a, b):
    a += 2**-12
    assert_array_equal(matmul.compile(target="interp", precision="split")(a=a, b=b), a @ b)
    assert_array_equal(matmul(a=a, b=b, precision="tf32"), a @ b)
    builds = matmul.build_count
    matmul(a=a, b=b, precision="tf32")
    assert matmul.build_count == builds


def test_an_unknown_precision_is_refused(matmul, a, b):
    with pytest.raises(tw.Error, match="default, split or tf32, not `half`"):
        matmul(a=a, b=b, precision="half")
    with pytest.raises(tw.Error, match="Did you mean `split`"):
        matmul.compile(precision="splt")


def test_a_kernel_may_have_an_argument_called_precision():
    kernel = tw.make_kernel("{[i]: 0<=i<n}", "y[i] = precision*x[i]")
    assert kernel.compile(target="interp")(x=np.ones(1), precision=2.0) == [2]
    assert kernel.compile(target="interp", precision=3.0)(x=np.ones(1)) == [3]


def test_precision_reaches_the_schedule(matmul, a, b, tmp_path):
    schedule = tmp_path / "parts.sched"
    schedule.write_text("split_operands c")
    with pytest.raises(tw.Error, match="precision split"):
        matmul.compile(target="interp", schedule=schedule)
    split = matmul.compile(target="interp", schedule=schedule, precision="split")
    assert_array_equal(split(a=a, b=b), a @ b)
    with pytest.raises(tw.Error, match="precision split"):
        split(a=a, b=b, precision="default")
