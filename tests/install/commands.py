import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TILEWRIGHT_PROGRAM", ROOT / "build/tilewright")).resolve().parent


def run(*command, status=0, env=None, cwd=None):
    """Returns all that it prints. It sees none of the variables that lead to the build tree."""
    hidden = ("PYTHONPATH", "VIRTUAL_ENV", "TILEWRIGHT_PROGRAM")
    inherited = {name: value for name, value in os.environ.items() if name not in hidden}
    result = subprocess.run(
        command,
        env=inherited | (env or {}),
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def libraries_of(binary):
    """The files that the loader opens for it, other than the C and C++ runtimes."""
    runtimes = ("libc.", "libm.", "libstdc++.", "libgcc_s.", "libdl.", "libpthread.", "librt.")
    found = [line.strip().partition(" => ") for line in run("ldd", binary).splitlines() if " => " in line]
    return [Path(place.rpartition(" (")[0]) for name, _, place in found if not name.startswith(runtimes)]


def require(is_present, name):
    if not is_present:
        assert not os.environ.get("CI"), f"CI needs {name}"
        pytest.skip(f"{name} is missing")
