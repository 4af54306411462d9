#!/usr/bin/env python3
"""Measures a bf16 product with bias, SiLU and a residual against torch.compile. Prints Markdown.

Exits with 1 if a case fails.
"""

import functools
import sys

import torch
from common import KERNELS, make_parser, parse_arguments
from harness import Case, Problem, Race, Tensor, add_schedule_option, relative_error

SAMPLED_ROWS = 64
TOLERANCE = 2.5e-3  # rounding the result to bf16 gives 1.7e-3


def layer(a: Tensor, b: Tensor, bias: Tensor, residual: Tensor) -> Tensor:
    return torch.nn.functional.silu(a @ b + bias) + residual


def set_up(size: int, tunes: bool, device: str) -> Problem:
    a, b, residual, c = (torch.randn(size, size, dtype=torch.bfloat16, device=device) for _ in range(4))
    bias = torch.randn(size, dtype=torch.bfloat16, device=device)
    b *= size**-0.5
    rows = torch.linspace(0, size - 1, SAMPLED_ROWS, device=device).long()
    reference = layer(a[rows].double(), b.double(), bias.double(), residual[rows].double())

    versions = {"eager": layer, "torch.compile": torch.compile(layer, dynamic=False)}
    if tunes:  # without its own graphs, since the calls are captured in ours
        versions["max-autotune"] = torch.compile(layer, dynamic=False, mode="max-autotune-no-cudagraphs")
    return Problem(
        arrays={"a": a, "b": b, "bias": bias, "residual": residual, "c": c},
        output="c",
        peers={name: functools.partial(version, a, b, bias, residual) for name, version in versions.items()},
        error_of=lambda result: relative_error(result[rows], reference),
        tolerance=TOLERANCE,
        operations=2 * size**3,
    )


def main() -> int:
    parser = make_parser(__doc__, "cuda")
    add_schedule_option(parser)
    parser.add_argument("--sizes", type=int, nargs="+", default=[4096], help="of the square products")
    parser.add_argument("--max-autotune", action="store_true", help="also let PyTorch tune, which is slow")
    arguments = parse_arguments(parser)
    cases = [
        Case(
            f"n = {size}",
            KERNELS / "silu_layer_bf16.tw",
            {"m": size, "n": size, "l": size},
            functools.partial(set_up, size, arguments.max_autotune),
        )
        for size in arguments.sizes
    ]
    return Race(arguments, {"Product, bias, SiLU and residual": cases}).run()


if __name__ == "__main__":
    sys.exit(main())
