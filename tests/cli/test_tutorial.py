"""Every stage of docs/tutorial.md, on the simulator."""

import importlib
from pathlib import Path

import pytest

SIZES = "-D B=1 -D H=1 -D N=136 -D M=136 -D D=128 --target sim:sm_90a"


@pytest.fixture
def tutorial(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "bench")
    return importlib.import_module("tutorial_stages")


def test_the_page_shows_the_kernel(tutorial):
    assert tutorial.KERNEL.read_text().partition("\n")[2] in tutorial.PAGE.read_text()


def test_every_stage_is_right_and_has_a_row_on_the_scoreboard(tw, tutorial):
    stages = tutorial.write_stages(tw.directory)
    assert len(stages) == 8
    schedules = " ".join(f"--schedule {schedule}" for schedule in stages.values())
    report = tw.json(f"bench {tutorial.KERNEL} {SIZES} {schedules}")
    assert [result["ok"] for result in report["results"]] == [True] * len(stages)
    for title in stages:
        assert f"| {title} |" in tutorial.PAGE.with_name("scoreboard.md").read_text()


def test_only_the_first_stage_keeps_the_scores(tw, tutorial):
    for number, schedule in enumerate(tutorial.write_stages(tw.directory).values()):
        tree = tw.json(f"plan {tutorial.KERNEL} -D D=128 --target cuda:sm_90a --tree --schedule {schedule}")[
            "tree"
        ]
        assert ("N,M]" in tree) == (number == 0)
