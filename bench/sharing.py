"""Runs `queues bench`, and prints its figures beside the simulator's predictions, as Markdown."""

import csv
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from common import make_parser, parse_arguments, print_table

# The published runs have a fixed amount of work, which the ranks divide, in this many iterations.
MI300A_ITERATIONS = {"SPX": 50, "CPX": 100}
MI300A_MODELS = {"SPX": "mi300a", "CPX": "mi300a-cpx"}


def queues(program: str, *words: object) -> Any:
    command = [program, "queues", *map(str, words), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def label(row: Any) -> str:
    variation = "" if row.get("variation", "plain") == "plain" else f", {row['variation']}"
    return f"{row['processes']} x {row['streams']}{variation}"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.2f}"


def overlap(row: Any) -> str:
    return f"{row['overlap']['clients_at_once']:.2f}" if row["overlap"] else ""


def predictions(program: str, report: Any) -> list[dict[str, str]]:
    """For each workload, the stock policy's error by layout."""
    if not report["gpu"]:
        return [{} for _ in report["workloads"]]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(report, file)
        file.flush()
        model = queues(program, "simulate", "--from", file.name)
    return [
        {label(row): f"{row['error']:+.1%}" for row in workload["layouts"]} for workload in model["workloads"]
    ]


def print_scaling(program: str, report: Any) -> None:
    errors = predictions(program, report)
    errors_if_assumed = predictions(program, {**report, "context_switching": None})
    for workload, error, assumed in zip(report["workloads"], errors, errors_if_assumed, strict=True):
        print(f"**{workload['name']}**: a kernel of {workload['kernel_seconds'] * 1e6:.0f} us.\n")
        print_table(
            [
                "processes x streams",
                "requests/s",
                "scaling",
                "p99, ms",
                "overlap",
                "model's error",
                "with assumed constants",
            ],
            (
                [
                    label(row),
                    f"{row['requests_per_second']:.0f}",
                    f"{row['scaling']:.2f}x",
                    milliseconds(row["latency"]["p99"]),
                    overlap(row),
                    error.get(label(row), ""),
                    assumed.get(label(row), ""),
                ]
                for row in workload["measurements"]
                if "scaling" in row
            ),
        )


def print_neighbours(report: Any) -> None:
    alone = report["workloads"][0]["measurements"][0]["latency"]
    rows = [["alone", milliseconds(alone["p50"]), milliseconds(alone["p99"]), str(alone["samples"])]]
    for row in report["neighbours"]:
        if "clients" in row:
            small, large = row["clients"][0]["latency"], row["clients"][1]["requests_per_second"]
            times = [milliseconds(small["p50"]), milliseconds(small["p99"])]
            rows.append([label(row), *times, str(small["samples"]), f"{large:.0f}"])
    print("**A small client beside a large one.**\n")
    print_table(["processes x streams", "p50, ms", "p99, ms", "samples", "the large one's requests/s"], rows)


def mi300a_row(program: str, row: dict[str, str], first: dict[str, str]) -> list[str]:
    """A mode's first row gives the work of an iteration. As the source counts, each rank fills its pool."""
    ranks, cap, iterations = int(row["processes"]), row["gpu_max_hw_queues"], MI300A_ITERATIONS[row["mode"]]
    kernel_seconds = float(first["total_s"]) / iterations / ranks
    model = queues(
        program,
        *("simulate", "--gpu", MI300A_MODELS[row["mode"]], "--processes", ranks, "--max-hw-queues", cap),
        *("--idle-streams", cap, "--lockstep", "--kernel-time", kernel_seconds, "--device-share", 1),
    )
    layout = model["workloads"][0]["layouts"][-1]
    predicted = iterations * ranks / layout["policies"]["cpsch"]["requests_per_second"]
    error = "the input" if row is first else f"{predicted / float(row['total_s']) - 1:+.0%}"
    excess = " and ".join(layout["oversubscription"])
    return [
        f"{row['mode']}, {ranks} ranks",
        cap,
        str(layout["compute_queues"]),
        excess,
        row["total_s"],
        f"{predicted:.3f}",
        error,
    ]


def print_mi300a(program: str, path: Path) -> None:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    firsts = {row["mode"]: row for row in reversed(rows)}
    print("**MI300A**: the times of GhostExchange in AMD's HPCTrainingExamples, beside the model's.\n")
    print_table(
        ["", "GPU_MAX_HW_QUEUES", "queues", "too many", "published, s", "model, s", "error"],
        (mi300a_row(program, row, firsts[row["mode"]]) for row in rows),
    )


def main() -> None:
    parser = make_parser(__doc__, "cuda")
    parser.add_argument("--report", type=Path, help="a saved `queues bench --json`, instead of a new run")
    parser.add_argument("--save", type=Path, help="where to keep the new run's report")
    parser.add_argument(
        "--mi300a",
        type=Path,
        help="AMD's figures, as a CSV of mode, processes, gpu_max_hw_queues and total_s",
    )
    arguments = parse_arguments(parser)
    if arguments.rounds:
        parser.error("this script takes no --rounds")
    if arguments.report:
        report = json.loads(arguments.report.read_text())
    else:
        report = queues(arguments.program, "bench", "--target", arguments.target, "--no-timeline")
    if arguments.save:
        arguments.save.write_text(json.dumps(report))
    print(f"{report['device']}, {report['host_cores']} host cores.\n")
    print_scaling(arguments.program, report)
    if report["neighbours"]:
        print_neighbours(report)
    if arguments.mi300a:
        print_mi300a(arguments.program, arguments.mi300a)


if __name__ == "__main__":
    main()
