import os
import signal
import struct
import subprocess

import numpy as np
import pytest


def header(*sizes):
    return struct.pack("<3i", *sizes)


def read_input(path):
    batches, length, features = np.fromfile(path, "<i4", 3)
    return np.fromfile(path, "<f4", offset=12).reshape(batches, 3, length, features)


def assert_right(tw):
    q, k, v = read_input(tw.directory / "in").astype(np.float64).swapaxes(0, 1)
    scores = q @ k.swapaxes(1, 2) / np.sqrt(q.shape[2])
    weights = np.exp(scores - scores.max(2, keepdims=True))
    expected = weights / weights.sum(2, keepdims=True) @ v
    np.testing.assert_allclose(np.fromfile(tw.directory / "out", "<f4"), expected.ravel(), rtol=0, atol=1e-4)


def files_in(tw):
    return sorted(path.name for path in tw.directory.iterdir() if path.suffix != ".tw")


@pytest.mark.parametrize(
    ("sizes", "target"),
    [
        ("2,128,32", "cpu"),
        ("3,37,5", "cpu"),
        ("1,1,1", "interp"),
        ("2,19,32", "sim"),
        ("2,19,8", "opencl"),
        ("2051,4,256", "cpu"),
    ],
)
def test_matches_float64(tw, sizes, target):
    """The last case takes two chunks, of which the second is not full."""
    tw(f"attention --generate {sizes} in")
    report = tw.json(f"attention in out --target {target}")
    assert ",".join(str(report["sizes"][name]) for name in "BNd") == sizes
    assert report["precision"] in ({"f32", "split"} if target == "sim" else {"f32"})
    assert_right(tw)


def test_generates_repeatable_values_within_three(tw):
    assert tw.json("attention in --generate 2,50,8")["bytes"] == 12 + 2 * 3 * 50 * 8 * 4
    values = read_input(tw.directory / "in")
    assert -3 <= values.min() < -2.9 and 2.9 < values.max() <= 3
    assert "ran attention" in tw("attention in out --generate 2,50,8 --target interp").stdout
    np.testing.assert_array_equal(read_input(tw.directory / "in"), values)
    assert_right(tw)


@pytest.mark.parametrize("sizes", [(0, 128, 32), (5, 0, 32), (5, 128, 0)])
def test_empty_sizes_give_an_empty_file(tw, sizes):
    (tw.directory / "in").write_bytes(header(*sizes))
    tw("attention in out")
    assert (tw.directory / "out").read_bytes() == b""


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "header of 12 bytes (B, N and d), but it has only 0 bytes"),
        (header(2, 3, 4) + bytes(287), "B = 2, N = 3 and d = 4, so it should have 300 bytes, but it has 299"),
        (header(2, 3, 4) + bytes(292), "should have 300 bytes, but it has 304"),
        (header(2, -3, -4) + bytes(288), "no size may be negative"),
        (header(2**30, 2**30, 2**30), f"should have {12 + 12 * 2**90} bytes, but it has 12"),
    ],
    ids=["empty", "short", "long", "negative", "overflowing"],
)
def test_a_bad_file_leaves_the_old_output(tw, content, reason):
    (tw.directory / "in").write_bytes(content)
    tw.write("out", "old")
    assert reason in tw.error("attention in out")
    assert (tw.directory / "out").read_text() == "old"


def test_works_between_pipes_and_checks_them(tw):
    def run(content, output):
        command = [tw.program, "attention", "/dev/stdin", output, "--target", "interp"]
        return subprocess.run(command, input=content, cwd=tw.directory, capture_output=True)

    tw("attention --generate 2,3,4 in")
    content = (tw.directory / "in").read_bytes()
    assert b"should have 300 bytes, but it has 290" in run(content[:-10], "out").stderr
    assert b"should have 300 bytes, but it has more" in run(content + b"x", "out").stderr
    assert files_in(tw) == ["in"]
    (tw.directory / "out").write_bytes(run(content, "/dev/stdout").stdout)
    assert_right(tw)


def test_an_interruption_leaves_no_file(tw):
    command = [tw.program, "attention", "/dev/stdin", "out", "--target", "interp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=tw.directory) as process:
        # More than a pipe holds, so the write returns only once the program is at work.
        os.write(process.stdin.fileno(), header(1, 1, 1 << 20) + bytes(1 << 21))
        assert len(files_in(tw)) == 1
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert files_in(tw) == []


@pytest.mark.parametrize(
    ("line", "status", "reason"),
    [
        ("in", 2, "needs an OUTPUT"),
        ("in --generate 2,3", 2, "--generate takes B,N,d"),
        ("in --generate 2,3,4,5", 2, "--generate takes B,N,d"),
        ("in --generate 2,-3,4", 2, "--generate takes B,N,d"),
        ("in --generate 2000000000,2000000000,2000000000", 1, "more than a file can hold"),
        ("in --generate 1000000,1000000,100000", 1, "its disk has"),
        ("missing out", 1, "cannot read missing"),
        (". out", 1, "Is a directory"),
        ("in nowhere/out", 1, "cannot write nowhere/out"),
        ("in ./in", 1, "would replace the input"),
    ],
)
def test_mistakes_are_explained(tw, line, status, reason):
    tw("attention --generate 1,2,3 in")
    assert reason in tw.error(f"attention {line}", status)
    assert files_in(tw) == ["in"]
    assert read_input(tw.directory / "in").shape == (1, 3, 2, 3)


def test_refuses_a_schedule_that_changes_the_files_layout(tw):
    (tw.directory / "s.sched").write_text("layout q column_major")
    result = tw("attention in out --generate 2,3,4 --target cpu --schedule s.sched", status=1)
    assert "changes the layout of an argument" in result.stderr
