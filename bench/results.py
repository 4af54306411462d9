"""The tables that the speed scripts print, and record for the scoreboard."""

import argparse
import dataclasses
import importlib.metadata
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean
from typing import Any


@dataclass(frozen=True)
class Score:
    """One case beside its peer. A ratio above 1 is faster, and a case that failed has no rate."""

    case: str
    rate: float | None = None
    ratio: float | None = None
    peer: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    scores: Sequence[Score] = ()
    unit: str = ""  # of the scores' rates. With one, the scores can stand for the rows.
    threads: int | None = None
    versions: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def from_json(fields: Mapping[str, Any]) -> "Table":
        return Table(**{**fields, "scores": [Score(**score) for score in fields["scores"]]})

    def ratios(self) -> dict[str, float]:
        return {score.case: score.ratio for score in self.scores if score.ratio}


def add_record_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record", type=Path, help="also append each table to this file, as a line of JSON")


def versions_of(*packages: str) -> dict[str, str]:
    """Of those that are installed."""
    installed = {each.name.lower(): each.version for each in importlib.metadata.distributions() if each.name}
    return {name: installed[name] for name in packages if name in installed}


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Short rows are filled up with empty cells."""
    lines = (header, [":--"] + ["--:"] * (len(header) - 1), *rows)
    filled = ([*line, *[""] * (len(header) - len(line))] for line in lines)
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in filled)


def describe_threads(threads: int | None) -> str:
    return {None: "", 1: ", 1 thread"}.get(threads, f", {threads} threads")


def describe_ratios(ratios: Mapping[str, float]) -> str:
    worst = min(ratios, key=lambda label: ratios[label])
    mean = geometric_mean(ratios.values())
    return f"Geometric mean **{mean:.2f}x**; worst **{ratios[worst]:.2f}x** ({worst})."


def publish(table: Table, record: Path | None) -> None:
    print(f"### {table.title}{describe_threads(table.threads)}\n")
    print(markdown_table(table.header, table.rows), flush=True)
    if table.unit and len(table.ratios()) == len(table.scores) > 1:
        print(describe_ratios(table.ratios()) + "\n", flush=True)
    if record:
        with record.open("a", encoding="utf-8") as file:
            file.write(json.dumps(dataclasses.asdict(table)) + "\n")
