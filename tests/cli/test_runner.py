"""--runner, with qemu-user and with scripts that behave as ssh and others do."""

import json
import os
import platform
import shutil

import numpy as np
import pytest

TOOLS = ["qemu-aarch64", "qemu-riscv64", "aarch64-linux-gnu-gcc", "riscv64-linux-gnu-gcc"]
RVV = "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen="
RUN = "run update.tw --in x=x.npy --in y=y.npy --out y=out.npy -D a=2 --threads 2"

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64" or not (os.environ.get("CI") or all(map(shutil.which, TOOLS))),
    reason="needs an x86 with qemu-user and the cross compilers",
)

# It joins its words into a line for a shell in another directory, which cannot see our files.
SSH = """
shift
case "$*" in */kernel) echo "sh: $*: not found" >&2; exit 127;; esac
echo 'Welcome to the board'; echo 'Last login: never' >&2
cd far && TMPDIR=$PWD exec sh -c "$*"
"""


def script(tw, name, text):
    tw.write(name, f"#!/bin/sh\n{text}\n")
    (tw.directory / name).chmod(0o755)
    return f"./{name}"


@pytest.fixture(autouse=True)
def update(tw):
    tw.write("update.tw", "domain {[i]: 0<=i<n}\ny[i] = y[i] + a*x[i]")
    tw.save(x=np.arange(300_001, dtype=np.float32), y=np.ones(300_001, np.float32))
    (tw.directory / "far").mkdir()


def run_through(tw, runner, target="cpu"):
    result = tw(f"{RUN} --target {target}", "--runner", runner)
    np.testing.assert_array_equal(tw.load("out"), 1 + 2 * tw.load("x"))
    assert not any((tw.directory / "far").iterdir())
    assert "OpenMP" not in result.stderr
    return result.stdout


def error_through(tw, runner, target="cpu", status=1):
    (tw.directory / "out.npy").unlink(missing_ok=True)
    message = tw(f"{RUN} --target {target}", "--runner", runner, status=status).stderr
    assert not (tw.directory / "out.npy").exists()
    return message


def test_another_architecture_uses_qemu_and_says_so(tw):
    assert "emulated by `qemu-aarch64`" in tw(f"{RUN} --target cpu:neon").stdout
    np.testing.assert_array_equal(tw.load("out"), 1 + 2 * tw.load("x"))
    assert "qemu" not in tw("plan update.tw --target cpu:neon").stdout
    devices = {device["target"]: device for device in tw.json("devices")["devices"]}
    assert devices["cpu:rvv256"]["available"]
    assert "vlen=256" in devices["cpu:rvv256"]["description"]


def test_missing_tools_are_named(tw):
    tw.environment["PATH"] = str(tw.directory / "far")
    assert "apt install qemu-user" in tw.error(f"{RUN} --target cpu:neon")
    assert "apt install clang-19 lld-19 g++-riscv64-linux-gnu" in error_through(tw, "ssh board", "cpu:rvv")


def test_a_toolchain_with_no_openmp_runs_one_thread_and_says_so(tw):
    text = 'case "$*" in *-fopenmp*) exit 1;; esac\nexec aarch64-linux-gnu-gcc "$@"'
    tw.environment["CC_aarch64"] = script(tw, "old-gcc", text)
    assert "`./old-gcc` has no OpenMP, so kernels run on one thread" in tw(f"{RUN} --target cpu:neon").stderr
    np.testing.assert_array_equal(tw.load("out"), 1 + 2 * tw.load("x"))


@pytest.mark.parametrize("name", ["ssh", "connect"])
def test_the_program_and_data_travel_by_the_streams_of_ssh(tw, name):
    ssh = script(tw, name, SSH)
    assert f"through `{ssh} board`" in run_through(tw, f"{ssh} board")
    assert "emulated by" in run_through(tw, f"{ssh} board {RVV}128", "cpu:rvv")


def test_a_runner_may_take_a_command_with_no_shell(tw):
    run_through(tw, script(tw, "enter", '[ "$1" = sh ] || exit 127\ncd far && TMPDIR=$PWD exec "$@"'))


def test_a_runner_is_split_as_a_shell_would(tw):
    script(tw, "my runner", '[ "$1 $SETTING" = "a b on" ] && exec "$2"')
    run_through(tw, "SETTING=on './my runner' \"a b\"")
    for runner, reason in [
        ("", "is empty"),
        ("ssh 'board", "closed quotes"),
        ("ssh $(touch made)", "substitution"),
    ]:
        assert reason in error_through(tw, runner, status=2)
    assert not (tw.directory / "made").exists()
    assert "needs a target such as cpu:rvv" in error_through(tw, "env", "sim", status=2)


def test_rvv_runs_on_longer_vectors_and_refuses_shorter_ones(tw):
    run_through(tw, f"{RVV}512", "cpu:rvv")
    assert "have 128 bits, not 256" in error_through(tw, f"{RVV}128", "cpu:rvv256")
    assert "no RISC-V Vector 1.0" in error_through(tw, "qemu-riscv64 -cpu rv64,v=false", "cpu:rvv")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("echo 'No route to host' >&2; exit 255", "status 255.\n    No route to host"),
        ("exit 0", "did not start the program"),
        ('exec cat "$1"', "did not start the program"),
        ('head -c 5000 | "$@"; exit 3', "hung up before the call was done, with status 3"),
        ('"$@" | { read -r _; read -r line; printf "%s\\r\\n" "$line"; cat; }', "puts a terminal between"),
        (
            '"$@" | { read -r _; read -r line; printf "%s\\n" "$line"; echo Chatter; cat; }',
            "mixes output",
        ),
    ],
)
def test_a_broken_runner_is_explained(tw, text, reason):
    assert reason in error_through(tw, script(tw, "broken", text))


def test_a_program_for_the_wrong_machine_is_explained(tw):
    assert "there is no such program" in error_through(tw, "./absent")
    assert "did not start the program for cpu:neon" in error_through(tw, "qemu-riscv64", "cpu:neon")


@pytest.mark.parametrize(("place", "reason"), [(9, "wrote outside `y`"), (1 << 40, "outside its arrays")])
def test_a_bad_subscript_on_the_far_side_is_reported(tw, place, reason):
    tw.write("scatter.tw", "domain {[i]: 0<=i<n}\narg y: f32[8]\ny[at[i]] = 1")
    tw.save(at=np.array([0, place]))
    assert reason in tw.error("run scatter.tw --in at=at.npy --out y=y.npy --target cpu:neon")


def test_bench_checks_and_times_on_the_far_side(tw):
    wrapper = script(tw, "wrapper", 'exec qemu-aarch64 "$@"')
    line = "bench update.tw -D n=64 --rounds 1 --target cpu:neon"
    report = json.loads(tw(line, "--json", "--runner", wrapper).stdout)
    assert (report["runner"], report["emulated"], report["peer"]) == (wrapper, True, None)
    assert report["results"][0]["check"]["passed"]
    assert report["results"][0]["seconds"] > 0
    result = tw(line)
    assert "(emulated)" in result.stdout
    assert "say nothing of real hardware" in result.stderr
