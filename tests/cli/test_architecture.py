"""The source keeps to what docs/architecture.md says of its folders."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


def includes():
    """Each as the file, its folder, and the header."""
    for file in sorted((ROOT / "src").rglob("*.[ch]*")):
        path = file.relative_to(ROOT / "src")
        for header in re.findall(r'^#include ["<](.+)[">]', file.read_text(), re.MULTILINE):
            yield str(path), path.parts[0], header


def test_the_page_lists_every_folder():
    assert sorted(FOLDERS) == sorted(folder.name for folder in (ROOT / "src").iterdir())


def test_a_folder_uses_only_those_above_it():
    def is_below(header, folder):
        return header.split("/")[0] in [*FOLDERS[FOLDERS.index(folder) + 1 :], ".."]

    assert [(file, header) for file, folder, header in includes() if is_below(header, folder)] == []


def test_each_heavy_library_has_one_home():
    homes = {"isl/": "analysis", "sqlite3.h": "store", "httplib.h": "server", "CLI/": "cli"}
    for start, home in homes.items():
        assert {folder for _, folder, header in includes() if header.startswith(start)} == {home}
