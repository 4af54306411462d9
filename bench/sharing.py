"""Runs `queues bench`, and prints its figures beside the simulator's predictions, as Markdown."""

import csv
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import KERNELS, ROOT, make_parser, parse_arguments
from results import Score, Table, publish

# The published runs have a fixed amount of work, which the ranks divide, in this many iterations.
MI300A_ITERATIONS = {"SPX": 50, "CPX": 100}
MI300A_MODELS = {"SPX": "mi300a", "CPX": "mi300a-cpx"}
OTHER_KERNELS = {
    "the small one, longer": ["--small-time=5ms", "--workload=small"],
    "the small one, shorter": ["--small-time=50us", "--workload=small"],
    "bf16 product, n = 4096": [str(KERNELS / "matmul_bf16.tw"), "-Dm=4096", "-Dn=4096", "-Dl=4096"],
    "attention, 2 heads, N = 1024": [
        str(ROOT / "examples/attention/plain.tw"),
        "-DB=1",
        "-DH=2",
        "-DN=1024",
        "-DM=1024",
        "-DD=128",
    ],
}
FOUR_CLIENTS = ("--processes=4", "--no-priorities", "--no-partitions")  # 4 streams come with them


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


def scaled_rows(workload: Any) -> list[Any]:
    return [row for row in workload["measurements"] if "scaling" in row]


def scaling_tables(program: str, report: Any) -> Iterator[Table]:
    errors = predictions(program, report)
    errors_if_assumed = predictions(program, {**report, "context_switching": None})
    header = [
        "processes x streams",
        "requests/s",
        "scaling",
        "p99, ms",
        "overlap",
        "model's error",
        "with assumed constants",
    ]
    for workload, error, assumed in zip(report["workloads"], errors, errors_if_assumed, strict=True):
        rows = [
            [
                label(row),
                f"{row['requests_per_second']:.0f}",
                f"{row['scaling']:.2f}x",
                milliseconds(row["latency"]["p99"]),
                overlap(row),
                error.get(label(row), ""),
                assumed.get(label(row), ""),
            ]
            for row in scaled_rows(workload)
        ]
        scores = [Score(label(row), ratio=round(row["scaling"], 3)) for row in scaled_rows(workload)]
        yield Table(f"The {workload['name']} kernel", header, rows, scores)


def other_kernels(program: str, target: str) -> Table:
    rows = []
    for name, words in OTHER_KERNELS.items():
        report = queues(program, "bench", "--target", target, "--no-timeline", *words, *FOUR_CLIENTS)
        workload, errors = report["workloads"][0], predictions(program, report)[0]
        cells = {
            label(row): f"{row['scaling']:.2f}x, {errors.get(label(row), '')}"
            for row in scaled_rows(workload)
        }
        rows.append([name, f"{workload['kernel_seconds'] * 1e6:.0f}", cells["4 x 1"], cells["1 x 4"]])
    return Table(
        "Other kernels: scaling, and the model's error",
        ["kernel", "its time, us", "4 processes", "4 streams"],
        rows,
    )


def neighbours_table(report: Any) -> Table:
    alone = report["workloads"][0]["measurements"][0]["latency"]
    rows = [["alone", milliseconds(alone["p50"]), milliseconds(alone["p99"]), str(alone["samples"])]]
    for row in report["neighbours"]:
        if "clients" in row:
            small, large = row["clients"][0]["latency"], row["clients"][1]["requests_per_second"]
            times = [milliseconds(small["p50"]), milliseconds(small["p99"])]
            rows.append([label(row), *times, str(small["samples"]), f"{large:.0f}"])
    header = ["processes x streams", "p50, ms", "p99, ms", "samples", "the large one's requests/s"]
    return Table("A small client beside a large one", header, rows)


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


def mi300a_table(program: str, path: Path) -> Table:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    firsts = {row["mode"]: row for row in reversed(rows)}
    return Table(
        "MI300A: the times of GhostExchange in AMD's HPCTrainingExamples, beside the model's",
        ["", "GPU_MAX_HW_QUEUES", "queues", "too many", "published, s", "model, s", "error"],
        [mi300a_row(program, row, firsts[row["mode"]]) for row in rows],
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
    parser.add_argument("--other-kernels", action="store_true", help="also measure four more, with 4 clients")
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
    for table in scaling_tables(arguments.program, report):
        publish(table, arguments.record)
    if report["neighbours"]:
        publish(neighbours_table(report), arguments.record)
    if arguments.other_kernels:
        publish(other_kernels(arguments.program, arguments.target), arguments.record)
    if arguments.mi300a:
        publish(mi300a_table(arguments.program, arguments.mi300a), arguments.record)


if __name__ == "__main__":
    main()
