"""Runs the scripts of a section, and describes the machine that they ran on."""

import datetime
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ROOT
from results import Table

from board.machines import Machine, Measurement
from board.sections import Section

# These use the Python package, which takes the machine as it finds it.
WITHOUT_PROGRAM = ("calls.py", "numba_style.py")
WITHOUT_TARGET = ("numba_style.py", "statements.py", "workbench.py")


def first_line_of(*command: str) -> str:
    try:
        return subprocess.check_output(command, text=True).partition("\n")[0].strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def describe_machine(program: str, target: str, name: str | None) -> Machine:
    command = [program, "bench", str(ROOT / "examples/matmul.tw"), "-Dm=8", "-Dn=8", "-Dl=8", "--rounds=1"]
    probe = subprocess.run([*command, f"--target={target}", "--json"], stdout=subprocess.PIPE)
    if probe.returncode != 0:
        raise SystemExit(f"error: nothing can be measured on {target}")
    report = json.loads(probe.stdout)
    software = [first_line_of(program, "--version"), platform.freedesktop_os_release()["PRETTY_NAME"]]
    software.append(f"Python {platform.python_version()}")
    if target.startswith("cuda"):
        driver = first_line_of("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader")
        hardware = f"{report['device']}; its host: {processor()}"
        software.append(f"driver {driver}")
    else:
        hardware = processor()
        software.append(first_line_of(os.environ.get("CC", "cc").split()[0], "--version"))
    return Machine(name or report["device"], f"{hardware} (`{report['target']}`)", ", ".join(software))


def environment_for(program: str, cache: str) -> dict[str, str]:
    """An empty cache has no tuned schedules. The package is that of the program's build, if it has one."""
    paths = [str(Path(program).resolve().parent / "python"), os.environ.get("PYTHONPATH", "")]
    return os.environ | {"XDG_CACHE_HOME": cache, "PYTHONPATH": os.pathsep.join(filter(None, paths))}


def measure(section: Section, program: str, target: str) -> Measurement:
    start = time.monotonic()
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        record = Path(folder, "tables.jsonl")
        record.touch()
        for command in section.commands[target.partition(":")[0]]:
            print(f"== {command}, on {target}", flush=True)
            script, *words = command.split()
            words.append(f"--record={record}")
            words += [] if script in WITHOUT_PROGRAM else [f"--program={program}"]
            words += (
                []
                if script in WITHOUT_TARGET
                else [f"--target={target.partition(':')[0] if script in WITHOUT_PROGRAM else target}"]
            )
            environment = environment_for(program, folder)
            if subprocess.run([sys.executable, ROOT / "bench" / script, *words], env=environment).returncode:
                failed.append(command)
        tables = [Table.from_json(json.loads(line)) for line in record.read_text().splitlines()]
    return Measurement(datetime.date.today().isoformat(), round(time.monotonic() - start), tables, failed)
