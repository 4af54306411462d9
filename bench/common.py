"""What the speed scripts share: finding the program, and their options."""

import argparse
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from results import add_record_option

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "bench/kernels"


def find_program() -> str | None:
    """In a checkout, in a bundle, or on the PATH."""
    folders = [str(ROOT / "build"), str(ROOT / "bin"), *os.get_exec_path()]
    return shutil.which("tilewright", path=os.pathsep.join(folders))


def add_program_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--program", default=find_program(), help="the tilewright program")


def require_program(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> None:
    if not (arguments.program and shutil.which(arguments.program)):
        parser.error("the tilewright program was not found: run `./dev build`, or give --program")


def make_parser(description: str | None, target: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--target", default=target, help=f"cpu or cuda, with an optional machine (default: {target})"
    )
    add_program_option(parser)
    add_record_option(parser)
    parser.add_argument("--rounds", type=int, help="samples of each rival")
    return parser


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    arguments = parser.parse_args()
    if not arguments.target.startswith(("cpu", "cuda")):
        parser.error("only cpu and cuda targets are timed")
    require_program(parser, arguments)
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds is at least 1")
    return arguments


def definitions(sizes: Mapping[str, int]) -> list[str]:
    return [f"-D{name}={value}" for name, value in sizes.items()]
