"""`queues simulate`: its labels, and what it takes from a report. tests/sharing checks the model itself."""

import json

import pytest


def report_with(rates):
    measurements = [
        {"processes": processes, "streams": 1, "variation": "plain", "requests_per_second": rate}
        for processes, rate in rates.items()
    ]
    workload = {"name": "k", "kernel_seconds": 0.9e-3, "host_seconds": 0.1e-3, "device_share": 0.1}
    return {
        "gpu": "h100",
        "context_switching": {"time_slice": 1e-3, "idle_switch": 0.35e-3, "preempting_switch": 0.4e-3},
        "workloads": [{**workload, "measurements": measurements}],
    }


def simulate_from(tw, report, more=""):
    tw.write("report.json", "\ufeff" + json.dumps(report, indent=1).replace("\n", "\r\n"))
    return tw.json(f"queues simulate --from report.json {more}")


def test_policies_and_constants_are_labelled(tw):
    report = tw.json("queues simulate --gpu MI308X --processes 4,8 --streams 4 --quantum 5ms --duration 0.1")
    assert {policy["name"]: policy["standing"] for policy in report["policies"]} == {
        "cpsch": "stock",
        "mes": "hypothetical",
        "queue-ids-by-pid": "no_effect",
        "queue-ids-by-pasid": "no_effect",
        "runlist-per-process": "hypothetical",
        "async-runlist": "hypothetical",
        "ring-per-process": "no_effect",
    }
    assert report["constants"]["quantum"] == {"seconds": 0.005, "basis": "given"}
    assert report["constants"]["rebuild"]["basis"] == "assumed"
    layouts = report["workloads"][0]["layouts"]
    assert [(row["compute_queues"], row["oversubscription"]) for row in layouts] == [
        (2, []),
        (20, []),
        (40, ["queues"]),
    ]


def test_the_text_gives_each_policy_its_reason(tw):
    text = tw("queues simulate --duration 50ms --policy queue-ids-by-pid,async-runlist").stdout
    assert "not a measurement" in text and "assumed" in text and "ring-per-process" not in text
    assert "Changes nothing. A queue ID is a handle within one process" in text
    assert "Hypothetical. No launch submits a runlist" in text


def test_predictions_do_not_depend_on_what_several_processes_measured(tw):
    first, second = (
        simulate_from(tw, report_with({1: 1000, 4: rate}))["workloads"][0]["layouts"][1]
        for rate in (800, 400)
    )
    assert first["policies"] == second["policies"]
    assert first["policies"]["time-slicing"]["requests_per_second"] == pytest.approx(800, rel=0.02)
    assert (first["error"], second["error"]) == pytest.approx((0, 1), abs=0.04)


def test_measurements_meet_the_policy_and_the_gpu_that_they_were_made_on(tw):
    report = {**report_with({1: 1000, 4: 4000}), "mps": True}
    assert simulate_from(tw, report)["workloads"][0]["layouts"][1]["error"] == pytest.approx(0, abs=0.02)
    elsewhere = simulate_from(tw, report, "--gpu a100 --processes 4")
    assert "error" not in elsewhere["workloads"][0]["layouts"][1]
    assert elsewhere["constants"]["time_slice"]["basis"] == "assumed"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"workloads": [', "line 1, column 16"),
        ("[]", "it has no `workloads`"),
        (
            '{"workloads": [{"name": "k", "kernel_seconds": -1}]}',
            "`workloads[0].kernel_seconds` is not a number",
        ),
        (json.dumps({**report_with({1: 1}), "gpu": None}), "Name one with --gpu"),
    ],
)
def test_a_bad_report_is_refused_with_its_place(tw, text, reason):
    tw.write("report.json", text)
    message = tw.error("queues simulate --from report.json")
    assert "report.json" in message and reason in message


@pytest.mark.parametrize(
    ("words", "status", "reason"),
    [
        ("--gpu mi3000x", 1, "mi300x"),
        ("--gpu h100 --policy mes", 1, "time-slicing and mps"),
        ("--gpu h100 --quantum 1ms", 2, "--quantum plays no part"),
        ("--kernel-time 0", 2, "--kernel-time"),
        ("--kernel-time 2s --duration 1s", 1, "shorter than one request"),
        ("--device-share 2", 2, "--device-share"),
        ("--kernel-time 100ns --host-time 0 --duration 1h", 1, "shorter --duration"),
    ],
)
def test_bad_requests_are_refused(tw, words, status, reason):
    assert reason in tw.error(f"queues simulate {words}", status)
