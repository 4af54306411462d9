"""Reads the schedules of docs/tutorial.md, for its test and its measurement."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/tutorial.md"
KERNEL = PAGE.parent.parent / "examples/attention/causal.tw"


def write_stages(directory: Path) -> dict[str, str]:
    """Gives each stage's title and its `--schedule`: a file in `directory` with all the steps so far."""
    stages = {}
    so_far = ""
    for number, section in enumerate(PAGE.read_text().split("\n## ")[1:], 1):
        title = section.partition("\n")[0]
        if option := re.search(r"`--schedule (\S+)`", section):
            stages[title] = option[1]
            continue
        blocks = dict(re.findall(r"```(sched|sched-ending)\n(.*?)```", section, re.DOTALL))
        so_far += blocks["sched"]
        path = directory / f"stage{number}.sched"
        path.write_text(so_far + blocks.get("sched-ending", ""))
        stages[title] = str(path)
    return stages
