#!/usr/bin/env python3
"""Measures kernels that wait for memory, and other everyday ones. Prints Markdown.

On a GPU the bar is a device copy of as many bytes as the kernel has to move, or else PyTorch. On a CPU it is
the faster of PyTorch and parallel Numba, or Loopy on PoCL. Exits with 1 if a case fails.
"""

import ctypes
import functools
import sys
from collections.abc import Callable, Mapping

import torch
from common import KERNELS, ROOT, make_parser, parse_arguments
from harness import Case, Problem, Race, Tensor, Work, add_schedule_option, relative_error
from irregular import convolutions, scattered
from torch.nn import functional

EXAMPLES = ROOT / "examples"
TOLERANCE = 2e-6
Shapes = Mapping[str, tuple[int, ...]]


def laplacian(u: Tensor) -> Tensor:
    inner = slice(1, -1)
    total = u[:-2, inner, inner] + u[2:, inner, inner]
    for side in (u[inner, :-2, inner], u[inner, 2:, inner], u[inner, inner, :-2], u[inner, inner, 2:]):
        total += side
    return total.sub_(u[inner, inner, inner], alpha=6)


# What each kernel computes, as a user of PyTorch would write it.
DEFINITIONS: Mapping[str, Callable[..., Tensor]] = {
    "axpy_chain": lambda a, b: torch.add(b, a, alpha=2).relu_().mul_(a),
    "gelu_chain": lambda x, bias, residual: functional.gelu(x + bias, approximate="tanh").add_(residual),
    "transpose": lambda x: x.t().contiguous(),
    "softmax": lambda x: x.softmax(1),
    "layer_norm": lambda x, gain, shift: functional.layer_norm(x, gain.shape, gain, shift),
    "stencil_7": laplacian,
    "row_sums": lambda x: x.sum(1),
    "column_sums": lambda x: x.sum(0),
}


def set_up(kernel: str, shapes: Shapes, device: str) -> Problem:
    inputs = {name: torch.randn(shape, device=device) for name, shape in shapes.items()}
    definition = DEFINITIONS[kernel]
    reference = definition(**{name: array.double() for name, array in inputs.items()})
    y = torch.empty(reference.shape, device=device)
    necessary = sum(array.nbytes for array in (*inputs.values(), y))
    peers: dict[str, Work] = {"PyTorch": functools.partial(definition, **inputs)}
    yardsticks = {}
    if device == "cuda":
        source, target = (torch.zeros(necessary // 8, device=device) for _ in range(2))
        # In a graph, the first goes to a copy engine, which may be slower than a kernel.
        yardsticks["copy"] = functools.partial(target.copy_, source.normal_())
        yardsticks["copy kernel"] = functools.partial(torch.mul, source, 1, out=target)
    else:
        import numba_peers

        peers["Numba"] = numba_peers.bind(kernel, inputs, torch.empty_like(y))
    return Problem(
        arrays={**inputs, "y": y},
        output="y",
        peers=peers,
        error_of=lambda result: relative_error(result, reference),
        tolerance=TOLERANCE,
        operations=necessary,
        yardsticks=yardsticks,
    )


def case(kernel: str, sizes: Mapping[str, int], shapes: Shapes) -> Case:
    path = next(file for folder in (EXAMPLES, KERNELS) if (file := folder / f"{kernel}.tw").exists())
    label = f"{kernel} {'x'.join(map(str, sizes.values()))}"
    return Case(label, path, sizes, functools.partial(set_up, kernel, shapes), bar="copy")


def by_rows(kernel: str, elements: int, n: int) -> Case:
    m = elements // n
    others: Mapping[str, Shapes] = {
        "gelu_chain": {"bias": (n,), "residual": (m, n)},
        "layer_norm": {"gain": (n,), "shift": (n,)},
    }
    return case(kernel, {"m": m, "n": n}, {"x": (m, n), **others.get(kernel, {})})


def stencil(elements: int, n: int) -> Case:
    planes = elements // n**2
    return case("stencil_7", {"l": planes, "m": n, "n": n}, {"u": (planes + 2, n + 2, n + 2)})


def streaming(elements: int) -> list[Case]:
    side = 1 << (elements.bit_length() // 2)
    return [
        case("axpy_chain", {"n": elements}, {"a": (elements,), "b": (elements,)}),
        *(by_rows("gelu_chain", elements, n) for n in (4096, 1001)),
        *(by_rows("transpose", elements, n) for n in (side, 10007)),
        *(by_rows("softmax", elements, n) for n in (128, 1000, 4096, 32768, 50257)),
        *(by_rows("layer_norm", elements, n) for n in (768, 4096, 5001)),
        *(stencil(elements, n) for n in (512, 638)),
    ]


def long_rows(elements: int) -> list[Case]:
    """Longer than the registers of one block of a GPU hold, and at last than those of a cluster."""
    return [
        *(by_rows("softmax", elements, n) for n in (131072, 151936, 1 << 19)),
        by_rows("layer_norm", elements, 65536),
    ]


def reductions(elements: int) -> list[Case]:
    return [
        by_rows(kernel, elements, n) for kernel in ("row_sums", "column_sums") for n in (64, 4096, 1 << 20)
    ]


def keep_freed_memory() -> None:
    """Otherwise every result that PyTorch allocates on a CPU would be paged in anew."""
    trim_threshold, most_mappings = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(most_mappings, 0)
    libc.mallopt(trim_threshold, -1)


def make_groups(on_gpu: bool, elements: int) -> dict[str, tuple[str, list[Case]]]:
    """For each name, the unit and the cases."""
    groups = {
        "streaming": ("GB/s", streaming(elements)),
        "long rows": ("GB/s", long_rows(elements)),
        "reductions": ("GB/s", reductions(elements)),
    }
    if on_gpu:
        return {**groups, "convolutions": ("TFLOP/s", convolutions()), "scattered": ("GB/s", scattered())}
    from loopy_peers import loopy_cases

    return {**groups, "loopy": ("GFLOP/s", loopy_cases())}


def main() -> int:
    parser = make_parser(__doc__, "cuda")
    add_schedule_option(parser)
    parser.add_argument("--megabytes", type=int, help="of each large array (default: 1024, or 256 on a CPU)")
    parser.add_argument(
        "--match", nargs="+", default=[""], help="only the cases with one of these in their labels"
    )
    arguments = parse_arguments(parser)
    on_gpu = arguments.target.startswith("cuda")
    keep_freed_memory()
    status = 0
    elements = (arguments.megabytes or (1024 if on_gpu else 256)) << 18
    for title, (unit, cases) in make_groups(on_gpu, elements).items():
        if chosen := [each for each in cases if any(word in each.label for word in arguments.match)]:
            status |= Race(arguments, {title.capitalize(): chosen}, unit).run()
    return status


if __name__ == "__main__":
    sys.exit(main())
