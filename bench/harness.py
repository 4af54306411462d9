"""Races emitted kernels against PyTorch, in one process and on the same tensors.

It needs only the `tilewright` program: each kernel is emitted as a standalone file, compiled as that file's
comment says, and called through ctypes. The rivals take turns, as in `tilewright bench`. On a GPU a sample is
one replay of a CUDA graph, queued behind an untimed one and followed by a rest.
"""

import argparse
import contextlib
import ctypes
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from common import definitions
from results import Score, Table, describe_ratios, publish, versions_of

Tensor = Any
Work = Callable[[], Tensor]  # makes one call, or on a GPU enqueues it, and returns the result

ROUNDS = 9
MOST_CALLS_IN_GRAPH = 200
# In seconds.
GPU_SAMPLE = 0.002
CPU_SAMPLE = 0.02
SHORTEST_GPU_REST = 0.01
LONGEST_REST = 0.1  # also long enough for idle OpenMP workers to stop spinning


class Failure(Exception):
    """One kernel has no speed. The others go on."""


@dataclass(frozen=True)
class Problem:
    """The data of one case."""

    arrays: Mapping[str, Tensor]
    output: str
    peers: Mapping[str, Work]
    error_of: Callable[[Tensor], float]  # against float64
    tolerance: float
    operations: float  # or bytes, as the race's unit has it
    yardsticks: Mapping[str, Work] = field(default_factory=dict)  # timed like peers, but give another result


@dataclass(frozen=True)
class Case:
    label: str
    kernel: Path
    sizes: Mapping[str, int]
    set_up: Callable[[str], Problem]  # on this device
    precision: str = "default"
    bar: str | None = None  # the ratio is taken to the fastest peer whose name starts with this


def output_of(command: Sequence[str | Path]) -> str:
    try:
        result = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:
        raise Failure(error) from None
    if result.returncode != 0:
        raise Failure(result.stderr.strip() or f"{command[0]} exited with {result.returncode}")
    print(result.stderr, end="", file=sys.stderr)
    return result.stdout


def compile_library(source: str, is_cuda: bool, directory: Path) -> ctypes.CDLL:
    advice = re.search(r"Compile with: (.*) -c ", source)
    if advice is None:
        raise Failure("the emitted file does not say how to compile it")
    compiler, *options = advice[1].split()
    file, library = directory / ("kernel.cu" if is_cuda else "kernel.c"), directory / "kernel.so"
    file.write_text(source)
    if is_cuda:
        compiler = shutil.which(compiler) or f"{os.environ.get('CUDA_HOME', '/usr/local/cuda')}/bin/nvcc"
    linking = ["-Xcompiler", "-fPIC"] if is_cuda else ["-fPIC", "-lm"]
    output_of([compiler, *options, "-shared", "-o", library, file, *linking])
    return ctypes.CDLL(str(library))


class Emitted:
    """A kernel whose sizes are all fixed, and which takes no scalars."""

    def __init__(self, program: str, case: Case, options: Sequence[str]) -> None:
        words = [*definitions(case.sizes), f"--precision={case.precision}", *options]
        report = json.loads(output_of([program, "emit", case.kernel, "--json", *words]))
        self.precision: str = report["precision"]
        self._array_names: list[str] = report["arrays"]
        self._threads: int | None = report["threads"]
        self._is_cuda = report["language"] == "cuda"
        with tempfile.TemporaryDirectory() as directory:
            library = compile_library(report["source"], self._is_cuda, Path(directory))
        self._function = library[report["kernel"]]
        self.workspace_bytes: int | None = None
        if measure := getattr(library, report["kernel"] + "_workspace_bytes", None):
            measure.restype = ctypes.c_size_t
            self.workspace_bytes = measure() if self._is_cuda else measure(self._threads)

    def bind(self, problem: Problem) -> Work:
        output = problem.arrays[problem.output]
        tensors = [problem.arrays[name] for name in self._array_names]
        if self.workspace_bytes is not None:
            tensors.append(torch.empty(self.workspace_bytes, dtype=torch.uint8, device=output.device))

        def call() -> Tensor:
            pointers = [ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors]
            if not self._is_cuda:
                self._function(*pointers, self._threads)
            elif error := self._function(*pointers, ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)):
                raise Failure(f"the launch failed with CUDA error {error}")
            return output

        return call


class GraphSampler:
    """`work` has been called before, so that nothing is left to set up during the capture."""

    def __init__(self, work: Work) -> None:
        self._calls = min(MOST_CALLS_IN_GRAPH, math.ceil(GPU_SAMPLE / self._seconds_of(work)))
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            for _ in range(self._calls):
                work()

    def __call__(self) -> float:
        seconds = self._seconds_of(self._graph.replay)
        time.sleep(min(max(3 * seconds, SHORTEST_GPU_REST), LONGEST_REST))
        return seconds / self._calls

    @staticmethod
    def _seconds_of(enqueue: Work) -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        enqueue()
        start.record()
        enqueue()
        end.record()
        end.synchronize()
        return max(float(start.elapsed_time(end)) / 1000, 1e-6)


class HostSampler:
    def __init__(self, work: Work) -> None:
        self._work = work

    def __call__(self) -> float:
        time.sleep(LONGEST_REST)
        self._work()
        calls, start = 0, time.perf_counter()
        while (seconds := time.perf_counter() - start) < CPU_SAMPLE:
            self._work()
            calls += 1
        return seconds / calls


def time_in_turns(rivals: Mapping[str, Work], device: str, rounds: int) -> dict[str, list[float]]:
    """Seconds a call, in each round. The order reverses from one round to the next."""
    samplers = [
        (name, GraphSampler(work) if device == "cuda" else HostSampler(work)) for name, work in rivals.items()
    ]
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, sampler in samplers:
            samples[name].append(sampler())
        samplers.reverse()
    return samples


def speed_ratio(ours: Sequence[float], theirs: Sequence[float]) -> float:
    return statistics.median(other / own for own, other in zip(ours, theirs, strict=True))


def relative_error(result: Tensor, reference: Tensor) -> float:
    return float((result.double() - reference).norm() / reference.norm())


def checked_error(work: Work, problem: Problem) -> float:
    problem.arrays[problem.output].fill_(math.nan)
    result = work()
    if not result.isfinite().all():
        raise Failure("wrong result: some elements are not finite, or were never written")
    error = problem.error_of(result)
    if not error <= problem.tolerance:
        raise Failure(f"wrong result: the error is {error:.2e}, and may be {problem.tolerance:.2e}")
    return error


def try_peers(problem: Problem) -> dict[str, float]:
    """The errors of those that take this problem."""
    errors = {}
    for name, work in problem.peers.items():
        try:
            errors[name] = problem.error_of(work())
        except RuntimeError as error:
            print(f"{name} is left out: {str(error).strip()[:200]}", file=sys.stderr)
    return errors


def peer_name(case: Case, bar: str | None) -> str:
    return case.bar if bar and case.bar and bar.startswith(case.bar) else bar or ""


def peer_versions() -> dict[str, str]:
    versions = {"PyTorch": str(torch.__version__)}
    if torch.cuda.is_initialized() and (cudnn := torch.backends.cudnn.version()):
        versions["cuDNN"] = f"{cudnn // 10000}.{cudnn // 100 % 100}.{cudnn % 100}"
    return versions | versions_of(*(name for name in ("numba", "loopy", "pyopencl") if name in sys.modules))


class Race:
    """Compiles every case with every schedule side by side, and then measures one case at a time."""

    def __init__(
        self,
        arguments: argparse.Namespace,
        groups: Mapping[str, Sequence[Case]],
        unit: str | None = None,
        schedule_titles: Mapping[str, str] | None = None,
    ) -> None:
        self._schedule_titles = schedule_titles or {}
        self._groups = groups
        self._device = "cuda" if arguments.target.startswith("cuda") else "cpu"
        self._unit = unit or ("TFLOP/s" if self._device == "cuda" else "GFLOP/s")
        self._schedules: list[str] = list(dict.fromkeys(arguments.schedule or ["recipe"]))
        self._rounds: int = arguments.rounds or ROUNDS
        self._record: Path | None = arguments.record
        self._has_failed = False
        if self._device == "cuda" and not torch.cuda.is_available():
            sys.exit("error: PyTorch finds no GPU; `--target cpu` measures the CPU")
        options = [f"--target={arguments.target}", f"--threads={torch.get_num_threads()}"]
        self._builds: dict[tuple[str, str], Future[Emitted]] = {}
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for case in (case for cases in groups.values() for case in cases):
                for schedule in self._schedules:
                    words = [*options, f"--schedule={schedule}"]
                    self._builds[case.label, schedule] = pool.submit(Emitted, arguments.program, case, words)

    def run(self) -> int:
        """Prints a table for each group, and returns the exit status."""
        header = ["case", "schedule", "precision", "time, ms", self._unit, "error", "scratch, MB"]
        header += [f"peers, {self._unit}", "peer's error", "ratio"]
        for title, cases in self._groups.items():
            scores = {
                schedule: {case.label: Score(case.label) for case in cases} for schedule in self._schedules
            }
            rows = [row for case in cases for row in self._measure(case, scores)]
            threads = torch.get_num_threads() if self._device == "cpu" else None
            table = Table(title, header, rows, threads=threads, versions=peer_versions())
            if len(scores) == 1:
                table = replace(table, scores=list(scores[self._schedules[0]].values()), unit=self._unit)
            publish(table, self._record)
            for schedule, by_case in scores.items():
                ratios = {label: score.ratio for label, score in by_case.items() if score.ratio}
                if len(scores) > 1 and len(ratios) == len(cases) > 1:
                    print(f"`{schedule}`: {describe_ratios(ratios)}\n", flush=True)
        machine = (
            torch.cuda.get_device_name() if self._device == "cuda" else f"{torch.get_num_threads()} threads"
        )
        print(f"Machine: {machine}. PyTorch {torch.__version__}. A ratio above 1 is faster than the peer.")
        return 1 if self._has_failed else 0

    def _measure(self, case: Case, scores: dict[str, dict[str, Score]]) -> list[list[str]]:
        """A row for each schedule. Fills in `scores`, by schedule and case."""
        print(f"measuring {case.label}", file=sys.stderr, flush=True)
        torch.manual_seed(0)
        problem = case.set_up(self._device)
        ours = {
            schedule: work for schedule in self._schedules if (work := self._try(case, schedule, problem))
        }
        peer_errors = try_peers(problem) if ours else {}
        peers = {name: problem.peers[name] for name in peer_errors} | dict(problem.yardsticks)
        samples = time_in_turns(ours | peers, self._device, self._rounds)
        seconds = {name: statistics.median(times) for name, times in samples.items()}
        scale = 1e12 if self._unit.startswith("T") else 1e9
        rates = {name: f"{problem.operations / each / scale:.4g}" for name, each in seconds.items()}
        bars = [name for name in peers if case.bar and name.startswith(case.bar)] or peers
        bar = min(bars, key=lambda name: seconds[name], default=None)

        cells = {}
        for schedule, work in ours.items():
            with self._reporting(case, schedule):
                error = checked_error(work, problem)  # again, after many calls
                build = self._builds[case.label, schedule].result()
                scratch = (build.workspace_bytes or 0) / 1e6
                ratio = round(speed_ratio(samples[schedule], samples[bar]), 3) if bar else None
                remark = f"{scratch:.0f} MB of scratch" if scratch >= 1 else ""
                scores[schedule][case.label] = Score(
                    case.label, float(rates[schedule]), ratio, peer_name(case, bar), remark
                )
                cells[schedule] = [build.precision, f"{seconds[schedule] * 1e3:.4g}", rates[schedule]]
                cells[schedule] += [f"{error:.1e}", f"{scratch:.1f}"]
                if bar is not None:
                    cells[schedule].append(", ".join(f"{name} {rates[name]}" for name in peers))
                    cells[schedule].append(f"{peer_errors[bar]:.1e}" if bar in peer_errors else "")
                    cells[schedule].append(f"{ratio:.2f} ({bar})")
        return [
            [case.label, self._schedule_titles.get(each, Path(each).name), *cells.get(each, ["failed"])]
            for each in self._schedules
        ]

    def _try(self, case: Case, schedule: str, problem: Problem) -> Work | None:
        with self._reporting(case, schedule):
            work = self._builds[case.label, schedule].result().bind(problem)
            checked_error(work, problem)
            return work
        return None

    @contextlib.contextmanager
    def _reporting(self, case: Case, schedule: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self._has_failed = True
            print(f"{case.label}, {schedule}: {failure}", file=sys.stderr, flush=True)


def add_schedule_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--schedule", action="append", help="default: recipe; give several to compare them")
