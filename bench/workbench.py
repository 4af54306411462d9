"""Times the workbench's answers: from a click to its offers, from a step to the new source, and a large tree.

It walks the recipe's chain one step at a time, and clicks on loops and accesses on the way.
Every request is the first of its kind, so none is answered from a cache. The browser's share is not in it.
"""

import argparse
import contextlib
import http.client
import json
import os
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from common import ROOT, add_program_option, require_program
from results import Table, add_record_option, publish

EXAMPLES = ("matmul", "attention")
CLICKS_A_VARIANT = 3
LARGE_TREE = 2000


class Client:
    def __init__(self, address: str) -> None:
        self.address = urlsplit(address)

    def ask(self, path: str, body: object = None) -> tuple[Any, float]:
        """The reply, and the seconds until all of it has come."""
        start = time.perf_counter()
        with contextlib.closing(http.client.HTTPConnection(self.address.netloc)) as connection:
            method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(
                method, f"{self.address.path}api/{path}", text, {"Content-Type": "application/json"}
            )
            response = connection.getresponse()
            reply = response.read()
        seconds = time.perf_counter() - start
        if response.status != 200:
            raise SystemExit(f"{path}: {reply.decode()}")
        return json.loads(reply), seconds


@contextlib.contextmanager
def workbench(program: str, *arguments: str | Path) -> Iterator[Client]:
    command = [program, "ui", *arguments, "--no-browser", "--until-stdin-closes"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        address = server.stdout.readline().strip()
        if not address:
            raise SystemExit("the workbench did not start")
        yield Client(address)


def walk_recipe(client: Client) -> tuple[list[float], list[float]]:
    """The times of the steps, and of the offers."""
    step_times: list[float] = []
    offer_times: list[float] = []
    view = client.ask("variants/1")[0]
    while True:
        offers = client.ask(f"variants/{view['id']}/offers")[0]["offers"]
        places = list(
            {(span["kind"], span["name"], span["statement"]): None for span in view["tree"]["spans"]}
        )
        for click in range(CLICKS_A_VARIANT):
            place = places[(len(step_times) + click * len(places) // CLICKS_A_VARIANT) % len(places)]
            query = urlencode(dict(zip(("kind", "name", "statement"), place, strict=True)))
            offer_times.append(client.ask(f"variants/{view['id']}/offers?{query}")[1])
        if not offers:
            return step_times, offer_times
        step = offers[0]["choices"][0]["steps"].splitlines()[0]
        added, seconds = client.ask(f"variants/{view['id']}/steps", {"steps": step})
        step_times.append(seconds)
        view = added["view"]


def grow(study: Path) -> None:
    """Gives the last variant many timed children, as a tuner would."""
    with contextlib.closing(sqlite3.connect(study)) as database, database:
        last, schedule = database.execute("SELECT id, schedule FROM variants ORDER BY id DESC").fetchone()
        database.executemany(
            "INSERT INTO variants (parent, proposer, schedule, source, knobs, content) "
            "VALUES (?, 'search', ?, '', '', ?)",
            [(last, f"{schedule}rename i0 row{number}\n", number) for number in range(LARGE_TREE - last)],
        )
        database.execute(
            "INSERT INTO trials "
            "(variant, setting, outcome, reason, code, samples, rival_samples, final, rank) "
            "SELECT id, 1, 'right', '', '', '[0.002, 0.001, 0.003]', '[]', 0, 0 FROM variants"
        )


def time_large_tree(program: str, study: Path) -> tuple[float, float]:
    """From starting the program to having the whole tree, and then from a step to its source."""
    grow(study)
    start = time.perf_counter()
    with workbench(program, study) as client:
        assert len(client.ask("changes")[0]["variants"]) == LARGE_TREE
        opening = time.perf_counter() - start
        return opening, client.ask("variants/1/steps", {"steps": "split i 3"})[1]


def time_in_browser(program: str) -> Table:
    environment = os.environ | {"TILEWRIGHT_PROGRAM": str(Path(program).resolve())}
    command = ["npm", "--prefix", str(ROOT / "web"), "run", "--silent", "bench"]
    run = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    rows = re.findall(
        r"^ *(.*): median (\S+) ms, 95% (\S+) ms, worst (\S+) ms, of (\d+)$", run.stdout, re.MULTILINE
    )
    if run.returncode != 0 or not rows:
        raise SystemExit(f"{run.stdout}\nerror: the browser's benchmark failed")
    return Table(
        "The workbench in Chromium, in milliseconds",
        ["until it is drawn", "median", "95%", "worst", "samples"],
        rows,
    )


def median_and_worst(times: Sequence[float]) -> str:
    return f"{1000 * statistics.median(times):.0f}, {1000 * max(times):.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--target", action="append", help="may be given several times (default: cpu and cuda)"
    )
    parser.add_argument("--browser", action="store_true", help="also time the page, by web/bench/speed.ts")
    add_program_option(parser)
    add_record_option(parser)
    arguments = parser.parse_args()
    require_program(parser, arguments)
    rows = []
    for target in arguments.target or ["cpu", "cuda"]:
        for example in EXAMPLES:
            with tempfile.TemporaryDirectory() as folder:
                study = Path(folder) / "bench.study"
                kernel = ROOT / f"examples/{example}.tw"
                with workbench(arguments.program, kernel, "--target", target, "--study", study) as client:
                    steps, offers = walk_recipe(client)
                tree = time_large_tree(arguments.program, study)
            figures = [median_and_worst(steps), median_and_worst(offers), *(f"{1000 * s:.0f}" for s in tree)]
            rows.append([example, target, str(len(steps)), *figures])
    header = ["example", "target", "steps", "step to source", "click to offers"]
    header += ["opening 2,000 variants", "a step among them"]
    publish(
        Table("The workbench's server, in milliseconds: median and worst", header, rows), arguments.record
    )
    if arguments.browser:
        publish(time_in_browser(arguments.program), arguments.record)


if __name__ == "__main__":
    main()
