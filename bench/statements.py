"""Times `tilewright emit` on kernels of many statements, each in a loop nest of its own."""

import argparse
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from common import add_program_option, require_program
from results import Table, add_record_option, publish


def independent(count: int) -> str:
    return "".join(f"domain {{[i{s}]: 0<=i{s}<n}}\ny{s}[i{s}] = 2*x{s}[i{s}] + {s}\n" for s in range(count))


def chained(count: int) -> str:
    """Each statement reads the temporary that the one before it wrote."""
    names = ["x", *(f"t{s}" for s in range(1, count)), "y"]
    return "".join(
        f"domain {{[i{s}]: 0<=i{s}<n}}\n"
        f"{'<> ' if s + 1 < count else ''}{names[s + 1]}[i{s}] = 0.5*{names[s]}[i{s}] + {s}\n"
        for s in range(count)
    )


def row_sums(count: int) -> str:
    return "".join(
        f"domain {{[i{s},j{s}]: 0<=i{s}<m and 0<=j{s}<n}}\ny{s}[i{s}] = sum(j{s}, a[i{s},j{s}]*x{s}[j{s}])\n"
        for s in range(count)
    )


KINDS: dict[str, Callable[[int], str]] = {
    "independent": independent,
    "chained": chained,
    "row sums": row_sums,
}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best_time(command: Sequence[str | Path], clock: Callable[[], float], rounds: int) -> str:
    times = []
    for _ in range(rounds):
        start = clock()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(clock() - start)
    return f"{min(times):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program_option(parser)
    add_record_option(parser)
    parser.add_argument("--targets", nargs="+", default=["cpu", "sim:sm_90a"])
    parser.add_argument("--counts", nargs="+", type=int, default=[50, 100, 250, 500, 1000])
    parser.add_argument("--rounds", type=int, default=3, help="the best of this many runs counts")
    parser.add_argument("--cpu-time", action="store_true", help="count processor time, for a busy machine")
    arguments = parser.parse_args()
    require_program(parser, arguments)
    clock = processor_seconds if arguments.cpu_time else time.perf_counter

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        kernel, schedule = Path(folder, "many.tw"), Path(folder, "many.sched")
        for kind, write in KINDS.items():
            for target in arguments.targets:
                emit = [arguments.program, "emit", kernel, "--target", target, "--schedule"]
                planned, replayed = [kind, target, "recipe"], [kind, target, "from a file"]
                for count in arguments.counts:
                    kernel.write_text(write(count))
                    schedule.write_bytes(subprocess.check_output([emit[0], "plan", *emit[2:], "recipe"]))
                    planned.append(best_time([*emit, "recipe"], clock, arguments.rounds))
                    replayed.append(best_time([*emit, schedule], clock, arguments.rounds))
                rows += [planned, replayed]
    kind_of_time = "processor" if arguments.cpu_time else "wall-clock"
    title = f"Seconds of {kind_of_time} time from text to source, for many nests"
    publish(
        Table(
            title,
            ["statements", "target", "schedule", *(f"{count} nests" for count in arguments.counts)],
            rows,
        ),
        arguments.record,
    )


if __name__ == "__main__":
    main()
