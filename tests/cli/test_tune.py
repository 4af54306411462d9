import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from studies import PROBLEM, TUNE, query, trials_of


@pytest.fixture(autouse=True)
def own_cache(tw, tmp_path):
    """Winners must not reach other tests."""
    tw.environment["XDG_CACHE_HOME"] = str(tmp_path / "cache")


def test_the_winner_is_saved_remembered_and_right(tw):
    report = tw.json(f"{TUNE} --trials 4 -o best.sched")
    assert report["trials"] == sum(report["outcomes"].values()) == len(trials_of(tw, "search", "1")) == 4
    assert report["retimed"] and report["winner"]["proved"] and report["winner"]["speedup"] >= 1
    assert query(tw, "SELECT winner FROM runs") == [(report["winner"]["variant"],)]
    assert "x the recipe" in (tw.directory / "best.sched").read_text()
    for schedule in ("auto", "best.sched"):
        assert tw.json(f"plan {PROBLEM} --schedule {schedule}")["steps"] == report["winner"]["steps"]

    a, b = np.random.default_rng(0).random((2, 24, 24), dtype=np.float32)
    tw.save(a=a, b=b)
    run = f"run {PROBLEM} --in a=a.npy --in b=b.npy --out c=c.npy"
    assert "using a remembered tuning winner" in tw(run).stderr
    np.testing.assert_allclose(tw.load("c"), a @ b, rtol=1e-5)
    assert tw.json(run)["tuned"]
    assert not tw.json(f"plan {PROBLEM} --schedule recipe")["tuned"]


def sealed(schedule):
    """As a remembered winner is: with its 128-bit FNV-1a digest."""
    state = 0x6C62272E07BB014262B821756295C58D
    for byte in f"{len(schedule)}:{schedule}".encode():
        state = (state ^ byte) * (2**88 + 0x13B) % 2**128
    return f"{schedule}# {state:032x}\n"


def test_a_resumed_run_keeps_its_winner_whatever_the_trial_limit(tw):
    first = tw.json(f"{TUNE} --strategy random --trials 1")
    found = first["best_proposal"]
    Path(first["remembered"]).write_text(sealed(found["text"]))
    assert tw.json(f"plan {PROBLEM}")["steps"] == found["steps"]
    kept = tw.json(f"{TUNE} --strategy random --trials 0 --trial-limit 0.001s")["best_proposal"]
    assert (kept["variant"], kept["proposer"]) == (found["variant"], "random")


def start_and_wait_for_trials(tw, count, launcher=()):
    command = [*launcher, tw.program, *TUNE.split()]
    tuner = subprocess.Popen(command, cwd=tw.directory, env=tw.environment, stderr=subprocess.PIPE, text=True)
    while tuner.poll() is None:
        try:
            if len(trials_of(tw, "search", "1")) >= count:
                return tuner
        except sqlite3.OperationalError:  # it is not made yet
            pass
        time.sleep(0.05)
    pytest.fail(tuner.communicate()[1])


def children_of(process):
    return map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split())


def has_stopped_child(process):
    children = children_of(process)
    with contextlib.suppress(OSError):  # one may have ended since
        return any("\nState:\tT" in Path(f"/proc/{child}/status").read_text() for child in children)
    return False


def test_compilers_are_stopped_while_the_processor_is_timed(tw):
    tuner = start_and_wait_for_trials(tw, 0)
    try:
        while not has_stopped_child(tuner):
            assert len(trials_of(tw, "search", "1")) < 50
            time.sleep(0.01)
    finally:
        tuner.terminate()
        tuner.communicate()


def test_a_run_resumes_after_a_kill_and_an_interrupt(tw):
    tw.environment["TMPDIR"] = str(tw.directory)
    tuner = start_and_wait_for_trials(tw, 2)
    tuner.kill()
    tuner.communicate()
    before = trials_of(tw, "search", "variant")
    left_by_the_kill = set(tw.directory.glob("tilewright-*"))

    tuner = start_and_wait_for_trials(tw, len(before) + 2)
    tuner.send_signal(signal.SIGINT)
    assert "the same command goes on from there" in tuner.communicate()[1]
    assert tuner.returncode == -signal.SIGINT
    assert set(tw.directory.glob("tilewright-*")) == left_by_the_kill
    after = trials_of(tw, "search", "variant")
    assert after[: len(before)] == before and len(set(after)) == len(after)
    assert not tw.json(f"plan {PROBLEM}")["tuned"]

    report = tw.json(f"{TUNE} --trials 0 --no-remember")
    assert report["earlier_trials"] == len(after) + 1
    assert not tw.json(f"plan {PROBLEM}")["tuned"]


def test_the_budget_ends_a_run_from_any_variant_on_given_data(tw):
    tw.write("start.sched", "reorder k j")
    tw.save(a=np.ones((24, 24)))
    line = "tune matmul.tw --in a=a.npy -D n=24 --target cpu:portable --threads 1 --study k.study"
    text = tw(f"{line} --schedule start.sched --strategy random --trials 2").stdout
    assert "precision f32+f64" in text or "precision f64+f32" in text
    assert all(text.startswith("reorder k j\n") for (text,) in trials_of(tw, "random", "schedule"))
    ((start, _),) = trials_of(tw, "user", "variant, outcome")
    tw(f"{line} --from {start} --budget 1s")
    assert query(tw, "SELECT start FROM runs") == [(start,), (start,)]


@pytest.fixture
def two_ranks(tw):
    if not (shutil.which("mpirun") and (tw.program.parent / "libtilewright_mpi.so").exists()):
        assert "CI" not in os.environ, "CI has to build with MPI"
        pytest.skip("there is no MPI")
    options = "--allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n 2"
    return ["mpirun", *options.split()]


def test_two_ranks_share_the_trials_and_one_reports(tw, two_ranks):
    command = [*two_ranks, tw.program, *f"{TUNE} --trials 6 --jobs 1".split()]
    result = subprocess.run(command, cwd=tw.directory, env=tw.environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("winner:") == 1 and "on 2 ranks" in result.stdout
    assert set(trials_of(tw, "search", "rank")) == {(0,), (1,)}


def test_an_interrupt_of_every_rank_ends_the_run_in_order(tw, two_ranks):
    launcher = start_and_wait_for_trials(tw, 1, two_ranks)
    for rank in children_of(launcher):
        os.kill(rank, signal.SIGINT)
    assert "the same command goes on from there" in launcher.communicate()[1]


def test_a_runner_times_the_trials(tw):
    tw.write("board", '#!/bin/sh\necho >> "$0.log"\nexec "$@"\n')
    (tw.directory / "board").chmod(0o755)
    report = tw.json(f"{TUNE} --strategy random --trials 1 --runner ./board")
    assert report["runner"] == "./board" and report["retimed"] and report["peer"] is None
    assert (tw.directory / "board.log").exists()
    assert query(tw, "SELECT runner FROM settings") == [("./board",)]
    assert not tw.json(f"plan {PROBLEM}")["tuned"]


def test_mistakes_are_named_before_any_time_is_spent(tw):
    for options, reason in {
        "--budget soon": "--budget takes a time such as 90s",
        "--budget 0": "--budget takes a time",
        "--memory-limit 4": "--memory-limit takes a size",
        "--model m": "--model requires --endpoint",
        "--rewrite-source": "--rewrite-source requires --model",
        "--strategy cot": "--strategy cot needs --model and --endpoint",
        "--strategy serch": "Did you mean `search`?",
        "--study k.study -o ./k.study": "would overwrite the study",
    }.items():
        assert reason in tw.error(f"tune {PROBLEM} {options}", status=2)
    assert "--study takes a path" in tw(f"tune {PROBLEM} --study", "", status=2).stderr
    tw.write("own.tw", "domain {[i]: 0<=i<4}\ny[i] = x[i]")
    tw.save(x=np.ones(4))
    for line in ("tune own.tw -o own.tw", "emit own.tw --header own.tw", "tune own.tw --in x=x.npy -o x.npy"):
        assert "would overwrite the" in tw.error(line, status=2)
    tw.write("bad.sched", "parallel k")
    for options, reason in {
        "--schedule bad.sched": "both update c[0,0]",
        "--from 99": "has no variant 99",
        "-o missing/best.sched": "missing/best.sched",
        "--model m --endpoint nowhere": "an endpoint starts with http://",
    }.items():
        assert reason in tw.error(f"{TUNE} {options}")
    assert "add -D m=... -D n=... -D l=..." in tw.error("tune matmul.tw")
    assert "is no real machine" in tw.error("tune matmul.tw -D m=4 -D n=4 -D l=4 --target sim")
    assert "is of another kernel" in tw.error("tune stencil.tw -D m=9 -D n=9 --study k.study")
    assert "not by hand" in tw.error("worker")
    assert query(tw, "SELECT count(*) FROM trials") == [(0,)]


def test_an_agent_can_follow_the_listed_steps(tw):
    schedule = []
    for name in ("split", "reorder", "stage", "vectorize", "parallel"):
        tw.write("so_far.sched", "\n".join(schedule))
        listing = tw.json(f"steps {PROBLEM} --schedule so_far.sched")
        assert listing["schedule"] == schedule and listing["fits"] and "for k" in listing["tree"]
        schedule.append(next(offer["step"] for offer in listing["steps"] if offer["name"] == name))

    listing = tw.json(f"steps {PROBLEM} --schedule none --at k --refused")
    assert all("k" in offer["loops"] for offer in listing["steps"] + listing["refused"])
    (refusal,) = (offer for offer in listing["refused"] if offer["step"] == "parallel k")
    assert "both update c[0,0]" in refusal["reason"] and "rfactor" in refusal["remedy"]
    assert "split k 4\n" in tw("steps matmul.tw --schedule none").stdout
    assert "there is no loop, statement or array `z`" in tw.error("steps matmul.tw --at z")
