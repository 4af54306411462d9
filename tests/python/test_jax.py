"""JAX's arrays, on its default device."""

import os

import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_array_equal

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
jnp = jax.numpy


def test_results_are_jax_arrays_on_the_inputs_device(matmul, a, b):
    given = jnp.asarray(a)
    c = matmul(a=given * 2, b=jnp.asarray(b))
    assert isinstance(c, jax.Array) and c.device == given.device
    assert_array_equal(c + 1, 2 * a @ b + 1)


def test_a_call_waits_for_an_array_that_is_still_being_computed(scale):
    count = jax.jit(lambda x: jax.lax.fori_loop(0, 5000, lambda _, x: jnp.roll(x, 1) + 1, x))
    scale(x=count(jnp.zeros(5000)), alpha=1.0)
    assert_array_equal(scale(x=count(jnp.ones(5000)), alpha=2.0), np.full(5000, 10002))


def test_bf16():
    double = tw.make_kernel("{[i]: 0<=i<n}", ["arg x, y: bf16", "y[i] = 2*x[i]"])
    x = jnp.arange(9, dtype=jnp.bfloat16)
    assert_array_equal(double(x=x), 2 * x, strict=True)


def test_a_written_array_comes_back_anew_unless_jax_marks_it_read_only(scale):
    y = jnp.arange(3.0)
    assert y.tolist() == [0, 1, 2]
    if "versioned" in repr(y.__dlpack__(max_version=(1, 0))):  # only those capsules have flags
        with pytest.raises(tw.Error, match="`y` is read-only"):
            scale(x=jnp.ones(3), y=y, alpha=5.0)
        return
    result = scale(x=jnp.ones(3), y=y, alpha=5.0)
    assert result.tolist() == [5, 5, 5]
    assert result.unsafe_buffer_pointer() == y.unsafe_buffer_pointer()


def test_arguments_with_layouts(matmul, a, b):
    c = matmul.layout(["a", "c"], "column_major").parallel("i")(a=jnp.asarray(a), b=jnp.asarray(b))
    assert_array_equal(c, a @ b)


def test_arrays_without_data_are_named(scale):
    with pytest.raises(tw.Error, match="`x` cannot be used as an array"):
        jax.jit(lambda x: scale(x=x, alpha=2.0))(np.ones(2))
    deleted = jnp.ones(2)
    deleted.delete()
    with pytest.raises(tw.Error, match="`x` cannot be used as an array"):
        scale(x=deleted, alpha=2.0)
