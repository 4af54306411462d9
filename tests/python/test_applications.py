"""The scripts of examples/applications, which exit with 1 if a result differs from NumPy's."""

import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import tilewright as tw

FOLDER = Path(__file__).resolve().parents[2] / "examples/applications"


def run(name, *options):
    command = [sys.executable, FOLDER / f"{name}.py", "--size=0.05", *options]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("name", sorted(kernel.stem for kernel in FOLDER.glob("*.tw")))
def test_each_agrees_with_numpy(name):
    assert "as written: relative error" in run(name, "--budget=0")


def test_a_tuned_kernel_that_works_in_place_agrees_too():
    assert "tuned: relative error" in run("acoustic_wave", "--budget=2")


def test_a_mask_of_blocks_leaves_far_documents_unread():
    q = k = np.ones((1, 1, 5 * 256, 16), ml_dtypes.bfloat16)
    v = q.copy()
    v[:, :, :256] = v[:, :, -256:] = np.nan
    o = tw.load(FOLDER / "block_attention.tw")(q=q, k=k, v=v)
    assert (o[:, :, 608:672] == 1).all()
