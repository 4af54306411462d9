#!/usr/bin/env python3
"""Measures the published figures, and writes them into docs/scoreboard.md, its plots and the README.

Each machine has a file in bench/measured, in which a section is replaced as soon as it has been measured. The
page shows all those files. Exits with 1 if a measurement fails.
"""

import argparse
import dataclasses
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from board import machines, page
from board.measure import describe_machine, measure
from board.sections import SECTIONS, Section
from common import ROOT, add_program_option, require_program


def default_targets() -> list[str]:
    has_gpu = (
        shutil.which("nvidia-smi")
        and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0
    )
    return ["cpu", "cuda"] if has_gpu else ["cpu"]


def measure_target(arguments: argparse.Namespace, target: str, sections: Sequence[Section]) -> bool:
    """Whether all of it succeeded."""
    machine = describe_machine(arguments.program, target, arguments.machine)
    file = arguments.results / machine.file_name()
    earlier = machines.load(file) if file.exists() else machine
    # Figures from other hardware or software must not stand under this description.
    if dataclasses.replace(earlier, sections={}) != machine and arguments.only:
        sys.exit(
            f"error: {file} is from {earlier.hardware}, {earlier.software}, and this is {machine.hardware}, "
            f"{machine.software}. Measure all sections, or give --machine another name."
        )
    if dataclasses.replace(earlier, sections={}) == machine:
        machine = earlier
    has_succeeded = True
    for section in sections:
        measurement = measure(section, arguments.program, target)
        for command in measurement.failed:
            print(f"error: bench/{command} failed on {target}", file=sys.stderr)
            has_succeeded = False
        if measurement.tables:
            machine.sections[section.name] = measurement
            machines.save(machine, arguments.results)
    return has_succeeded


def write_pages(results: Path, root: Path) -> None:
    try:
        from board import plots
    except ImportError as error:
        sys.exit(f"error: the page needs {error.name}. The results are in {results}, for --page-only.")
    measured = machines.load_all(results)
    if not measured:
        sys.exit(f"error: {results} holds no results")
    for section in SECTIONS:
        if section.plot and (panels := page.plotted_columns(measured, section)):
            image = root / f"docs/images/{section.plot.name}.svg"
            machines.write_atomically(image, plots.draw(section.plot.axis, panels))
    machines.write_atomically(root / "docs/scoreboard.md", page.page_text(measured))
    if (readme := root / "README.md").exists():
        machines.write_atomically(readme, page.with_headlines(readme.read_text(encoding="utf-8"), measured))
    print(f"Wrote {root / 'docs/scoreboard.md'}")


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", help="cpu or cuda, with an optional machine (default: both, given a GPU)")
    parser.add_argument("--machine", help="its name on the page, with --target (default: the device's)")
    names = [section.name for section in SECTIONS]
    parser.add_argument("--only", nargs="+", choices=names, help="sections (default: all but `model`)")
    parser.add_argument("--page-only", action="store_true", help="measure nothing")
    parser.add_argument("--results", type=Path, default=ROOT / "bench/measured", help="the machines' files")
    parser.add_argument("--root", type=Path, default=ROOT, help="the folder that holds docs and the README")
    add_program_option(parser)
    arguments = parser.parse_args()
    if arguments.target and arguments.target.partition(":")[0] not in ("cpu", "cuda"):
        parser.error("only cpu and cuda targets are timed")
    if arguments.machine is not None and not (arguments.target and any(map(str.isalnum, arguments.machine))):
        parser.error("--machine takes a name with letters or digits, and needs --target")
    if not arguments.page_only:
        require_program(parser, arguments)
    return arguments


def main() -> int:
    arguments = read_arguments()
    machines.load_all(arguments.results)  # a damaged file should not be found only after an hour
    wanted = [
        each for each in SECTIONS if (each.name in arguments.only if arguments.only else each.is_default)
    ]
    has_succeeded = True
    for target in (
        [] if arguments.page_only else [arguments.target] if arguments.target else default_targets()
    ):
        if sections := [each for each in wanted if target.partition(":")[0] in each.commands]:
            has_succeeded &= measure_target(arguments, target, sections)
        else:
            print(f"None of those sections is measured on {target}.", file=sys.stderr)
    write_pages(arguments.results, arguments.root)
    return 0 if has_succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
