import pytest


@pytest.mark.parametrize(
    ("request_", "fits", "cap"),
    [
        ("mi308x --processes 4 --streams 4", True, 4),
        ("mi308x --processes 2 --streams 1", True, 4),
        ("mi308x --processes 8 --streams 1", True, 2),
        ("mi300a --processes 5 --streams 4", False, 3),
        ("MI300X --processes 8 --streams 16", False, 2),
        ("MI300 --processes 6 --streams 4", False, 3),
        ("gfx11 --processes 2 --streams 4", False, 3),
        ("gfx90a --processes 12 --streams 4", False, 1),
        ("mi250x --processes 1 --streams 64", True, 23),
        ("gfx1030 --processes 3 --streams 3", False, 1),
        ("mi300x --processes 3 --streams 12 --priorities 3", False, 2),
        ("mi300x --processes 4 --streams 4 --masked-streams 2", False, 3),
        ("mi300x --processes 6 --streams 4 --slots 30", True, 4),
    ],
)
def test_the_cap_is_the_largest_that_fits(tw, request_, fits, cap):
    plan = tw.json(f"queues plan --gpu {request_}")
    assert (plan["fits"], plan["settings"]) == (fits, {"GPU_MAX_HW_QUEUES": cap})
    assert plan["compute_queues_with_settings"] <= plan["slots"]
    assert f"export GPU_MAX_HW_QUEUES={cap}\n" in tw(f"queues plan --gpu {request_}").stdout


@pytest.mark.parametrize(
    ("request_", "reasons", "most"),
    [
        ("mi300a-cpx --processes 7", ["processes"], 6),
        ("mi300x --processes 13", ["queues"], 12),
        ("mi210 --processes 2 --cooperative", ["cooperative"], 1),
        ("h100 --processes 49", ["processes"], 48),
    ],
)
def test_no_setting_is_offered_where_none_helps(tw, request_, reasons, most):
    plan = tw.json(f"queues plan --gpu {request_}")
    assert (plan["reasons"], plan["most_processes"]) == (reasons, most)
    assert (plan["fits_with_settings"], plan["settings"], plan["cu_masks"]) == (False, {}, [])
    assert "No setting makes it fit" in tw(f"queues plan --gpu {request_}").stdout


def test_cu_masks_are_disjoint_runs_of_equal_length(tw):
    assert tw.json("queues plan --gpu mi308x --processes 2")["cu_masks"] == ["0:0-39", "0:40-79"]
    assert tw.json("queues plan --gpu mi300x --processes 3")["cu_masks"] == [
        "0:0-100",
        "0:101-201",
        "0:202-303",
    ]
    assert tw.json("queues plan --gpu w6800 --processes 4")["cu_masks"][:2] == ["0:0-13", "0:14-29"]


def test_nvidia_needs_connections_for_streams_and_mps_for_processes(tw):
    plan = tw.json("queues plan --gpu sm_90a --streams 64")
    assert (plan["settings"], plan["streams_per_queue"]) == ({"CUDA_DEVICE_MAX_CONNECTIONS": 32}, 2)
    assert (plan["fits"], plan["needs_mps"]) == (True, False)
    plan = tw.json("queues plan --gpu h100 --processes 4")
    assert (plan["fits"], plan["needs_mps"], plan["mps_percentage"]) == (False, True, 25)
    assert "nvidia-cuda-mps-control -d" in tw("queues plan --gpu h100 --processes 4").stdout


def test_the_text_says_what_fitting_leaves_out(tw):
    assert "16 streams share 8 channels" in tw("queues plan --gpu h100 --streams 16").stdout
    text = tw("queues plan --gpu mi308x --processes 8 --streams 16").stdout
    assert "4 shared by its 16 streams" in text
    assert "No slot is spare" in text


def test_wrong_requests(tw):
    assert "Did you mean `mi300x`?" in tw.error("queues plan --gpu mi30x")
    assert "no GPU `mi210-cpx`" in tw.error("queues plan --gpu mi210-cpx")
    assert "--processes" in tw.error("queues plan --gpu mi210 --processes 0", status=2)
    assert "CU masks are AMD's" in tw.error("queues plan --gpu h100 --masked-streams 1")
    assert "3 priorities need at least as many streams" in tw.error("queues plan --gpu mi210 --priorities 3")
