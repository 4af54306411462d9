#!/usr/bin/env python3
"""Measures attention against PyTorch's back ends and FlexAttention. Prints Markdown.

Each result is checked against float64 on sampled rows: the error is relative, in the 2-norm, for bf16, and
the largest absolute one for f32. Only scores that the mask keeps count as work. Exits with 1 if a case fails.
"""

import dataclasses
import functools
import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from common import KERNELS, ROOT, make_parser, parse_arguments
from harness import Case, Problem, Race, Tensor, Work, add_schedule_option, relative_error
from torch.nn.attention import SDPBackend, sdpa_kernel

EXAMPLES = ROOT / "examples/attention"
TOKENS = 16384
WIDTH = 2048  # heads times head size
WINDOW = 1024  # as in sliding_window.tw
CAP = 50  # as in soft_cap.tw
SAMPLED_HEADS = 8
SAMPLED_ROWS = 48
BF16_TOLERANCE = 4e-3  # rounding the weights and the result to bf16 gives 2.4e-3
F32_TOLERANCE = 1e-4

BACK_ENDS = {
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
}


@dataclass(frozen=True)
class Variant:
    """What a kernel file computes, said again for the reference and the peers."""

    name: str
    kernel: Path
    reach: float | None = None  # if masked: how many keys a query sees, back from its own
    change: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None  # of the score, the slope and j - i
    is_f32: bool = False

    def keeps(self, i: Tensor, j: Tensor) -> Tensor:
        return j <= i if self.reach == math.inf else (j <= i) & (i - j < self.reach)


PLAIN = Variant("plain", EXAMPLES / "plain.tw")
CAUSAL = Variant("causal", EXAMPLES / "causal.tw", math.inf)
DECODING = Variant("decoding", EXAMPLES / "decoding.tw")  # the one query sees every key
ALIBI = Variant("ALiBi", EXAMPLES / "alibi.tw", math.inf, lambda score, slope, offset: score + slope * offset)
SOFT_CAP = Variant(
    "soft cap", EXAMPLES / "soft_cap.tw", None, lambda score, *_: CAP * torch.tanh(score / CAP)
)
SLIDING = Variant("sliding window", EXAMPLES / "sliding_window.tw", WINDOW)
F32 = Variant("f32", KERNELS / "attention_f32.tw", is_f32=True)


@dataclass(frozen=True)
class Row:
    variant: Variant
    batch: int
    heads: int
    queries: int
    keys: int
    features: int
    peers: Sequence[str] = tuple(BACK_ENDS)
    bar: str | None = None
    splits: bool = True  # f32 operands, for tensor cores

    def label(self) -> str:
        lengths = f"N={self.queries}" + (f" M={self.keys}" if self.keys != self.queries else "")
        return f"{self.variant.name} B={self.batch} H={self.heads} {lengths} D={self.features}"

    def operations(self) -> float:
        reach = self.variant.reach
        scores = (
            self.queries * self.keys if reach is None else sum(min(i + 1, reach) for i in range(self.queries))
        )
        return 4 * self.batch * self.heads * self.features * scores


def usual(variant: Variant, length: int, features: int, bar: str | None = None) -> Row:
    return Row(variant, max(1, TOKENS // length), WIDTH // features, length, length, features, bar=bar)


def f32_rows(peer: str, *shapes: tuple[int, int, int]) -> list[Row]:
    return [Row(F32, batch, 1, length, length, features, [peer]) for batch, length, features in shapes]


GROUPS = {
    "bf16": [
        usual(variant, length, features, "cuDNN")
        for features in (64, 128)
        for variant in (PLAIN, CAUSAL)
        for length in (1024, 4096, 16384)
    ],
    "heads": [usual(variant, 4096, features) for features in (80, 256) for variant in (PLAIN, CAUSAL)],
    "decoding": [Row(DECODING, batch, 16, 1, 16384, 128) for batch in (1, 16)],
    "flex": [
        dataclasses.replace(usual(variant, 4096, 128), peers=["flex"])
        for variant in (ALIBI, SOFT_CAP, SLIDING)
    ],
    "f32": f32_rows("efficient", (500, 2048, 64), (4, 32768, 32), (2, 32768, 64), (13600, 128, 32)),
    "f32-unsplit": [
        Row(F32, 64, 1, 2048, 2048, size, ["efficient"], splits=False) for size in (32, 64, 128, 256)
    ],
    "long": [dataclasses.replace(usual(CAUSAL, 32768, 128), peers=["cuDNN"])],
    "cpu": f32_rows("flash", (10, 2048, 64), (2000, 128, 32), (1, 8192, 32)),
}
TITLES = {
    "bf16": "bf16 attention",
    "heads": "Other sizes of heads",
    "decoding": "Decoding, with one query",
    "flex": "Other masks and scores",
    "f32": "f32 attention, with --precision split",
    "f32-unsplit": "f32 attention, with no tensor cores",
    "long": "A long sequence",
    "cpu": "f32 attention on a CPU",
}


def spread_over(length: int, count: int, device: str) -> Tensor:
    """Both ends, and random places between them."""
    return torch.cat([torch.tensor([0, length - 1]), torch.randint(length, (count - 2,))]).unique().to(device)


def make_checker(row: Row, q: Tensor, k: Tensor, v: Tensor, slope: Tensor) -> Callable[[Tensor], float]:
    planes = spread_over(row.batch * row.heads, SAMPLED_HEADS, q.device)
    batches, heads = planes // row.heads, planes % row.heads
    rows = spread_over(row.queries, SAMPLED_ROWS, q.device)
    i, j = rows[:, None], torch.arange(row.keys, device=q.device)

    scores = q[batches, heads][:, rows].double() @ k[batches, heads].double().mT / math.sqrt(row.features)
    if row.variant.change:
        scores = row.variant.change(scores, slope[heads].double()[:, None, None], j - i)
    if row.variant.reach:
        scores = scores.masked_fill(~row.variant.keeps(i, j), -math.inf)
    reference = scores.softmax(-1) @ v[batches, heads].double()

    def error_of(result: Tensor) -> float:
        sample = result[batches, heads][:, rows]
        return (
            float((sample - reference).abs().max())
            if row.variant.is_f32
            else relative_error(sample, reference)
        )

    return error_of


def back_end(name: str, row: Row, q: Tensor, k: Tensor, v: Tensor) -> Work:
    def call() -> Tensor:
        with sdpa_kernel(BACK_ENDS[name]):
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=row.variant is CAUSAL)

    return call


def flex(row: Row, q: Tensor, k: Tensor, v: Tensor, slope: Tensor) -> Work:
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    options = {}
    if change := row.variant.change:
        options["score_mod"] = lambda score, b, h, i, j: change(score, slope[h], j - i)
    if row.variant.reach:
        keeps = row.variant.keeps
        options["block_mask"] = create_block_mask(
            lambda b, h, i, j: keeps(i, j), None, None, row.queries, row.keys, device=q.device
        )
    return functools.partial(torch.compile(flex_attention, dynamic=False), q, k, v, **options)


def set_up(row: Row, device: str) -> Problem:
    def random(length: int) -> Tensor:
        shape = (row.batch, row.heads, length, row.features)
        if row.variant.is_f32:
            return torch.empty(shape, device=device).uniform_(-3, 3)
        return torch.randn(shape, dtype=torch.bfloat16, device=device)

    q, k, v = random(row.queries), random(row.keys), random(row.keys)
    slope = torch.exp2(-8 * torch.arange(1, row.heads + 1, device=device) / row.heads)
    return Problem(
        arrays={"q": q, "k": k, "v": v, "slope": slope, "o": torch.empty_like(q)},
        output="o",
        peers={
            name: flex(row, q, k, v, slope) if name == "flex" else back_end(name, row, q, k, v)
            for name in row.peers
        },
        error_of=make_checker(row, q, k, v, slope),
        tolerance=F32_TOLERANCE if row.variant.is_f32 else BF16_TOLERANCE,
        operations=row.operations(),
    )


def case_of(row: Row, peers: Sequence[str] | None) -> Case:
    if peers is not None:
        row = dataclasses.replace(row, peers=[name for name in row.peers if name in peers])
    sizes = {"B": row.batch, "H": row.heads, "N": row.queries, "M": row.keys, "D": row.features}
    precision = "split" if row.variant.is_f32 and row.splits else "default"
    return Case(row.label(), row.variant.kernel, sizes, functools.partial(set_up, row), precision, row.bar)


def main() -> int:
    parser = make_parser(__doc__, "cuda")
    add_schedule_option(parser)
    parser.add_argument(
        "--only", nargs="+", choices=list(GROUPS), help="groups (default: all of the target's)"
    )
    parser.add_argument("--match", nargs="+", default=[], help="words that a case's label has: causal D=128")
    parser.add_argument("--peers", nargs="*", choices=[*BACK_ENDS, "flex"], help="leave out the others")
    arguments = parse_arguments(parser)
    is_on_cpu = arguments.target.startswith("cpu")
    groups = {}
    for name in arguments.only or [name for name in GROUPS if (name == "cpu") == is_on_cpu]:
        if rows := [row for row in GROUPS[name] if set(arguments.match) <= set(row.label().split())]:
            groups[TITLES[name]] = [case_of(row, arguments.peers) for row in rows]
    if not groups:
        parser.error(f"no case has all of {' '.join(arguments.match)} in its label")
    return Race(arguments, groups).run()


if __name__ == "__main__":
    sys.exit(main())
