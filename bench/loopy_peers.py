"""Two of Loopy's everyday kernels, against Loopy itself on PoCL, with each of its usual splits and tags."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import loopy
import pyopencl
import pyopencl.array
import torch
from common import KERNELS
from harness import Case, Problem, Tensor, Work, relative_error

Kernel = Any
TOLERANCE = 1e-14
PEER = "Loopy on PoCL"


def read_kernel(path: Path, sizes: Mapping[str, Any]) -> Kernel:
    lines = path.read_text().splitlines()
    domains = [line.removeprefix("domain ") for line in lines if line.startswith("domain ")]
    instructions = [line for line in lines if not line.startswith(("#", "domain ", "arg "))]
    kernel = loopy.make_kernel(domains, "\n".join(instructions), lang_version=(2018, 2))
    return loopy.fix_parameters(kernel, **sizes)


def bind(kernel: Kernel, arrays: Mapping[str, Tensor], output: str) -> Work:
    """PoCL works in the tensors' own memory, so nothing is copied."""
    context = pyopencl.create_some_context(interactive=False)
    queue = pyopencl.CommandQueue(context)
    tensors = {**arrays, output: torch.empty_like(arrays[output])}
    flags = pyopencl.mem_flags.READ_WRITE | pyopencl.mem_flags.USE_HOST_PTR
    on_device = {
        name: pyopencl.array.Array(
            queue, tuple(tensor.shape), "f8", data=pyopencl.Buffer(context, flags, hostbuf=tensor.numpy())
        )
        for name, tensor in tensors.items()
    }
    executor = kernel.executor(context)

    def call() -> Tensor:
        executor(queue, **on_device)
        queue.finish()
        return tensors[output]

    return call


def make_problem(
    arrays: Mapping[str, Tensor],
    output: str,
    reference: Tensor,
    variants: Mapping[str, Kernel],
    operations: int,
) -> Problem:
    arrays = {**arrays, output: torch.empty_like(reference)}
    return Problem(
        arrays=arrays,
        output=output,
        peers={f"{PEER}, {name}": bind(kernel, arrays, output) for name, kernel in variants.items()},
        error_of=lambda result: relative_error(result, reference),
        tolerance=TOLERANCE,
        operations=operations,
    )


def set_up_dg(elements: int, nodes: int, _device: str) -> Problem:
    drdx, diff, u = (
        torch.randn(shape).double() for shape in ((elements, 3), (3, nodes, nodes), (elements, nodes))
    )
    kernel = read_kernel(KERNELS / "dg_volume.tw", {"nel": elements, "ndof": nodes})
    by_nodes = loopy.split_iname(loopy.tag_inames(kernel, "i:l.0"), "e", 8, outer_tag="g.0", inner_tag="l.1")
    variants = {
        "nodes": by_nodes,
        "prefetched": loopy.add_prefetch(
            by_nodes, "u", ["e_inner", "j"], fetch_outer_inames="e_outer", default_tag="l.auto"
        ),
        "elements": loopy.split_iname(kernel, "e", 64, outer_tag="g.0", inner_tag="l.0"),
    }
    reference = torch.einsum("er,eri->ei", drdx, torch.einsum("rij,ej->eri", diff, u))
    return make_problem(
        {"drdx": drdx, "diff": diff, "u": u}, "dudx", reference, variants, 6 * elements * nodes**2
    )


def set_up_nbody(n: int, _device: str) -> Problem:
    pos, charge = torch.rand(n, 3).double(), torch.rand(n).double()
    kernel = loopy.add_dtypes(read_kernel(KERNELS / "nbody.tw", {"n": n}), {"pos,charge": "f8"})
    split = loopy.split_iname(kernel, "i", 128, outer_tag="g.0", inner_tag="l.0")
    variants = {"split": split, "unrolled": loopy.tag_inames(split, "d:unr")}
    distances = torch.cdist(pos, pos, compute_mode="donot_use_mm_for_euclid_dist").fill_diagonal_(torch.inf)
    return make_problem(
        {"pos": pos, "charge": charge}, "pot", distances.reciprocal_() @ charge, variants, 11 * n * n
    )


def loopy_cases() -> list[Case]:
    dg = [
        Case(
            f"dg_volume {elements}x{nodes}",
            KERNELS / "dg_volume.tw",
            {"nel": elements, "ndof": nodes},
            functools.partial(set_up_dg, elements, nodes),
            bar=PEER,
        )
        for elements, nodes in ((200_000, 10), (100_000, 20), (50_000, 35), (20_000, 56))
    ]
    n = 8192
    return [
        *dg,
        Case(f"nbody {n}", KERNELS / "nbody.tw", {"n": n}, functools.partial(set_up_nbody, n), bar=PEER),
    ]
