"""A kernel as a PyTorch custom operator, which works with autograd, torch.compile and CUDA graphs.

The operator is SwiGLU's gate, y = silu(a)*b. It runs on the GPU if there is one.
"""

from typing import Any

import tilewright as tw
import torch
from torch import Tensor

ROWS = "{[i,j]: 0<=i<m and 0<=j<n}"
SIGMOID = "sigmoid := 1 / (1 + exp(-a[i,j]))"

forward = tw.make_kernel(ROWS, [SIGMOID, "y[i,j] = a[i,j]*sigmoid*b[i,j]"], name="gate")
backward = tw.make_kernel(
    ROWS,
    [
        SIGMOID,
        "da[i,j] = dy[i,j]*b[i,j]*sigmoid*(1 + a[i,j]*(1 - sigmoid))",
        "db[i,j] = dy[i,j]*a[i,j]*sigmoid",
    ],
    name="gate_backward",
)


# A call makes its results with PyTorch's allocator and only enqueues work in PyTorch's current stream, so a
# CUDA graph can record it.
@torch.library.custom_op("example::gate", mutates_args=())
def gate(a: Tensor, b: Tensor) -> Tensor:
    y: Tensor = forward(a=a, b=b)
    return y


@torch.library.custom_op("example::gate_backward", mutates_args=())
def gate_backward(a: Tensor, b: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
    results = backward(a=a, b=b, dy=dy)
    return results.da, results.db


# torch.compile traces with tensors that have no data, and learns the results' shapes from these. Results are
# row-major whatever the inputs are, so `empty_like` would be wrong.
@gate.register_fake
def gate_shape(a: Tensor, b: Tensor) -> Tensor:
    return a.new_empty(a.shape)


@gate_backward.register_fake
def gate_backward_shapes(a: Tensor, b: Tensor, dy: Tensor) -> tuple[Tensor, Tensor]:
    return a.new_empty(a.shape), a.new_empty(a.shape)


def keep_inputs(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


gate.register_autograd(lambda ctx, dy: gate_backward(*ctx.saved_tensors, dy), setup_context=keep_inputs)


def layer(x: Tensor, weights: Tensor) -> Tensor:
    a, b = (x @ weights).chunk(2, dim=1)
    y: Tensor = gate(a, b)
    return y + 1


def reference(x: Tensor, weights: Tensor) -> Tensor:
    a, b = (x @ weights).chunk(2, dim=1)
    return torch.nn.functional.silu(a) * b + 1


def check_compiled(x: Tensor, weights: Tensor, mode: str) -> None:
    compiled = torch.compile(layer, fullgraph=True, mode=mode)
    for _ in range(3):  # "reduce-overhead" warms up, records a graph, and replays it
        weights = torch.randn_like(weights).div_(8).requires_grad_()
        got, wanted = compiled(x, weights), reference(x, weights)
        torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-4)
        gradients = [torch.autograd.grad(y.mean(), weights) for y in (got, wanted)]
        torch.testing.assert_close(*gradients)
    print(f"torch.compile, mode {mode}: values and gradients are right")


def check_graph(x: Tensor, weights: Tensor) -> None:
    layer(x, weights)  # compiles, which is best kept out of a recording
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = layer(x, weights)
    x.normal_()
    graph.replay()
    torch.testing.assert_close(y, reference(x, weights), rtol=1e-4, atol=1e-4)
    print("CUDA graph: a replay on new data is right")


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x, weights = torch.randn(100, 64, device=device), torch.randn(64, 512, device=device) / 8
    check_compiled(x, weights, "default")
    if device == "cuda":
        check_compiled(x, weights, "reduce-overhead")
        check_graph(x, weights)


if __name__ == "__main__":
    main()
