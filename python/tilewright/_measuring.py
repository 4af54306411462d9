"""`bench` and `tune`."""

import dataclasses
import json
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from tilewright import _commands
from tilewright._callable import CallableKernel, Choices, KernelWarning


@dataclasses.dataclass(frozen=True)
class Benchmark:
    """The speed of a kernel that passed its check. Times and rates are None for `sim` and `interp`."""

    target: str
    precision: str
    seconds: float | None
    """The median time of a call."""
    spread: float | None
    """Half the interquartile range, as a share of the median."""
    flops: float | None
    bytes_per_second: float | None
    peer: str | None
    """The vendor library that was timed too."""
    ratio: float | None
    """Above 1 is faster than the peer."""
    relative_error: float
    """Against float64, in the 2-norm."""
    report: dict[str, Any] = dataclasses.field(repr=False)
    """All that `tilewright bench --json` prints."""


@dataclasses.dataclass(frozen=True)
class Tuning:
    """How a winner did in the tuner's last race."""

    seconds: float
    speedup: float
    """Over the recipe."""
    peer: str | None
    ratio: float | None
    """Above 1 is faster than the peer."""
    trials: int
    study: str
    """The file that keeps them."""
    report: dict[str, Any] = dataclasses.field(repr=False)
    """All that `tilewright tune --json` prints."""


def bench(kernel: CallableKernel, arrays: Mapping[str, Any], rounds: int | None) -> Benchmark:
    with _commands.job_for(kernel, arrays) as job:
        flags = [] if rounds is None else [f"--rounds={rounds}"]
        report = _report_of(job, "bench", flags + ["--checked"] * job.choices.checked)
    (result,) = report["results"]
    return Benchmark(
        target=report["target"],
        precision=result["precision"],
        seconds=result.get("seconds"),
        spread=result.get("spread"),
        flops=result.get("flops"),
        bytes_per_second=result.get("bytes_per_second"),
        peer=report["peer"] and report["peer"]["name"],
        ratio=result.get("ratio"),
        relative_error=result["check"]["relative_error"],
        report=report,
    )


def tune(kernel: CallableKernel, arrays: Mapping[str, Any], flags: Sequence[str]) -> tuple[Choices, Tuning]:
    with _commands.job_for(kernel, arrays, is_scheduled=False) as job:
        report = _report_of(job, "tune", flags)
    winner = report["winner"]
    choices = job.choices._replace(
        numbers={**job.choices.numbers, **report["sizes"]},
        target=report["target"],
        threads=report["threads"],
        steps=tuple(winner["steps"]),
    )
    return choices, Tuning(
        seconds=winner["seconds"],
        speedup=winner["speedup"],
        peer=report["peer"] and report["peer"]["name"],
        ratio=winner["ratio"],
        trials=report["trials"],
        study=report["study"],
        report=report,
    )


def _report_of(job: _commands.Job, command: str, flags: Sequence[str]) -> dict[str, Any]:
    pipe = subprocess.PIPE
    with _commands.start(
        job, command, ["--json", *flags], stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe
    ) as process:
        try:
            output, messages = process.communicate()
        finally:
            _commands.end(process)
    if process.returncode != 0:
        raise _commands.failure(job, command, process.returncode, messages)
    for line in messages.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), KernelWarning, stacklevel=4)
    report: dict[str, Any] = json.loads(output)
    return report
