"""`queues bench` on the CPU, on OpenCL, and on mocks that act out a GPU. No test judges a speed."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

MOCKS = Path(__file__).parents[1] / "sharing"
QUICK = "queues bench --duration 30ms --small-time 300us --large-time 1ms"


def by_label(measurements):
    return {(row["processes"], row["streams"], row["variation"]): row for row in measurements}


def use_mock(tw, source, library, *options):
    path = tw.directory / "lib" / library
    path.parent.mkdir()
    subprocess.run(["cc", "-shared", "-fPIC", *options, MOCKS / source, "-o", path], check=True)
    tw.environment["MOCK_RECORD"] = str(tw.directory / "record")


def use_mock_cuda(tw, *options):
    headers = [*Path(sys.prefix).glob("lib/*/site-packages/nvidia/cu13/include/cuda.h")]
    if not headers and "CI" not in os.environ:
        pytest.skip("cuda.h is missing")
    use_mock(tw, "sliced_driver.c", "libcuda.so.1", "-isystem", headers[0].parent, *options)
    tw.environment["LD_LIBRARY_PATH"] = str(tw.directory / "lib")
    tw.environment["MOCK_GPU"] = str(tw.directory / "gpu")


def recorded(tw):
    return set((tw.directory / "record").read_text().splitlines())


def test_the_cpu_gets_a_report_and_a_timeline(tw):
    report = tw.json(f"{QUICK} --target cpu --processes 1,2")
    assert [workload["name"] for workload in report["workloads"]] == ["small", "large"]
    rows = by_label(report["workloads"][0]["measurements"])
    assert {(1, 1, "plain"), (2, 1, "plain"), (1, 2, "priority"), (2, 1, "partitions")} < set(rows)
    pair = rows[2, 1, "plain"]
    assert pair["requests_per_second"] == pytest.approx(
        sum(c["requests_per_second"] for c in pair["clients"])
    )
    assert pair["scaling"] == pytest.approx(
        pair["requests_per_second"] / rows[1, 1, "plain"]["requests_per_second"]
    )
    assert 0 < pair["latency"]["p50"] <= pair["latency"]["p95"] <= pair["latency"]["p99"]
    assert len(report["neighbours"]) == 6 and "p99" in report["protection"]["remedy"]

    events = json.loads((tw.directory / report["timeline"]).read_text())["traceEvents"]
    named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
    spans = [event for event in events if event["ph"] == "X"]
    assert {span["cat"] for span in spans} == {"host", "device"}
    for track, group in itertools.groupby(spans, lambda span: (span["pid"], span["tid"])):
        assert track in named
        # Perfetto drops a span that overlaps another on its track without nesting in it.
        for first, second in itertools.pairwise(group):
            assert 0 <= first["ts"] <= first["ts"] + first["dur"] <= second["ts"]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86 gives OpenCL a clock")
def test_opencl_runs_the_users_kernel_and_says_what_it_lacks(tw):
    tw.write("scale.tw", "domain {[i]: 0<=i<n}\ny[i] = 2*x[i]\n")
    text = tw(f"{QUICK} scale.tw -D n=65536 --target opencl --streams 2 --no-partitions --no-timeline").stdout
    assert "scale.tw: a kernel of" in text and "not tried: OpenCL's queues have no priorities" in text
    assert "Cause:" in text and "Remedy:" in text.split("Cause:")[1]
    assert not list(tw.directory.glob("*.json"))


def test_time_slices_are_not_taken_for_overlap(tw):
    use_mock_cuda(tw)
    report = tw.json(
        "queues bench --duration 0.1 --small-time 2ms --target cuda --processes 4 --workload small"
    )
    small = report["workloads"][0]
    rows = by_label(small["measurements"])
    assert rows[4, 1, "plain"]["overlap"]["clients_at_once"] == 1
    assert rows[1, 4, "plain"]["overlap"]["clients_at_once"] > 1
    assert small["diagnosis"]["cause"] == "time_slicing" and "MPS" in small["diagnosis"]["remedy"]
    assert report["mps"] is False and report["context_switching"]["time_slice"] > 0
    # The driver rounds 28 up to 32, which gives three parts only, so 24 are taken.
    assert recorded(tw) == {"priority -5", "priority 0"} | {
        f"green {part}" for part in ("0+24", "24+24", "48+24", "72+24", "0+8", "8+106")
    }
    tw.write("report.json", json.dumps(report))
    model = tw.json("queues simulate --from report.json")
    assert model["constants"]["idle_switch"]["basis"] == "measured"
    assert all("error" in layout for layout in model["workloads"][0]["layouts"])


def test_mps_is_detected_and_an_old_driver_loses_only_its_partitions(tw):
    use_mock_cuda(tw, "-DMOCK_OLD_DRIVER")
    tw.environment["MOCK_MPS"] = "1"
    text = tw(f"{QUICK} --target cuda --processes 2 --workload small --no-priorities").stdout
    assert "MPS on" in text and "start MPS" not in text
    assert "not tried: green contexts need a driver for CUDA 12.5 or later" in text


def test_a_worker_that_dies_costs_only_its_own_figures(tw):
    use_mock_cuda(tw)
    tw.environment["MOCK_CRASH"] = "1"
    result = tw(f"{QUICK} --target cuda --streams 2 --workload small --no-partitions --json", status=1)
    assert "2 streams, priority: a worker died (Aborted)" in result.stderr
    assert by_label(json.loads(result.stdout)["workloads"][0]["measurements"])[1, 2, "plain"]["scaling"] > 0


def test_hip_gets_contiguous_masks_priorities_and_a_cap(tw):
    use_mock(tw, "masked_runtime.c", "libamdhip64.so.7")
    tw.environment["ROCM_PATH"] = str(tw.directory)
    report = tw.json(f"{QUICK} --target hip --streams 5 --workload small")
    assert report["gpu"] == "gfx1100" and report["rings"] == 4
    masks = [0xFFFF << 16 * part for part in range(5)] + [2**5 - 1, 2**80 - 2**5]
    assert recorded(tw) == {"priority -1", "priority 1", "cap 5"} | {f"mask {mask:020x}" for mask in masks}
    assert by_label(report["neighbours"])[2, 1, "plain"]["overlap"]["processes_at_once"] > 1


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_the_parent(tw, ending):
    command = [tw.program, *["queues", "bench", "--target", "cpu", "--threads", "1", "--duration", "60"]]
    with subprocess.Popen(
        command,
        cwd=tw.directory,
        env=tw.environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as parent:
        try:
            children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
            worker = wait_until(lambda: children.read_text().split())[0]
            # With a second thread it is in a pass, and no longer listens.
            wait_until(lambda: len(os.listdir(f"/proc/{worker}/task")) > 1)
            parent.send_signal(ending)
            assert parent.wait(20) == -ending
        finally:
            parent.kill()
    wait_until(lambda: not is_running(worker))
    assert not list(tw.directory.glob("*timeline*"))


@pytest.mark.parametrize(
    ("words", "status", "reason"),
    [
        ("--processes 0", 2, "--processes"),
        ("--streams 2,,4", 2, "--streams"),
        ("--processes 64 --streams 8", 2, "512 clients, and the most is 256"),
        ("--duration 1ms", 2, "--duration takes a time from 0.01s to 60s"),
        ("--workload huge", 2, "small or large"),
        ("-D n=3", 2, "kernel"),
        ("--target sim", 1, "`queues simulate` needs none"),
        ("--target cpu --timeline nowhere/t.json", 1, "nowhere/t.json"),
        ("--target cpu matmul.tw", 1, "add -D"),
    ],
)
def test_bad_requests_are_refused_before_anything_runs(tw, words, status, reason):
    assert reason in tw.error(f"queues bench {words}", status)
