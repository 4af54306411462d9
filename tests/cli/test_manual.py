"""The commands of the README and the tutorial run as printed, and the links of the manual lead somewhere."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from ui_client import Workbench

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page):
    return re.findall(r"^(?:build/)?tilewright (.*?) *(?:#.*)?$", (ROOT / page).read_text(), re.MULTILINE)


@pytest.fixture
def checkout(tw):
    (tw.directory / "examples").symlink_to(ROOT / "examples")
    tw.environment["XDG_CACHE_HOME"] = str(tw.directory / "cache")  # `tune` leaves a winner
    tw.save(a=np.ones((3, 4), np.float32), b=np.ones((4, 5), np.float32))
    return tw


@pytest.mark.parametrize("command", commands("README.md"))
def test_a_command_of_the_readme(checkout, command):
    if command.startswith("ui "):
        with Workbench(checkout, command.removeprefix("ui ")) as workbench:
            assert workbench.send("GET", "")[0] == 200
    else:
        assert checkout(command).stdout


@pytest.mark.parametrize("command", commands("docs/tutorial.md"))
def test_a_command_of_the_tutorial_at_the_small_sizes_that_it_suggests(checkout, command):
    checkout.write("mine.sched", "factor o_sum\n")
    assert checkout(re.sub(r"-D ([HNM])=\d+", r"-D \1=3", command), "--target=sim:sm_90a").stdout


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page_and_only_commands_that_dev_has():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    usage = subprocess.check_output([ROOT / "dev", "help"], text=True)
    for command in re.findall(r"^\./dev (\w+)", readme, re.MULTILINE):
        assert f"\n  {command} " in usage
