import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

PRODUCT = "--target cpu --rounds 1 -D m=40 -D n=56 -D l=24"
LINE = "domain {[i]: 0<=i<n}\n"


def test_reports_a_checked_speed_beside_the_peer(tw):
    report = tw.json(f"bench matmul.tw {PRODUCT}")
    (result,), peer = report["results"], report["peer"]
    assert report["operations"] == {"count": 2 * 40 * 56 * 24, "exact": True}
    assert result["check"]["compared"] == result["check"]["elements"] == 40 * 56
    assert 0 < result["check"]["relative_error"] < 1e-6
    assert result["flops"] == pytest.approx(report["operations"]["count"] / result["seconds"])
    assert result["share_of_peak_flops"] == pytest.approx(result["flops"] / report["peaks"]["flops"])
    assert (peer["name"], peer["product"], peer["check"]["passed"]) == ("OpenBLAS", "sgemm NN 40x56x24", True)
    assert result["ratio"] == pytest.approx(peer["seconds"] / result["seconds"])


def test_labels_the_peer_of_a_fused_kernel(tw):
    text = tw(f"bench dense_layer.tw {PRODUCT}").stdout
    assert "plain product of the same size" in text
    speeds = [line for line in text.splitlines() if "FLOP/s" in line and "measured peaks" not in line]
    assert len(speeds) == 2
    assert all(line.strip().startswith("f32:") for line in speeds)


def test_a_kernel_without_a_peer_is_still_timed(tw):
    tw.write("scale.tw", LINE + "y[i] = alpha*y[i]")
    report = tw.json("bench scale.tw --target cpu --rounds 1 -D n=1000")
    assert report["peer"] is None
    assert "matrix product" in report["why_no_peer"]
    assert report["results"][0]["bytes_per_second"] == pytest.approx(8000 / report["results"][0]["seconds"])


def test_a_wrong_result_has_no_speed(tw):
    tw.write("root.tw", LINE + "y[i] = tanh(x[i])")
    tw.environment["CC"] = "cc -Dtanhf=sinf"
    result = tw("bench root.tw --target cpu --schedule none -D n=100", status=1)
    assert "wrong result: y[" in result.stderr
    assert "/s" not in result.stdout
    assert (
        "seconds"
        not in tw.json("bench root.tw --target cpu --schedule none -D n=100", status=1)["results"][0]
    )


def test_one_failing_schedule_does_not_stop_the_others(tw):
    tw.write("racy.sched", "parallel k")
    tw.write("rows.sched", "parallel i")
    schedules = "--schedule none --schedule racy.sched --schedule rows.sched"
    results = tw.json(f"bench matmul.tw {PRODUCT} {schedules}", status=1)["results"]
    assert [result["ok"] for result in results] == [True, False, True]
    assert ["ratio" in result for result in results] == [True, False, True]
    assert "parallel k" in results[1]["error"]


def test_the_simulator_checks_but_is_not_timed(tw):
    (result,) = tw.json("bench matmul.tw --target sim -D m=9 -D n=5 -D l=3")["results"]
    assert result["check"]["passed"]
    assert "seconds" not in result


def test_subscripts_come_from_valid_data(tw):
    tw.write("gather.tw", LINE + "arg x: [m]\ny[i] = x[where[i]]")
    assert "right: all 50 elements" in tw("bench gather.tw --target interp -D n=50 -D m=3").stdout
    tw.save(where=np.array([0, 7], np.int32))
    message = tw.error("bench gather.tw --target cpu -D m=3 --in where=where.npy")
    assert "at i=1 uses 7 as subscript 1 of `x`" in message


def test_needs_sizes(tw):
    assert "add -D n=... -D l=..." in tw.error("bench matmul.tw -D m=8")


def test_the_speed_script_prints_tables(tw):
    script = Path(__file__).resolve().parents[2] / "bench/gemm.py"
    options = ["--sizes", "16", "24", "--threads", "1", "--rounds", "1", "--only", "squares", "compiler"]
    command = [sys.executable, script, "--program", tw.program, *options]
    text = subprocess.run(command, env=tw.environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert all(
        part in text for part in ["| n = 24 | f32 |", "Geometric mean", "cached kernel", "Peer: OpenBLAS"]
    )


def test_tiles_that_a_mask_skips_are_not_counted_as_speed(tw):
    kernel = Path(__file__).resolve().parents[2] / "examples/applications/block_attention.tw"
    report = tw.json(f"bench {kernel} -D B=1 -D H=1 -D N=2048 -D D=16 --target cpu --rounds 1")
    result = report["results"][0]
    assert 1 / 10 < result["flops"] * result["seconds"] / report["operations"]["count"] < 1 / 3
