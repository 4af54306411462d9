#!/usr/bin/env python3
"""Measures each stage of docs/tutorial.md against cuDNN. Prints Markdown, and exits with 1 if one fails."""

import sys
import tempfile
from pathlib import Path

from attention import CAUSAL, Row, case_of
from common import make_parser, parse_arguments
from harness import Race
from tutorial_stages import write_stages


def main() -> int:
    arguments = parse_arguments(make_parser(__doc__, "cuda"))
    row = Row(CAUSAL, 1, 16, 4096, 4096, 128, ["cuDNN"])
    with tempfile.TemporaryDirectory() as directory:
        titles = {schedule: title for title, schedule in write_stages(Path(directory)).items()}
        arguments.schedule = list(titles)
        return Race(arguments, {"The tutorial's stages": [case_of(row, None)]}, schedule_titles=titles).run()


if __name__ == "__main__":
    sys.exit(main())
