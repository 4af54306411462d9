import subprocess

import pytest

SIZES = "-D m=100 -D n=72 -D l=50"


@pytest.mark.parametrize("target", ["cpu", "cpu:avx512", "cuda:sm_80", "cuda:sm_90a"])
@pytest.mark.parametrize("sizes", ["", SIZES])
def test_a_plan_replays_to_the_same_source(tw, target, sizes):
    kernel = f"dense_layer.tw --target {target} {sizes}"
    tw.write("saved.sched", tw(f"plan {kernel} --tree").stdout)
    source = tw(f"emit {kernel}").stdout
    assert tw(f"emit {kernel} --schedule saved.sched").stdout == source
    assert tw(f"emit {kernel} --schedule none").stdout != source


def test_plan_keeps_sizes_symbolic_unless_given(tw):
    plan = tw.json("plan matmul.tw --target cpu -D n=64 --tree")
    assert plan["sizes"] == {"m": None, "n": 64, "l": None}
    assert plan["precision"] == "f32"
    assert any(step.startswith("vectorize ") for step in plan["steps"])
    assert "for " in plan["tree"]


def test_plan_checks_given_sizes(tw):
    tw.write("even.tw", "domain {[i]: 0<=i<n}\nassume n mod 2 = 0\ny[i] = x[i]")
    assert "n = 3" in tw.error("plan even.tw -D n=3")
    assert "no size or scalar `m`" in tw.error("emit even.tw -D m=4")


def test_emitted_c_stands_alone(tw):
    assert tw("emit matmul.tw --target cpu -o matmul.c").stdout == ""
    subprocess.run(
        ["cc", "-fsyntax-only", "-march=native", "-fopenmp", tw.directory / "matmul.c"], check=True
    )
    assert tw.json("emit matmul.tw --target cpu")["source"] == (tw.directory / "matmul.c").read_text()
    assert "#include" not in tw("emit matmul.tw --target cpu --ir").stdout


def test_a_mistake_in_a_kernel_is_shown_in_place(tw):
    tw.write("typo.tw", "domain {[i]: 0<=i<n}\ny[i] = sqr(x[i])")
    message = tw.error("plan typo.tw")
    assert message.startswith("typo.tw:2:8: error:")
    assert "sqrt" in message


def test_devices(tw):
    devices = tw.json("devices")["devices"]
    assert sum(device["default"] for device in devices) == 1
    assert any(device["target"].startswith("cpu") and device["available"] for device in devices)
    assert "cuda" in tw("devices").stdout


def test_help_lists_commands_and_steps(tw):
    text = tw("--help").stdout
    assert all(word in text for word in ["bench", "devices", "split ", "compute_at ", "Exit status"])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("", "no command"),
        ("bnech matmul.tw", "Did you mean `bench`?"),
        ("plan", "kernel is required"),
        ("plan matmul.tw --fast", "--fast"),
        ("plan matmul.tw -D n", "NAME=VALUE"),
        ("plan matmul.tw -D n=many", "not a number"),
        ("plan matmul.tw -D n=1 -D n=2", "gives `n` twice"),
        ("plan matmul.tw --target cdua", "Did you mean `cuda`?"),
        ("plan matmul.tw --threads 0", "--threads"),
        ("emit matmul.tw --schedule auto --schedule none", "only bench"),
    ],
)
def test_a_wrong_command_line_exits_with_2(tw, line, reason):
    assert reason in tw.error(line, status=2)


def test_given_sizes_have_to_leave_room_for_the_others(tw):
    tw.write("wide.tw", "domain {[i,j]: 0<=i<n and 0<=j<m}\nassume m>=n and n>=8\ny[i,j] = 1")
    assert "no values of the other sizes" in tw.error("plan wide.tw -D m=3")


def test_a_misspelt_size_in_an_assumption_is_refused(tw):
    tw.write("slip.tw", "domain {[i]: 0<=i<rows}\nassume rosw mod 4 = 0\ny[i] = x[i]")
    message = tw.error("plan slip.tw")
    assert "slip.tw:2:8" in message
    assert "Did you mean `rows`?" in message


def test_emit_says_what_it_does_not_do_as_asked(tw):
    tw.write("scale.tw", "domain {[i]: 0<=i<n}\ny[i] = alpha*x[i]")
    assert "`alpha` is a scalar, so it stays a parameter" in tw("emit scale.tw -D alpha=2").stderr
    assert "--target cuda" in tw("emit scale.tw --target cpu -o scale.cu").stderr
    assert "void scale(" in tw("emit scale.tw --target cpu -o -").stdout
