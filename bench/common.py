"""What the speed scripts share: finding the program, and printing Markdown."""

import argparse
import os
import shutil
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "bench/kernels"


def find_program() -> str | None:
    """In a checkout, in a bundle, or on the PATH."""
    folders = [str(ROOT / "build"), str(ROOT / "bin"), *os.get_exec_path()]
    return shutil.which("tilewright", path=os.pathsep.join(folders))


def make_parser(description: str | None, target: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--target", default=target, help=f"cpu or cuda, with an optional machine (default: {target})"
    )
    parser.add_argument("--program", default=find_program(), help="the tilewright program")
    parser.add_argument("--rounds", type=int, help="samples of each rival")
    return parser


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    arguments = parser.parse_args()
    if not arguments.target.startswith(("cpu", "cuda")):
        parser.error("only cpu and cuda targets are timed")
    if not (arguments.program and shutil.which(arguments.program)):
        parser.error("the tilewright program was not found: run `./dev build`, or give --program")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds is at least 1")
    return arguments


def definitions(sizes: Mapping[str, int]) -> list[str]:
    return [f"-D{name}={value}" for name, value in sizes.items()]


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Short rows are filled up with empty cells."""
    for row in (header, [":--"] + ["--:"] * (len(header) - 1), *rows):
        print("| " + " | ".join([*row, *[""] * (len(header) - len(row))]) + " |")
    print(flush=True)


def describe_ratios(ratios: Mapping[str, float]) -> str:
    worst = min(ratios, key=lambda label: ratios[label])
    mean = statistics.geometric_mean(ratios.values())
    return f"Geometric mean **{mean:.2f}x**; worst **{ratios[worst]:.2f}x** ({worst})."
