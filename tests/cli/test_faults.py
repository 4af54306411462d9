"""Trouble with the machine gets a clear message, never a wrong result, and loses nothing."""

import resource
import shutil
import subprocess

import numpy as np
import pytest
from studies import TUNE, query

RUN = "run matmul.tw --in a=a.npy --in b=b.npy --target cpu --schedule none"


@pytest.fixture
def product(tw):
    """Saves operands, empties the cache, and gives their product."""
    a, b = np.arange(1600, dtype=np.float32).reshape(400, 4), np.ones((4, 400), np.float32)
    tw.save(a=a, b=b)
    tw.environment["XDG_CACHE_HOME"] = str(tw.directory / "cache")
    return a @ b


def start(tw, line, **options):
    command = [tw.program, *line.split()]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen(command, cwd=tw.directory, env=tw.environment, text=True, **options)


def error_with_room_for(tw, size, line):
    """A limit on the size of files stands in for a full disk, which only root could arrange."""
    process = start(tw, line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
    error = process.communicate()[1]
    assert process.returncode == 1, error
    return error


def test_a_full_disk_leaves_the_old_output_and_no_litter(tw, product):
    tw(f"{RUN} --out c=c.npy")
    before = set(tw.directory.iterdir())
    tw.save(b=np.zeros((4, 400), np.float32))
    assert "cannot write c.npy: File too large" in error_with_room_for(tw, 100_000, f"{RUN} --out c=c.npy")
    assert (tw.load("c") == product).all()
    assert set(tw.directory.iterdir()) == before


def test_a_disk_that_fills_while_compiling_spoils_no_later_run(tw, product):
    assert "error:" in error_with_room_for(tw, 4000, f"{RUN} --out c=c.npy")
    tw(f"{RUN} --out c=c.npy")
    assert (tw.load("c") == product).all()


def test_a_full_disk_loses_no_study(tw):
    tw(f"{TUNE} --trials 1 --no-remember")
    before = query(tw, "SELECT * FROM trials")
    size = (tw.directory / "k.study").stat().st_size
    assert "cannot use the study k.study" in error_with_room_for(
        tw, size, f"{TUNE} --trials 50 --no-remember"
    )
    assert query(tw, "PRAGMA integrity_check") == [("ok",)]
    assert query(tw, "SELECT * FROM trials")[: len(before)] == before


def test_a_full_standard_output_is_an_error(tw):
    with open("/dev/full", "w") as full:
        process = start(tw, "emit matmul.tw --target cpu", stdout=full)
        assert "cannot write to the standard output" in process.communicate()[1]
    assert process.returncode == 1


def test_eight_processes_compile_one_kernel_at_once(tw, product):
    processes = [start(tw, f"{RUN} --out c=c{number}.npy") for number in range(8)]
    for number, process in enumerate(processes):
        assert (process.communicate()[1], process.returncode) == ("", 0)
        assert (tw.load(f"c{number}") == product).all()


def test_a_kill_in_the_middle_of_compiling_spoils_no_later_run(tw, product):
    compiler = tw.directory / "killer"
    compiler.write_text(
        '#!/bin/sh\ncc "$@" || exit\n[ -e "$0.done" ] && exit\ntouch "$0.done"\n'
        'while [ "$1" != -o ]; do shift; done\ntruncate -s 1000 "$2"\nkill -9 $PPID\n'
    )
    compiler.chmod(0o755)
    tw.environment |= {"CC": str(compiler), "TMPDIR": str(tw.directory)}
    tw(f"{RUN} --out c=c.npy", status=-9)
    tw(f"{RUN} --out c=c.npy")
    assert (tw.load("c") == product).all()


@pytest.mark.parametrize("line", [f"{RUN} --out c=c.npy", TUNE])
def test_a_missing_compiler_is_named_with_a_remedy(tw, product, line):
    tw.environment["PATH"] = str(tw.directory)
    tw.environment.pop("CC", None)
    assert "there is no C compiler on PATH. Install gcc" in tw.error(line)


@pytest.mark.parametrize(
    "line",
    [
        RUN.replace("cpu", "cuda") + " --out c=c.npy",
        "bench matmul.tw -D m=8 -D n=8 -D l=8 --target cuda",
        TUNE.replace("cpu:portable --threads 1", "cuda"),
    ],
)
def test_a_missing_nvrtc_is_named_with_a_remedy(tw, product, driver, line):
    """Away from its checkout and from any Python, the program finds only an NVRTC that the system has."""
    tw.program = shutil.copy(tw.program, tw.directory)
    kept = {
        name: value for name, value in tw.environment.items() if name.endswith(("SAN_OPTIONS", "CACHE_HOME"))
    }
    tw.environment = {**kept, "PATH": str(tw.directory), "LD_LIBRARY_PATH": str(driver)}
    if "libnvrtc" in tw("devices").stdout.replace("missing (libnvrtc", ""):
        pytest.skip("the system has NVRTC")
    error = tw(line, status=1).stderr
    assert "NVRTC, the CUDA compiler library, is missing (libnvrtc.so.13). Get it with `pip install" in error
