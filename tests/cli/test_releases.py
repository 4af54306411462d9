"""Files that each release wrote still open whole. Those in tests/releases are never rewritten."""

import shutil
from pathlib import Path

import pytest
from studies import query
from ui_client import Workbench

RELEASES = sorted((Path(__file__).resolve().parents[1] / "releases").iterdir())
PRODUCT = "dense_layer.tw -D m=24 -D n=40 -D l=16 --target cpu:portable --threads 1"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tw):
    for file in request.param.iterdir():
        copy = tw.directory / ("k.study" if file.suffix == ".study" else file.name)
        copy.unlink(missing_ok=True)  # an example may be linked there
        shutil.copyfile(file, copy)
    return tw


def test_kernels_and_schedules_give_right_results(release):
    attention = "attention.tw -D B=1 -D H=1 -D N=70 -D M=70 -D D=64 --target sim:sm_90a"
    assert release.json(f"bench {attention} --schedule attention.sched")["results"][0]["tensor_cores"]
    assert release.json(f"bench {PRODUCT} --schedule dense_layer.sched --rounds 1")["results"][0]["ok"]


def test_the_workbench_shows_the_whole_study(release):
    names = dict(query(release, "SELECT id, name FROM variants"))
    timed = query(release, "SELECT DISTINCT variant FROM trials WHERE seconds > 0")
    assert "four rows" in names.values() and timed
    with Workbench(release, "k.study") as ui:
        ui.follow()
        assert {id: ui.variants[id]["name"] for id in names} == names
        assert all(any(result["seconds"] for result in ui.variants[id]["results"]) for (id,) in timed)


def test_the_tuner_goes_on_with_the_study(release):
    trials = "SELECT id, variant, outcome, seconds FROM trials ORDER BY id"
    before = query(release, trials)
    release(f"tune {PRODUCT} --study k.study --budget 10m --trials 1 --no-remember")
    after = query(release, trials)
    assert after[: len(before)] == before and len(after) > len(before)
