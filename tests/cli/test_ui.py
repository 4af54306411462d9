"""The workbench's kernels, texts, offers and tree. Nothing here waits for a timing."""

import ast
import contextlib
import sqlite3

import pytest
from studies import query
from ui_client import ON_CPU, SMALL, Workbench, choices, spans

FORM = {
    "name": "scale",
    "domain": "{[i]: 0<=i<n}",
    "types": "x: f64",
    "instructions": "y[i] = alpha*x[i]",
    "sizes": "n = 100",
    "target": "cpu:portable",
    "precision": "default",
}


@pytest.fixture
def ui(tw):
    with Workbench(tw, ON_CPU) as workbench:
        yield workbench


def mistake_in(ui, **fields):
    (mistake,) = ui.post("kernel/check", **FORM | fields)["mistakes"]
    return mistake["field"], mistake["line"], mistake["column"], mistake["message"]


def test_a_form_opens_a_kernel(tw):
    with Workbench(tw, "--study k.study") as ui:
        assert ui.follow()["bench"] is None
        assert "no kernel is open" in ui.get("variants/1", status=409)["error"]
        assert ui.post("kernel/check", **FORM) == {
            "mistakes": [],
            "sizes": ["n"],
            "arrays": [
                {"name": "x", "type": "f64", "shape": ["n"], "is_output": False},
                {"name": "y", "type": "f64", "shape": ["n"], "is_output": True},
            ],
        }
        ui.post("kernel", **FORM)
        assert ui.follow(wait=True)["is_whole"]
        assert ui.bench["kernel_text"] == "domain {[i]: 0<=i<n}\narg x: f64\ny[i] = alpha*x[i]\n"
        assert ui.bench["form"] == FORM | {"sizes": "alpha=0.7, n=100"}

        ui.add(1, "split i 4")
        resized = ui.post("kernel", **FORM | {"sizes": "n=200"})
        assert len(resized["variants"]) == len(resized["bench"]["settings"]) == 2
        other = ui.post("kernel", **FORM | {"instructions": "y[i] = 3*x[i]"})
        assert len(other["variants"]) == 1
    assert query(tw, "SELECT count(*) FROM variants") == [(2,)]


def test_mistakes_name_their_field_line_and_column(ui):
    assert mistake_in(ui, domain="# the rows\r\n{[i]: 0<=i<n $}")[:3] == ("domain", 2, 14)
    assert mistake_in(ui, types="x: f65")[:3] == ("types", 1, 4)
    assert mistake_in(ui, instructions="\ny[i] = sine(x[i])")[:3] == ("instructions", 2, 8)
    for field, text, cause in [
        ("sizes", "", "give a value for n"),
        ("sizes", "n=many", "not a number"),
        ("sizes", "n=4, q=1", "`q`"),
        ("name", "../up", "letters, digits and underscores"),
        ("target", "cdua", "`cuda`"),
        ("precision", "half", "tf32"),
    ]:
        *place, message = mistake_in(ui, **{field: text})
        assert place == [field, 0, 0]
        assert cause in message
    assert "assum" in mistake_in(ui, domain="{[i]: 0<=i<n}\nassume n % 8 == 0")[3]
    huge = {"domain": "{[i,j]: 0<=i,j<n}", "instructions": "y[i,j] = x[i]", "sizes": "n=10000000"}
    assert "this machine has" in mistake_in(ui, **huge)[3]
    assert ui.post("kernel/check", **FORM | huge | {"target": "sim:sm_80"})["mistakes"] == []

    assert ui.post("kernel", status=422, **FORM | {"sizes": ""})["mistakes"][0]["field"] == "sizes"
    assert ui.follow()["bench"]["form"]["name"] == "matmul"


def test_every_example_is_sound_and_its_spans_are_its_names(tw):
    with Workbench(tw, "--target sim:sm_80") as ui:
        catalog = ui.get("catalog")
        assert catalog["targets"][0]["name"] == "sim:sm_80"
        assert len(catalog["examples"]) == len(list(tw.directory.glob("*.tw")))
        for example in catalog["examples"]:
            assert "\n{[" in example["form"]["domain"]
            ui.post("kernel", **example["form"])
            view = ui.post("auto")["view"]
            for listing in view["tree"], view["source"]:
                ends = [end for span in listing["spans"] for end in (span["from"], span["to"])]
                assert ends == sorted(ends)
                assert {kind for kind, *_ in spans(listing)} == {"loop", "read", "write"}
                assert all(name in text for _, name, _, text in spans(listing))


def test_a_file_without_sizes_gets_some(tw):
    tw.write("odd.tw", "domain {[i]: 0<=i<n}\nassume n % 16 == 0 and n <= 1000\ny[i] = x[i]\n")
    with Workbench(tw, "odd.tw --target sim") as ui:
        assert ui.follow()["bench"]["form"]["sizes"] == "n=512"


def test_spans_lead_back_to_loops_and_accesses(tw, ui):
    view = ui.add(1, "split j 8")
    assert spans(view["tree"]) == [
        ("loop", "i", "c", "for i in 0..24"),
        ("loop", "j0", "c", "for j0 in 0..3"),
        ("loop", "j1", "c", "for j1 in 0..8"),
        ("loop", "k", "c", "for k in 0..24"),
        ("write", "c", "c", "c[i,8*j0 + j1]"),
        ("read", "a", "c", "a[i,k]"),
        ("read", "b", "c", "b[k,8*j0 + j1]"),
    ]
    assert ("loop", "j1", "c", "for (int64_t j1") in spans(view["source"])
    assert ("read", "a", "c", "a[24 * i + k]") in spans(view["source"])
    tw.write("s.sched", view["schedule"])
    assert (
        view["source"]["text"] == tw("emit " + ON_CPU.replace("--study k.study", "--schedule s.sched")).stdout
    )


def test_offers_are_explained_ranked_and_true(ui):
    offers = ui.get("variants/1/offers", kind="loop", name="k", statement="c")
    assert all(offer["title"] and offer["explanation"] for offer in offers["offers"])
    is_refused = [offer["choices"][0]["refusal"] is not None for offer in offers["offers"]]
    assert is_refused == sorted(is_refused)
    found = choices(offers)
    assert "both update c[0,0]" in found["parallel k"]["refusal"]["reason"]
    assert found["reorder k j"]["label"] == "swap with j"
    sizes = [choice["label"] for steps, choice in found.items() if steps.startswith("split k")]
    assert sizes == ["8", "4", "2", "16"]  # those that divide 24 come first
    for steps, choice in found.items():
        assert (ui.post("variants/1/check", steps=steps)["refusal"] is None) == (choice["refusal"] is None)

    at_b = choices(ui.get("variants/1/offers", kind="read", name="b", statement="c"))
    assert [choice["label"] for steps, choice in at_b.items() if steps.startswith("stage")] == [
        "at i heap (2.2 KiB)",
        "at j register (96 bytes)",
    ]
    assert all(" b " in steps for steps in at_b)


def take_advice(ui, skips_recipe):
    view = {"id": 1}
    for _ in range(30):
        offers = ui.get(f"variants/{view['id']}/offers")["offers"]
        offers = [offer for offer in offers if not (skips_recipe and "recipe" in offer["title"])]
        if not offers:
            return view
        assert offers[0]["choices"][0]["advice"]
        view = ui.add(view["id"], offers[0]["choices"][0]["steps"])
        assert not (skips_recipe and view["problem"])
    raise AssertionError("the advice has no end")


@pytest.mark.parametrize(
    ("target", "marks"),
    [
        ("sim:avx2", ["@vector(8)", "@unroll", "@register", "b_packed", "@parallel"]),
        ("sim:sm_80", ["@grid", "@thread", "@unroll", "@register", "@shared @ring(2)"]),
    ],
)
@pytest.mark.parametrize("kernel", ["matmul.tw", "dense_layer.tw"])
def test_the_first_offer_each_time_leads_to_a_tiled_product(tw, kernel, target, marks):
    problem = f"{kernel} -D m=1000 -D n=1024 -D l=1024 --threads 2 --target {target}"
    with Workbench(tw, f"{problem} --study k.study") as ui:
        view = take_advice(ui, skips_recipe=True)
        assert [mark for mark in marks if mark not in view["tree"]["text"]] == []
        assert take_advice(ui, skips_recipe=False)["source"]["text"] == tw(f"emit {problem}").stdout


@pytest.mark.parametrize(("element", "padding"), [("f32", 1), ("f16", 2)])
def test_a_bank_conflict_is_mended_by_clicking(tw, element, padding):
    def pattern_in(variant):
        accesses = ui.get(f"variants/{variant}/accesses")["accesses"]
        return next(one["summary"] for one in accesses if (one["kind"], one["name"]) == ("read", "tile"))

    tw.write("transpose.tw", f"domain {{[i,j]: 0<=i,j<n}}\narg a, b: {element}\nb[j,i] = a[i,j]\n")
    with Workbench(tw, "transpose.tw -D n=1024 --target sim:sm_80 --study k.study") as ui:
        tiled = "split i 32; split j 32; reorder i0 j0 j1 i1; grid i0 j0; stage a at j0 as tile shared"
        variant = ui.add(1, f"{tiled}; bind b.j1 b.i1")["id"]
        assert pattern_in(variant).endswith("-way bank conflict")
        found = choices(ui.get(f"variants/{variant}/offers", kind="read", name="tile", statement="b"))
        assert {"by 1", "by 2", "by 4", "by 8"} <= {choice["label"] for choice in found.values()}
        assert not [steps for steps in found if steps.startswith("prefetch") or steps.endswith(" shared")]
        (advised,) = choices(ui.get(f"variants/{variant}/offers"))
        assert advised == next(iter(found)) == f"storage tile shared pad={padding}"
        padded = ui.add(variant, advised)["id"]
        assert pattern_in(padded) == "No bank conflicts"
        assert ui.get(f"variants/{padded}/offers")["offers"] == []


def test_typed_steps_are_all_added_or_none(ui):
    failure = ui.post("variants/1/steps", status=422, steps="split i 4\n  parallel k")
    assert (failure["refusal"]["line"], failure["refusal"]["column"]) == (2, 3)
    assert "rfactor" in failure["refusal"]["remedy"]
    assert "never closed" in ui.post("variants/1/check", steps="stage a at i as t[k")["refusal"]["reason"]
    assert "called alike" in ui.post("variants/1/check", steps="layout a column_major")["refusal"]["reason"]
    assert "no step" in ui.post("variants/1/steps", status=422, steps="# nothing")["error"]
    assert len(ui.follow()["variants"]) == 1

    added = ui.post("variants/1/steps", steps="split i 4; unroll i1")["variants"]
    assert [(node["id"], node["parent"], node["steps"]) for node in added] == [
        (2, 1, ["split i 4"]),
        (3, 2, ["unroll i1"]),
    ]
    assert ui.add(1, "split  i, 4")["id"] == 2


def test_a_variant_that_does_not_fit_keeps_its_tree(tw):
    with Workbench(tw, "matmul.tw -D m=8 -D n=1024 -D l=1024 --target sim:sm_80 --study k.study") as ui:
        view = ui.add(1, "grid i; stage b at i shared")
        assert view["source"] is None
        assert "shared memory" in view["problem"]
        assert "@shared" in view["tree"]["text"]


def test_auto_is_a_chain_of_the_recipes_steps(tw, ui):
    chain = ui.post("auto")["variants"]
    plan = tw("plan " + ON_CPU.replace("--study k.study", "--schedule recipe")).stdout
    assert [node["steps"] for node in chain] == [
        [line] for line in plan.splitlines() if line and line[0] != "#"
    ]
    assert [node["parent"] for node in chain] == [1] + [node["id"] for node in chain[:-1]]
    assert ui.get(f"variants/{chain[0]['id']}")["comment"] in plan
    assert [node["id"] for node in ui.post("auto")["variants"]] == [node["id"] for node in chain]


def test_undoing_a_deletion_leaves_earlier_ones(ui):
    def deleted():
        return [node["id"] for node in ui.follow()["variants"] if node["deleted"]]

    ui.add(1, "split i 4; split j 4; split k 4")
    ui.post("variants/4", deleted=True)
    ui.post("variants/2", deleted=True)
    assert deleted() == [2, 3, 4]
    assert "deleted" in ui.post("variants/3/steps", status=409, steps="unroll i1")["error"]
    assert "below" in ui.post("variants/3", status=409, deleted=False)["error"]
    ui.post("variants/2", deleted=False)
    assert deleted() == [4]
    assert "cannot be deleted" in ui.post("variants/1", status=422, deleted=True)["error"]


def test_reopening_restores_the_tree_and_the_sizes(tw):
    name = "<b>'; DROP TABLE variants; -- é"
    tw.write("s.sched", "split i 4\nreorder k j\n")
    with Workbench(tw, f"{SMALL} --target sim:sm_80 --schedule s.sched") as ui:
        assert ui.follow()["bench"]["start"] == 3
        ui.post("variants/2", name=name, hidden=True)
    assert [file.name for file in tw.directory.glob("k.study*")] == ["k.study"]
    with Workbench(tw, "k.study") as ui:
        ui.follow()
        assert (ui.bench["form"]["sizes"], ui.bench["form"]["target"]) == ("l=24, m=24, n=24", "sim:sm_80")
        assert [node["steps"] for node in ui.variants.values()] == [[], ["split i 4"], ["reorder k j"]]
        assert (ui.variants[2]["name"], ui.variants[2]["hidden"]) == (name, True)


def test_changes_hold_only_what_changed_whoever_wrote_it(tw, ui):
    ui.add(1, "split i 4; split j 4")
    ui.post("measure/stop")
    ui.follow()
    with contextlib.closing(sqlite3.connect(tw.directory / "k.study")) as study, study:
        study.execute("UPDATE variants SET name = 'theirs' WHERE id = 2")
    while ui.variants[2]["name"] != "theirs":
        changes = ui.follow(wait=True)
    assert not changes["is_whole"]
    assert len(changes["variants"]) < 3
    assert ui.get("changes", after=ui.revision + 10**6)["is_whole"]


def test_exports_keep_text_as_text(tw):
    text = '# """ \\N \\\ndomain {[i]: 0<=i<n}\ny[i] = 2*x[i]  # \t"\n'
    tw.write("odd-name.tw", text)
    with Workbench(tw, "odd-name.tw -D n=64 --target cpu:portable --study k.study") as ui:
        variant = ui.add(1, "split i 4")["id"]
        name, schedule = ui.export(variant, "schedule")
        tw.write(name, schedule)
        source = tw(f"emit odd-name.tw -D n=64 --target cpu:portable --schedule {name}").stdout
        assert ui.export(variant, "source") == ("odd_name_2.c", source)
        name, script = ui.export(variant, "python")
        constants = [node.value for node in ast.walk(ast.parse(script)) if isinstance(node, ast.Constant)]
        assert name == "odd_name_2.py"
        assert {text, "split i 4\n"} <= set(constants)


def test_a_wrong_start_is_an_error(tw):
    tw.write("bad.tw", "domain {[i]: 0<=i<n}\ny[i] = \n")
    tw.write("bad.sched", "parallel k")
    assert "bad.tw:2:" in tw.error("ui bad.tw")
    assert "absent.study" in tw.error("ui absent.study")
    assert "bad.sched:1:1" in tw.error(f"ui {ON_CPU} --schedule bad.sched")
    assert "another kernel" in tw.error("ui softmax.tw --study k.study")
    assert "need a kernel" in tw.error("ui -D n=4", status=2)
