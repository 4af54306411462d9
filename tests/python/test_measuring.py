"""`bench` and `tune`, which run the packaged program."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import tilewright as tw
from numpy.testing import assert_array_equal


def test_bench_checks_and_times_a_variant(matmul):
    result = matmul.reorder("i", "k", "j").bench(m=16, n=24, l=8, target="cpu", threads=1, rounds=1)
    assert result.report["sizes"] == {"m": 16, "n": 24, "l": 8}
    assert result.flops == pytest.approx(2 * 16 * 24 * 8 / result.seconds)
    assert 0 < result.relative_error < 1e-6
    assert (result.peer is None) == (result.ratio is None)


def test_bench_takes_sizes_and_types_from_arrays(matmul, a, b):
    result = matmul.bench(a=np.asfortranarray(a, ml_dtypes.bfloat16), b=b.astype(np.float64), target="interp")
    assert result.report["sizes"] == {"m": 7, "n": 11, "l": 5}
    assert "bf16" in result.precision and "f64" in result.precision
    assert result.seconds is None and result.relative_error == 0  # the data are whole numbers


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"m": 4, "n": 4}, "^the size `l` is not given, and no array's shape settles it$"),
        ({"m": 4, "k": 4}, "no size or scalar `k`"),
        ({"a": "text"}, "`a` must be an array"),
        ({"m": 4, "n": 4, "l": 4, "rounds": 0}, "rounds"),
    ],
)
def test_a_mistake_is_an_error(matmul, arguments, reason):
    with pytest.raises(tw.Error, match=reason):
        matmul.bench(target="interp", **arguments)


def test_tune_returns_the_winner(scale, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.arange(500.0)
    options = ["--trials", "2", "-o", "best.sched"]
    winner = scale.tune(x=x, alpha=2.0, threads=1, budget=30, study="my study", options=options)
    assert scale.specialize(x=x).apply((tmp_path / "best.sched").read_text()).steps == winner.steps
    assert winner.tuning.trials >= 1 and winner.tuning.seconds > 0
    assert Path(winner.tuning.study) == tmp_path / "my study" and Path(winner.tuning.study).exists()
    assert winner.types["x"] == "f64"
    assert_array_equal(winner(x=x), 2 * x)
    with pytest.raises(tw.Error, match="500"):
        winner(x=x[1:])
    remembered = scale.specialize(types={"x": "f64", "alpha": "f64"}).plan(target="cpu", threads=1, n=500)
    assert remembered.steps == winner.steps
