"""What was measured on one machine, and the file that keeps it."""

import dataclasses
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from results import Table

FORMAT = 1


@dataclass(frozen=True)
class Measurement:
    """Of one section."""

    date: str
    seconds: int
    tables: list[Table]
    failed: list[str]  # the commands that did not succeed


@dataclass
class Machine:
    name: str
    hardware: str
    software: str
    sections: dict[str, Measurement] = field(default_factory=dict)

    def file_name(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.name.lower()).strip("-") + ".json"

    def tables(self) -> list[Table]:
        return [table for measurement in self.sections.values() for table in measurement.tables]


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(machine: Machine, folder: Path) -> None:
    text = json.dumps({"format": FORMAT, **dataclasses.asdict(machine)}, indent=1)
    # A line for each row or score keeps the file short, and its diffs readable.
    text = re.sub(r"\n {7,}|\n {6}(?=[]}])", " ", text)
    write_atomically(folder / machine.file_name(), text + "\n")


def load(path: Path) -> Machine:
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        if (found := fields.pop("format")) != FORMAT:
            raise SystemExit(f"error: {path} has format {found}, and this script reads {FORMAT}")
        sections = {
            name: Measurement(**{**each, "tables": [Table.from_json(table) for table in each["tables"]]})
            for name, each in fields.pop("sections").items()
        }
        return Machine(**fields, sections=sections)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SystemExit(f"error: {path} holds no results of the scoreboard: {error!r}") from None


def load_all(folder: Path) -> list[Machine]:
    return [load(path) for path in sorted(folder.glob("*.json"))]
