#!/usr/bin/env python3
"""Lets a real language model tune a product, beside random search with as many trials. Prints Markdown.

It serves the model with llama.cpp, on a loopback port. Without --gguf it first fetches a small one from
Hugging Face, which needs the packages of requirements/model.txt. Both searches start from the kernel as it is
written.
"""

import argparse
import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from common import definitions, make_parser, parse_arguments
from gemm import MATMUL, cube
from results import Table, publish

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HEADER = (
    "proposer",
    "calls",
    "trials",
    "right",
    "refused",
    "best, ms",
    "share of the recipe's speed",
    "its steps",
)


@contextlib.contextmanager
def serve(server: str, model: Path, threads: int | None, log: Path) -> Iterator[str]:
    """Gives the endpoint. The server's threads sleep between requests, so they do not disturb the timing."""
    command = [server, "-m", str(model), "--host", "127.0.0.1", "--port", "0", "-c", "8192", "-np", "1"]
    command += ["--offline", "--poll", "0", *(["-t", str(threads)] if threads else [])]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            while not (found := re.search(r"listening on (http://\S+)", log.read_text(errors="replace"))):
                if process.poll() is not None:
                    sys.exit(f"{server} ended:\n{log.read_text(errors='replace')[-2000:]}")
                time.sleep(0.2)
            yield found[1]
        finally:
            process.terminate()


def tune(arguments: argparse.Namespace, cache: Path, *options: str) -> Any:
    command = [arguments.program, "tune", str(MATMUL), *definitions(cube(arguments.size)), "--json"]
    command += [f"--target={arguments.target}", f"--budget={arguments.budget}", "--no-remember", *options]
    command += [f"--threads={arguments.threads}"] if arguments.threads else []
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache), "no_proxy": "127.0.0.1"}
    return json.loads(subprocess.check_output(command, env=environment))


def describe(label: str, report: Any) -> list[str]:
    counts = [
        report["model_calls"],
        report["trials"],
        *(report["outcomes"].get(name, 0) for name in ("right", "refused")),
    ]
    row = [label, *map(str, counts)]
    if best := report["best_proposal"]:
        steps = f"`{'; '.join(best['steps'])}`" if best["proved"] else "source, tested only"
        row += [f"{1e3 * best['seconds']:.4g}", f"{best['speedup']:.1%}", steps]
    return row


def read_arguments() -> argparse.Namespace:
    parser = make_parser(__doc__, "cpu")
    parser.add_argument("--gguf", type=Path, help=f"the model's file (default: {SMALL_MODEL})")
    parser.add_argument("--server", default="llama-server", help="llama.cpp's server")
    parser.add_argument("--threads", type=int, help="of the kernel (default: all)")
    parser.add_argument("--server-threads", type=int)
    parser.add_argument("--strategies", nargs="+", choices=["meta", "plain", "cot"], default=["meta"])
    parser.add_argument("--rewrite-source", action="store_true")
    parser.add_argument("--size", type=int, default=256, help="of the square product")
    parser.add_argument("--calls", type=int, default=60, help="to the model, for each strategy")
    parser.add_argument("--max-tokens", type=int, default=600, help="of an answer")
    parser.add_argument("--budget", default="30m", help="at most, for each run")
    parser.add_argument("--keep", type=Path, help="a new folder for the studies, which hold the exchanges")
    arguments = parse_arguments(parser)
    if not shutil.which(arguments.server):
        parser.error(f"{arguments.server} was not found: install llama.cpp, or give --server")
    return arguments


def main() -> None:
    arguments = read_arguments()
    name = arguments.gguf.stem if arguments.gguf else SMALL_MODEL
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary, "runs")).resolve()
        folder.mkdir()
        if not arguments.gguf:
            from fetch_gguf import fetch_gguf

            arguments.gguf = fetch_gguf(SMALL_MODEL, Path(temporary, "model.gguf"))
        with serve(
            arguments.server, arguments.gguf, arguments.server_threads, folder / "server.log"
        ) as endpoint:
            options = [f"--model={name}", f"--endpoint={endpoint}", "--model-timeout=10m"]
            options += [f"--max-calls={arguments.calls}", f"--max-tokens={arguments.max_tokens}"]
            options += ["--rewrite-source"] if arguments.rewrite_source else []
            reports = {
                f"{name}, {strategy}": tune(arguments, folder / strategy, f"--strategy={strategy}", *options)
                for strategy in arguments.strategies
            }
        trials = max(report["trials"] for report in reports.values())
        reports["random search"] = tune(
            arguments, folder / "random", "--strategy=random", f"--trials={trials}"
        )
    rows = [describe(label, report) for label, report in reports.items()]
    title = f"A product of n = {arguments.size}, from the kernel as written"
    publish(Table(title, HEADER, rows, threads=reports["random search"]["threads"]), arguments.record)
    print(f"On {reports['random search']['device']}.")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"`{' '.join(error.cmd)}` exited with {error.returncode}")
