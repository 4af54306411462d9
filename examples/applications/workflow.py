"""What the five applications share: check a kernel against NumPy, tune it, and call the winner."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import tilewright as tw

random = np.random.default_rng(0)


def read_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu", help="cuda needs PyTorch")
    parser.add_argument("--budget", type=float, default=30, help="seconds of tuning; 0 for none")
    parser.add_argument("--size", type=float, default=1, help="scales the longest axis")
    return parser.parse_args()


def load(name: str) -> tw.Kernel:
    return tw.load(Path(__file__).with_name(name))


def normal(*shape: int, dtype: Any = ml_dtypes.bfloat16, scale: float = 1) -> np.ndarray:
    return (scale * random.standard_normal(shape, np.float32)).astype(dtype)


def call(kernel: tw.Kernel | tw.Variant, arrays: Mapping[str, np.ndarray], target: str) -> np.ndarray:
    """On copies, since a kernel may update an array in place."""
    if target == "cpu":
        return np.asarray(kernel(**{name: array.copy() for name, array in arrays.items()}), np.float64)
    import torch

    def on_gpu(array: np.ndarray) -> torch.Tensor:
        if array.dtype == ml_dtypes.bfloat16:  # which PyTorch does not take from NumPy
            return torch.from_numpy(array.view(np.int16)).cuda().view(torch.bfloat16)
        return torch.from_numpy(array).cuda()

    return np.asarray(kernel(**{name: on_gpu(array) for name, array in arrays.items()}).double().cpu())


def check_and_tune(
    kernel: tw.Kernel,
    arrays: Mapping[str, Any],
    expected: np.ndarray,
    tolerance: float,
    options: argparse.Namespace,
) -> None:
    def check(label: str, variant: tw.Kernel | tw.Variant) -> None:
        error = np.linalg.norm(call(variant, arrays, options.target) - expected) / np.linalg.norm(expected)
        print(f"{label}: relative error {error:.1e} against NumPy", flush=True)
        if not error <= tolerance:
            sys.exit(f"that is more than {tolerance:g}")

    check("as written", kernel)
    if not options.budget:
        return
    best = kernel.tune(**arrays, target=options.target, budget=options.budget)
    check("tuned", best)
    result = best.bench(**arrays, target=options.target)
    assert result.seconds and best.tuning  # a real machine times them
    print(f"{1e3 * result.seconds:.3g} ms, {best.tuning.speedup:.2f} times as fast as the recipe")
