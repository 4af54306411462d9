#!/usr/bin/env python3
"""Measures matrix products against OpenBLAS or cuBLAS, and the compiler's own speed. Prints Markdown.

Every figure comes from `tilewright bench --json` with untuned schedules. Exits with 1 if a case fails.
"""

import argparse
import array
import json
import os
import random
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MATMUL = ROOT / "examples/matmul.tw"
SQUARE_SIZES = (256, 512, 768, 1024, 1536, 2048, 4096)
RAGGED = {"m": 1000, "n": 1208, "l": 904}
START_SIZE = 256
START_REPEATS = 11

Report = dict[str, Any]


@dataclass(frozen=True)
class Case:
    label: str
    kernel: Path
    sizes: dict[str, int]


def cube(size: int) -> dict[str, int]:
    return {"m": size, "n": size, "l": size}


OTHER_CASES = (
    Case("1000x1208x904", MATMUL, RAGGED),
    Case("the same, A transposed", ROOT / "bench/kernels/matmul_tn.tw", RAGGED),
    Case("the same, B transposed", ROOT / "bench/kernels/matmul_nt.tw", RAGGED),
    Case("the same, both transposed", ROOT / "bench/kernels/matmul_tt.tw", RAGGED),
    Case("the same, with bias and ReLU", ROOT / "examples/dense_layer.tw", RAGGED),
    Case("16 batches of 512x512x512", ROOT / "examples/batched_matmul.tw", {"batch": 16, **cube(512)}),
    Case("1024x1024x1024 in f64", ROOT / "bench/kernels/matmul_f64.tw", cube(1024)),
)


def definitions(sizes: dict[str, int]) -> list[str]:
    return [f"-D{name}={value}" for name, value in sizes.items()]


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, [":--"] + ["--:"] * (len(header) - 1), *rows):
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def write_matrix(path: Path, size: int) -> None:
    header = repr({"descr": "=f4", "fortran_order": False, "shape": (size, size)}).ljust(117) + "\n"
    data = array.array("f", (random.uniform(-1, 1) for _ in range(size * size)))
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data.tobytes())


class Suite:
    def __init__(self, program: str, target: str, rounds: int | None) -> None:
        self.program = program
        self.options = ["--target", target, "--schedule", "recipe"]
        self.rounds = [] if rounds is None else ["--rounds", str(rounds)]
        self.reports: list[Report] = []
        self.has_failed = False

    def command(self, *words: str | Path) -> list[str]:
        return [self.program, *map(str, words), *self.options]

    def default_threads(self) -> int | None:
        """None on a GPU."""
        plan = subprocess.run(self.command("plan", MATMUL, "--json"), stdout=subprocess.PIPE, check=True)
        threads: int | None = json.loads(plan.stdout)["threads"]
        return threads

    def measure(self, case: Case, threads: int | None) -> Report | None:
        print(f"measuring {case.label}", file=sys.stderr, flush=True)
        words = [*definitions(case.sizes), *self.rounds, *([f"--threads={threads}"] if threads else [])]
        bench = subprocess.run(self.command("bench", case.kernel, "--json", *words), stdout=subprocess.PIPE)
        if bench.returncode != 0:
            self.has_failed = True
            return None
        self.reports.append(json.loads(bench.stdout))
        return self.reports[-1]

    def print_products(self, title: str, cases: Sequence[Case], threads: int | None) -> None:
        rows = []
        ratios = {}
        for case in cases:
            report = self.measure(case, threads)
            rows.append([case.label, *(describe_speed(report) if report else ["failed"] + [""] * 6)])
            if report and report["peer"]:
                ratios[case.label] = report["results"][0]["ratio"]
        print(f"### {title}" + {None: "", 1: ", 1 thread"}.get(threads, f", {threads} threads") + "\n")
        print_table(
            ["case", "precision", "time, ms", "spread", "GFLOP/s", "of peak", "peer, GFLOP/s", "ratio"], rows
        )
        if len(ratios) == len(cases):
            worst = min(ratios, key=lambda label: ratios[label])
            mean = statistics.geometric_mean(ratios.values())
            print(f"Geometric mean **{mean:.2f}x**; worst **{ratios[worst]:.2f}x** ({worst}).\n", flush=True)

    def milliseconds(self, *words: str | Path) -> str:
        """The median for the whole process. The first run, which fills the cache, is left out."""
        times = []
        for _ in range(START_REPEATS + 1):
            start = time.perf_counter()
            subprocess.run(self.command(*words), stdout=subprocess.DEVNULL, check=True)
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
        print("### The compiler\n")
        print_table(["whole process", "time, ms"], rows)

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


def describe_speed(report: Report) -> list[str]:
    result, peer = report["results"][0], report["peer"]
    return [
        result["precision"],
        f"{result['seconds'] * 1e3:.4g}",
        f"{result['spread']:.1%}",
        f"{result['flops'] / 1e9:,.1f}",
        f"{result['share_of_peak_flops']:.0%}" if report["peaks"] else "",
        f"{peer['flops'] / 1e9:,.1f}" if peer else "",
        f"{result['ratio']:.2f}" if peer else "",
    ]


def find_program() -> str | None:
    """In a checkout, in a bundle, or on the PATH."""
    folders = [str(ROOT / "build"), str(ROOT / "bin"), *os.get_exec_path()]
    return shutil.which("tilewright", path=os.pathsep.join(folders))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="cpu", help="cpu (the default) or cuda, with an optional machine")
    parser.add_argument("--program", default=find_program(), help="the tilewright program")
    parser.add_argument("--sizes", type=int, nargs="+", default=SQUARE_SIZES, help="of the square products")
    parser.add_argument("--threads", type=int, nargs="+", help="thread counts (default: 1 and all)")
    parser.add_argument("--rounds", type=int, help="samples of each rival")
    parts = ["squares", "others", "compiler"]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--save", type=Path, help="also write every report to this file, as JSON")
    arguments = parser.parse_args()
    if not arguments.target.startswith(("cpu", "cuda")):
        parser.error("only cpu and cuda targets are timed")
    if not (arguments.program and shutil.which(arguments.program)):
        parser.error("the tilewright program was not found: run `./dev build`, or give --program")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    suite = Suite(arguments.program, arguments.target, arguments.rounds)
    most = suite.default_threads()
    thread_counts: Sequence[int | None] = [None] if most is None else arguments.threads or sorted({1, most})
    squares = [Case(f"n = {size}", MATMUL, cube(size)) for size in arguments.sizes]
    for part, title, cases in (
        ("squares", "Square products", squares),
        ("others", "Other products", OTHER_CASES),
    ):
        for threads in thread_counts if part in arguments.only else []:
            suite.print_products(title, cases, threads)
    if "compiler" in arguments.only:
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
