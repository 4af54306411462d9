#!/usr/bin/env python3
"""Measures matrix products against OpenBLAS or cuBLAS, and the compiler's own speed. Prints Markdown.

Every figure comes from `tilewright bench --json` with untuned schedules. Exits with 1 if a case fails.
"""

import argparse
import array
import json
import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import KERNELS, ROOT, definitions, make_parser, parse_arguments
from results import Score, Table, publish

MATMUL = ROOT / "examples/matmul.tw"
F64 = KERNELS / "matmul_f64.tw"
SQUARE_SIZES = (256, 512, 768, 1024, 1536, 2048, 4096)
RAGGED = {"m": 1000, "n": 1208, "l": 904}
LARGE = 4096
START_SIZE = 256
START_REPEATS = 11

Report = dict[str, Any]


@dataclass(frozen=True)
class Case:
    label: str
    kernel: Path
    sizes: dict[str, int]
    precision: str = "default"
    target: str | None = None  # in place of the one that was asked for
    # Magnitudes reach this many powers of ten either way: of each element, and of a's rows and b's columns.
    decades: tuple[int, int] | None = None


def cube(size: int) -> dict[str, int]:
    return {"m": size, "n": size, "l": size}


OTHER_CASES = (
    Case("1000x1208x904", MATMUL, RAGGED),
    Case("the same, A transposed", KERNELS / "matmul_tn.tw", RAGGED),
    Case("the same, B transposed", KERNELS / "matmul_nt.tw", RAGGED),
    Case("the same, both transposed", KERNELS / "matmul_tt.tw", RAGGED),
    Case("the same, with bias and ReLU", ROOT / "examples/dense_layer.tw", RAGGED),
    Case("16 batches of 512x512x512", ROOT / "examples/batched_matmul.tw", {"batch": 16, **cube(512)}),
    Case("1024x1024x1024 in f64", F64, cube(1024)),
)


def shaped(kernel: Path, rows: int, columns: int, depth: int, note: str = "") -> Case:
    return Case(f"{rows}x{columns}x{depth}{note}", kernel, {"m": rows, "n": columns, "l": depth})


# The GPU's model of tiles was fitted on none of these.
HELD_OUT_SHAPES = (
    (32, 8192, 1024),
    (8192, 64, 512),
    (640, 640, 640),
    (2500, 2500, 2500),
    (3072, 768, 3072),
    (2560, 5120, 640),
    (300, 300, 8000),
    (1111, 1333, 777),
)


HALF_SHAPES = {
    **{f"n = {size}": cube(size) for size in (1024, 2048, 4096, 8192)},
    "3000x5000x2008": {"m": 3000, "n": 5000, "l": 2008},
}


def half_cases(type_name: str) -> list[Case]:
    return [
        Case(f"{type_name}, {shape}{note}", KERNELS / f"matmul_{type_name}{layout}.tw", sizes)
        for shape, sizes in HALF_SHAPES.items()
        for layout, note in (("", ""), ("_nt", ", B transposed"))
    ]


BF16 = KERNELS / "matmul_bf16.tw"
# These are for a GPU. Each has its title.
GPU_PARTS = {
    "held-out": (
        "Shapes that the model was not fitted on",
        [shaped(MATMUL, *shape) for shape in HELD_OUT_SHAPES],
    ),
    "f64": (
        "Other shapes in f64",
        [shaped(F64, *shape) for shape in ((512, 512, 512), (4096, 4096, 4096), (1000, 1208, 904))],
    ),
    "bf16": ("bf16 products", half_cases("bf16")),
    "f16": ("f16 products", half_cases("f16")),
    "shapes": (
        "Other shapes in bf16",
        [
            *(
                shaped(BF16, *shape)
                for shape in ((16, 8192, 8192), (8192, 8192, 128), (2002, 2002, 2002), (16, 512, 32768))
            ),
            Case("64 batches of 512x512x512", KERNELS / "batched_matmul_bf16.tw", {"batch": 64, **cube(512)}),
        ],
    ),
    "prologues": (
        "Prologues, against the plain bf16 product",
        [
            *(shaped(KERNELS / "matmul_int8.tw", rows, 8192, 8192, ", int8 weights") for rows in (16, 512)),
            shaped(KERNELS / "matmul_prologue.tw", LARGE, LARGE, LARGE, ", scale and ReLU"),
        ],
    ),
    "split": (
        "Split operands, against true f32",
        [
            Case(f"n = {LARGE}", MATMUL, cube(LARGE), "split"),
            Case("the same, elements from 1e-6 to 1e6", MATMUL, cube(LARGE), "split", decades=(6, 0)),
            Case(
                "the same, rows and columns from 1e-12 to 1e12", MATMUL, cube(LARGE), "split", decades=(0, 12)
            ),
        ],
    ),
    "tf32": ("TF32, against the peer's TF32", [Case(f"n = {LARGE}", MATMUL, cube(LARGE), "tf32")]),
    "mma": (
        "The mma.sync path",
        [Case(f"bf16, n = {LARGE}, for sm_80", BF16, cube(LARGE), target="cuda:sm_80")],
    ),
}
COMPILED_FOR_CUDA = (
    Case("f32, n = 1024", MATMUL, cube(1024)),
    Case(f"bf16, n = {LARGE}", BF16, cube(LARGE)),
    Case(
        "causal attention",
        ROOT / "examples/attention/causal.tw",
        {"B": 1, "H": 16, "N": LARGE, "M": LARGE, "D": 128},
    ),
)


def write_wide_ranging_inputs(case: Case, directory: Path) -> list[str]:
    """Returns the options that name them."""
    if case.decades is None:
        return []
    import numpy

    of_elements, of_lines = case.decades
    generator = numpy.random.default_rng(0)
    rows, columns, depth = (case.sizes[name] for name in "mnl")
    for name, shape, lines in (("a", (rows, depth), (rows, 1)), ("b", (depth, columns), (1, columns))):
        exponents = generator.uniform(-of_elements, of_elements, shape)
        exponents += generator.uniform(-of_lines, of_lines, lines)
        numpy.save(directory / name, (generator.uniform(-1, 1, shape) * 10**exponents).astype(numpy.float32))
    return [f"--in={name}={directory / name}.npy" for name in "ab"]


def write_matrix(path: Path, size: int) -> None:
    header = repr({"descr": "=f4", "fortran_order": False, "shape": (size, size)}).ljust(117) + "\n"
    data = array.array("f", (random.uniform(-1, 1) for _ in range(size * size)))
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data.tobytes())


class Suite:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.program: str = arguments.program
        self.target: str = arguments.target
        self.schedule: str = arguments.schedule
        self.record: Path | None = arguments.record
        self.rounds = [] if arguments.rounds is None else ["--rounds", str(arguments.rounds)]
        self.reports: list[Report] = []
        self.has_failed = False

    def command(self, *words: str | Path, target: str | None = None) -> list[str]:
        return [
            self.program,
            *map(str, words),
            f"--target={target or self.target}",
            f"--schedule={self.schedule}",
        ]

    def default_threads(self) -> int | None:
        """None on a GPU."""
        plan = subprocess.run(self.command("plan", MATMUL, "--json"), stdout=subprocess.PIPE, check=True)
        threads: int | None = json.loads(plan.stdout)["threads"]
        return threads

    def measure(self, case: Case, threads: int | None) -> Report | None:
        print(f"measuring {case.label}", file=sys.stderr, flush=True)
        words = [*definitions(case.sizes), *self.rounds, *([f"--threads={threads}"] if threads else [])]
        with tempfile.TemporaryDirectory() as directory:
            words += [f"--precision={case.precision}", *write_wide_ranging_inputs(case, Path(directory))]
            command = self.command("bench", case.kernel, "--json", *words, target=case.target)
            bench = subprocess.run(command, stdout=subprocess.PIPE)
        if bench.returncode != 0:
            self.has_failed = True
            return None
        self.reports.append(json.loads(bench.stdout))
        return self.reports[-1]

    def print_products(self, title: str, cases: Sequence[Case], threads: int | None) -> None:
        reports = [(case, self.measure(case, threads)) for case in cases]
        header = ["case", "precision", "time, ms", "spread", "GFLOP/s", "of peak", "peer, GFLOP/s", "ratio"]
        header += ["error", "over the peer's"]
        rows = [[case.label, *(describe_speed(report) if report else ["failed"])] for case, report in reports]
        unit = "GFLOP/s" if threads else "TFLOP/s"
        scores = [score_of(case, report, unit) for case, report in reports]
        versions = {
            peer["name"]: peer["version"] + (f" ({peer['kernels']} kernels)" if peer["kernels"] else "")
            for _, report in reports
            if report and (peer := report["peer"])
        }
        publish(Table(title, header, rows, scores, unit, threads, versions), self.record)

    def milliseconds(self, *words: str | Path, target: str | None = None) -> str:
        """The median for the whole process. The first run, which fills the cache, is left out."""
        times = []
        for _ in range(START_REPEATS + 1):
            start = time.perf_counter()
            subprocess.run(self.command(*words, target=target), stdout=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - start)
        return f"{1000 * statistics.median(times[1:]):.0f}"

    def print_compiler_speed(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            matrix = Path(directory, "matrix.npy")
            write_matrix(matrix, START_SIZE)
            files = [f"--in=a={matrix}", f"--in=b={matrix}", f"--out=c={os.devnull}"]
            commands: dict[str, list[str]] = {
                "kernel text to source, n = 1024": ["emit", *definitions(cube(1024))],
                "kernel text to source, symbolic sizes": ["emit"],
                f"a cached kernel, from start to exit, n = {START_SIZE}": ["run", *files],
            }
            rows = [[label, self.milliseconds(*words, MATMUL)] for label, words in commands.items()]
        rows += [
            [
                f"{case.label}, text to CUDA with no device",
                self.milliseconds("emit", case.kernel, *definitions(case.sizes), target="sim:sm_90a"),
            ]
            for case in COMPILED_FOR_CUDA
        ]
        publish(
            Table("The compiler, on a product and on attention", ["whole process", "time, ms"], rows),
            self.record,
        )

    def print_conditions(self) -> None:
        if not self.reports:
            return
        report = self.reports[0]
        print(f"Machine: {report['device']} (`{report['target']}`).", end=" ")
        if peer := report["peer"]:
            kernels = f", {peer['kernels']} kernels" if peer["kernels"] else ""
            print(
                f"Peer: {peer['name']} {peer['version']}{kernels}. A ratio above 1 is faster than the peer."
            )
        else:
            print(f"No peer: {report['why_no_peer']}.")
        for warning in sorted({warning for report in self.reports for warning in report["warnings"]}):
            print(f"\nWarning: {warning}.")


def score_of(case: Case, report: Report | None, unit: str) -> Score:
    if report is None:
        return Score(case.label)
    result, peer = report["results"][0], report["peer"]
    # As written, a prologue counts once for each term, though it is not computed so often.
    flops = peer["flops"] * peer["seconds"] / result["seconds"] if peer else result["flops"]
    is_inexact = case.precision != "default" and "error_ratio" in result
    return Score(
        case.label,
        round(flops / (1e12 if unit == "TFLOP/s" else 1e9), 2),
        round(result["ratio"], 3) if peer else None,
        peer["name"] if peer else "",
        f"{result['error_ratio']:.2f} of its error" if is_inexact else "",
    )


def describe_speed(report: Report) -> list[str]:
    result, peer = report["results"][0], report["peer"]
    return [
        result["precision"],
        f"{result['seconds'] * 1e3:.4g}",
        f"{result['spread']:.1%}",
        f"{result['flops'] / 1e9:,.1f}",
        f"{result['share_of_peak_flops']:.0%}" if result.get("share_of_peak_flops") else "",
        f"{peer['flops'] / 1e9:,.1f}" if peer else "",
        f"{result['ratio']:.2f}" if peer else "",
        f"{result['check']['relative_error']:.1e}",
        f"{result['error_ratio']:.2f}" if "error_ratio" in result else "",
    ]


def read_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__, "cpu")
    parser.add_argument("--schedule", default="recipe", help="as the program takes it (default: recipe)")
    parser.add_argument("--sizes", type=int, nargs="+", default=SQUARE_SIZES, help="of the square products")
    parser.add_argument("--threads", type=int, nargs="+", help="thread counts (default: 1 and all)")
    parts = ["squares", "others", "compiler"]
    parser.add_argument(
        "--only", nargs="+", choices=[*parts, *GPU_PARTS], help="default: all of the target's"
    )
    parser.add_argument("--no-compiler", action="store_true", help="leave out the compiler's own speed")
    parser.add_argument("--save", type=Path, help="also write every report to this file, as JSON")
    arguments = parse_arguments(parser)
    arguments.only = arguments.only or [
        *parts,
        *(GPU_PARTS if arguments.target.startswith("cuda") else []),
    ]
    return arguments


def main() -> int:
    arguments = read_arguments()
    suite = Suite(arguments)
    most = suite.default_threads()
    thread_counts: Sequence[int | None] = [None] if most is None else arguments.threads or sorted({1, most})
    squares = [Case(f"n = {size}", MATMUL, cube(size)) for size in arguments.sizes]
    parts = {"squares": ("Square products", squares), "others": ("Other products", list(OTHER_CASES))}
    for part, (title, cases) in (parts | GPU_PARTS).items():
        for threads in thread_counts if part in arguments.only else []:
            suite.print_products(title, cases, threads)
    if "compiler" in arguments.only and not arguments.no_compiler:
        suite.print_compiler_speed()
    suite.print_conditions()
    if arguments.save:
        arguments.save.write_text(json.dumps(suite.reports, indent=2) + "\n")
    return 1 if suite.has_failed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"`{' '.join(error.cmd)}` exited with {error.returncode}")
