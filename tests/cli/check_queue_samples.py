"""Checks `tilewright queues inspect` against each expected.json in or below the given folders.

Every field of one has to be in the JSON report, with the same value; lists may be in any order. Its `facts`
are prose, and are not checked. Its `must_not_report` is prose too: each phrase has to be absent from the text
report, and those in CLAIMS are also tested for their meaning.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROSE = {"synthetic", "origin", "facts", "must_not_report", "files"}


@dataclass
class Report:
    fields: dict[str, Any]
    text: str

    def finds(self, kind: str) -> bool:
        return any(kind in finding["kind"] for finding in self.fields["findings"])

    def says(self, pattern: str) -> bool:
        return re.search(pattern, self.text, re.IGNORECASE) is not None

    def queues(self) -> list[dict[str, Any]]:
        return [queue for gpu in self.fields["gpus"] for queue in gpu["queues"]]


# A pattern for the phrase, and whether a report makes that claim.
CLAIMS: dict[str, Callable[[Report, re.Match[str]], bool]] = {
    r"collision|conflict|used twice|sharing HQD": lambda report, _: report.finds("collision"),
    r"shared ring": lambda report, _: report.finds("stream_sharing"),
    r"tuning remedy|GPU_MAX_HW_QUEUES": lambda report, _: report.says("GPU_MAX_HW_QUEUES|CU_MASK"),
    r"active_runlist": lambda report, _: report.says("active_runlist|seriali[sz]"),
    r"budget of (\d+) or (\d+)": lambda report, found: report.says(rf"\b({found[1]}|{found[2]}) slots"),
    r"idle GPU": lambda report, _: report.says("idle|no process has"),
    r"not oversubscribed": lambda report, _: report.fields["oversubscribed"] is False,
    r"oversubscription on gpu_id (\w+)": lambda report, found: any(
        gpu["oversubscribed"] for gpu in report.fields["gpus"] if gpu["gpu_id"] == found[1]
    ),
    r"any active user queue": lambda report, _: bool(report.queues()),
    r"HIQ as a user queue": lambda report, _: any(queue["vmid"] == 0 for queue in report.queues()),
    r"as an HQD slot": lambda report, _: report.says("slot map"),
    r"PASID (\d+)": lambda report, found: hex(int(found[1])) in json.dumps(report.fields),
}


def differences(expected: Any, actual: Any, where: str) -> Iterator[str]:
    is_table = where.endswith(("_by_pid", "_per_ring"))
    if isinstance(expected, dict) and isinstance(actual, dict) and not is_table:
        for key in expected.keys() - PROSE:
            yield from differences(expected[key], actual.get(key, "nothing"), f"{where}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and not where.endswith("slot"):
        if len(expected) != len(actual):
            yield f"{where}: expected {len(expected)} items, got {len(actual)}"
            return
        unused = list(actual)
        for index, item in enumerate(expected):
            faults = [list(differences(item, other, f"{where}[{index}]")) for other in unused]
            nearest = min(faults, key=len)
            del unused[faults.index(nearest)]
            yield from nearest
    elif expected != actual or type(expected) is not type(actual):
        yield f"{where}: expected {json.dumps(expected)}, got {json.dumps(actual)}"


def false_claims(phrases: list[str], report: Report) -> Iterator[str]:
    for phrase in phrases:
        words = re.sub(r"^(an?|the|any) | \(.*\)$", "", phrase)
        matches = [(re.search(pattern, phrase), claims) for pattern, claims in CLAIMS.items()]
        if report.says(rf"\b{re.escape(words)}") or any(
            found and claims(report, found) for found, claims in matches
        ):
            yield f"reports {phrase}"


def check_path(program: Path, path: Path, expected: dict[str, Any]) -> list[str]:
    runs = [
        subprocess.run([program, "queues", "inspect", path, *flags], capture_output=True, text=True)
        for flags in (["--json"], [])
    ]
    if complaints := [
        run.stderr or f"status {run.returncode}" for run in runs if run.returncode or run.stderr
    ]:
        return complaints[:1]
    report = Report(json.loads(runs[0].stdout), " ".join(runs[1].stdout.split()))
    return [
        *differences(expected, report.fields, path.name),
        *false_claims(expected.get("must_not_report", []), report),
    ]


def check_sample(program: Path, folder: Path) -> list[str]:
    """What is wrong with the reports on one sample. Any that it lists under `files` are read one by one."""
    expected = json.loads((folder / "expected.json").read_text())
    cases = {folder / name: facts for name, facts in expected.get("files", {}).items()} or {folder: expected}
    return [fault for path, facts in cases.items() for fault in check_path(program, path, facts)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--program", type=Path, default=ROOT / "build/tilewright")
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"there is no {arguments.program}: run `./dev build`, or give --program")
    samples = sorted(path.parent for folder in arguments.folders for path in folder.rglob("expected.json"))
    if not samples:
        parser.error("there is no expected.json in those folders")
    failures = 0
    for sample in samples:
        faults = check_sample(arguments.program.resolve(), sample)
        print("FAIL" if faults else "ok  ", sample, *(f"\n     {fault}" for fault in faults))
        failures += bool(faults)
    print(f"{len(samples) - failures} of {len(samples)} samples agree")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
