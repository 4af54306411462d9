import numpy as np
import pytest
import tilewright as tw
from tilewright import _libraries

PLANE = "{[i,j]: 0<=i<m and 0<=j<n}"


@pytest.fixture(scope="module")
def strided():
    return tw.make_kernel(PLANE, ["arg x: strides[1,ldx]", "arg y: strides[1,ldy]", "y[i,j] = x[i,j] + j"])


def test_arrays_with_the_layout_are_not_copied(strided, a, monkeypatch):
    for method in ("dense_copy", "assign"):
        monkeypatch.setattr(_libraries.Library, method, lambda *_: pytest.fail("an array was copied"))
    whole = np.full((20, 5), -1, np.float32, order="F")
    whole[:7] = a
    strided(x=whole[:7], y=whole[10:17])
    np.testing.assert_array_equal(whole[10:17], a + np.arange(5))
    assert (whole[7:10] == -1).all()
    assert (whole[17:] == -1).all()
    made = strided(x=np.asfortranarray(a))
    assert made.flags.f_contiguous
    np.testing.assert_array_equal(made, a + np.arange(5))


def test_other_arrays_are_copied(strided, a):
    y = np.zeros((7, 10), np.float32)
    strided(x=a[::-1], y=y[:, ::2], ldy=9)
    np.testing.assert_array_equal(y[:, ::2], a[::-1] + np.arange(5))
    assert not y[:, 1::2].any()


def test_overlapping_arrays_are_refused(strided):
    whole = np.zeros((9, 5), np.float32, order="F")
    with pytest.raises(tw.Error, match="`y` is written, so it may not share memory with `x`"):
        strided(x=whole[:5], y=whole[4:])


def test_a_schedule_gives_a_layout(scale, tmp_path):
    (tmp_path / "k.sched").write_text("layout x y strides[step]")
    x = np.arange(12, dtype=np.float32)
    y = scale.compile(target="cpu", schedule=tmp_path / "k.sched", step=3)(x=x[::3], alpha=2)
    np.testing.assert_array_equal(y, 2 * x[::3])
    assert y.strides == (12,)


def test_a_checked_build_reports_and_harms_nothing():
    scatter = tw.make_kernel("{[i]: 0<=i<n}", "y[at[i]] = x[i]").compile(target="cpu", checked=True)
    x, y = np.ones(2, np.float32), np.zeros(3, np.float32)
    with pytest.raises(tw.Error, match=r"at i=1, writes y\[3\], which is out of bounds for y\[3\]"):
        scatter(x=x, y=y, at=np.array([0, 3], np.int32))
    assert not y.any()
    np.testing.assert_array_equal(scatter(x=x, y=y, at=np.array([0, 2], np.int32)), [1, 0, 1])
