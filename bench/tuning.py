#!/usr/bin/env python3
"""Measures what `tilewright tune` gains over the recipes. Prints Markdown.

Each run starts with an empty cache, and leaves your own alone. The figures do not come from the tuner: its
winner and the recipe are timed again by `tilewright bench`. Exits with 1 if a run fails.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from common import KERNELS, ROOT, definitions, make_parser, parse_arguments
from gemm import BF16, MATMUL, SQUARE_SIZES, Case, cube
from results import Score, Table, describe_ratios, publish

# The recipes were developed on none of these shapes.
CPU_CASES = (
    Case("skinny", MATMUL, {"m": 20, "n": 3000, "l": 1500}),
    Case("ragged", MATMUL, {"m": 517, "n": 333, "l": 1291}),
    Case("batched", ROOT / "examples/batched_matmul.tw", {"batch": 96, "m": 40, "n": 56, "l": 72}),
    Case("attention", KERNELS / "attention_f32.tw", {"B": 1, "H": 6, "N": 700, "M": 700, "D": 48}),
    Case("stencil", KERNELS / "wave_3d.tw", {"p": 120, "m": 200, "n": 260}),
    Case("convolution", KERNELS / "convolution_nhwc.tw", {"B": 2, "H": 27, "W": 27, "F": 96, "C": 48}),
)
GPU_CASES = (
    Case("skinny", BF16, {"m": 96, "n": 6144, "l": 5120}),
    Case("ragged", MATMUL, {"m": 1517, "n": 1333, "l": 2291}),
    Case(
        "attention", ROOT / "examples/attention/causal.tw", {"B": 3, "H": 12, "N": 1400, "M": 1400, "D": 64}
    ),
)
ROUNDS = 61  # gains of a few percent need more than `bench` takes by itself
LONGER_FACTOR = 5
LONGER_CASES = ("skinny", "convolution")
HEADER = (
    "case",
    "sizes",
    "budget, s",
    "took, s",
    "trials a minute",
    "recipe, ms",
    "tuned, ms",
    "gain",
    "over the peer",
)


@dataclass(frozen=True)
class Run:
    tuning: dict[str, Any]
    recipe: dict[str, Any]
    tuned: dict[str, Any]

    def gain(self) -> float:
        pairs = zip(self.recipe["samples"], self.tuned["samples"], strict=True)
        return float(median(recipe / tuned for recipe, tuned in pairs))


def tune(arguments: argparse.Namespace, case: Case, budget: float) -> Run:
    print(f"tuning {case.label} for {budget:g} s", file=sys.stderr, flush=True)
    problem = [str(case.kernel), *definitions(case.sizes), f"--target={arguments.target}", "--json"]
    problem += [f"--threads={arguments.threads}"] if arguments.threads else []
    with tempfile.TemporaryDirectory() as cache:

        def report_of(command: str, *more: str) -> Any:
            environment = {**os.environ, "XDG_CACHE_HOME": cache}
            return json.loads(
                subprocess.check_output([arguments.program, command, *problem, *more], env=environment)
            )

        winner = str(Path(cache, "winner.sched"))
        tuning = report_of("tune", f"--budget={budget}", "-o", winner)
        rounds = f"--rounds={arguments.rounds or ROUNDS}"
        return Run(tuning, *report_of("bench", "--schedule=recipe", "--schedule", winner, rounds)["results"])


def describe(case: Case, run: Run) -> list[str]:
    is_recipe = run.tuning["winner"]["variant"] == run.tuning["recipe"]["variant"]
    return [
        case.label,
        " ".join(f"{name}={value}" for name, value in case.sizes.items()),
        f"{run.tuning['budget']:g}",
        f"{run.tuning['elapsed']:.1f}",
        f"{60 * run.tuning['trials'] / run.tuning['elapsed']:.0f}",
        f"{1e3 * run.recipe['seconds']:.4g}",
        f"{1e3 * run.tuned['seconds']:.4g}",
        "the recipe won" if is_recipe else f"{run.gain():.2f}",
        f"{run.tuned['ratio']:.2f}" if run.tuned["ratio"] else "",
    ]


def print_part(arguments: argparse.Namespace, title: str, cases: Sequence[Case], budget: float) -> None:
    runs = {case.label: tune(arguments, case, budget) for case in cases if arguments.match in case.label}
    if not runs:
        return
    first = next(iter(runs.values())).tuning
    rows = [describe(case, runs[case.label]) for case in cases if case.label in runs]
    scores = [Score(label, ratio=round(run.gain(), 3), peer="the recipe") for label, run in runs.items()]
    publish(Table(title, HEADER, rows, scores, threads=first["threads"]), arguments.record)
    print(f"On {first['device']} (`{first['target']}`).\n")
    if len(runs) > 1 and all(run.tuned["ratio"] for run in runs.values()):
        ratios = {label: run.tuned["ratio"] for label, run in runs.items()}
        print(f"Over {first['peer']['name']}: {describe_ratios(ratios)}\n", flush=True)


def main() -> None:
    parser = make_parser(__doc__, "cpu")
    parser.add_argument(
        "--only", nargs="+", choices=["held-out", "longer", "gemm"], help="default: all; on a GPU, held-out"
    )
    parser.add_argument("--match", default="", help="only the cases with this in their name")
    parser.add_argument(
        "--budget", type=float, default=60, help=f"in seconds; `longer` gets {LONGER_FACTOR} times as much"
    )
    parser.add_argument("--threads", type=int, help="default: all")
    arguments = parse_arguments(parser)
    is_gpu = arguments.target.startswith("cuda")
    cases = GPU_CASES if is_gpu else CPU_CASES
    parts = {
        "held-out": ("Shapes that the recipes were not developed on", cases, 1),
        "longer": ("A longer search", [case for case in cases if case.label in LONGER_CASES], LONGER_FACTOR),
        "gemm": (
            "Square products, tuned",
            [Case(f"n = {size}", MATMUL, cube(size)) for size in SQUARE_SIZES],
            1,
        ),
    }
    for name in arguments.only or (["held-out"] if is_gpu else parts):
        title, chosen, factor = parts[name]
        print_part(arguments, title, chosen, factor * arguments.budget)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"`{' '.join(error.cmd)}` exited with {error.returncode}")
