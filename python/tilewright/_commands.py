"""Hands a kernel to the `tilewright` program.

Measuring runs generated code with other libraries beside it, for a long time. In a process of its own, that
can neither crash this one nor be disturbed by its threads.
"""

import contextlib
import operator
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tilewright import _native
from tilewright._callable import CallableKernel, Choices
from tilewright._libraries import type_of_number

_SECONDS_TO_END = 10


class Job(NamedTuple):
    """A kernel as files in a folder."""

    folder: Path
    choices: Choices  # with the types of the data, and the target that they imply
    words: list[str]  # of a command line that runs in the folder


@contextlib.contextmanager
def job_for(
    kernel: CallableKernel, arguments: Mapping[str, Any], *, is_scheduled: bool = True
) -> Iterator[Job]:
    with tempfile.TemporaryDirectory(prefix="tilewright-") as directory:
        folder = Path(directory)
        arrays = {name: value for name, value in arguments.items() if name in kernel.inputs + kernel.outputs}
        numbers = {name: value for name, value in arguments.items() if name not in arrays}
        choices = kernel._with(numbers, {}, None, None, None, None)
        CallableKernel(choices, kernel._native)  # reports wrong names and values in Python's terms

        types = {name: type_of_number(value) for name, value in choices.numbers.items()}
        words = [f"{kernel.name}.tw"]
        for name, array in arrays.items():
            if array is not None:
                types[name], is_on_gpu = _native.save_array(name, array, folder / f"{name}.npy")
                choices = choices._replace(target=choices.target or ("cuda" if is_on_gpu else "cpu"))
                words += ["--in", f"{name}={name}.npy"]
        types = {name: types[name] for name in kernel._native.untyped if types.get(name)}
        choices = choices._replace(text=kernel._text_with_types(types))
        (folder / words[0]).write_text(choices.text, encoding="utf-8")
        if choices.steps is not None:
            (folder / "variant.sched").write_text("\n".join(choices.steps), encoding="utf-8")
            words += ["--schedule", "variant.sched"]
        elif is_scheduled:
            words += ["--schedule", choices.schedule]
        yield Job(folder, choices, words + _flags_of(choices))


def _flags_of(choices: Choices) -> list[str]:
    words = [
        word for name, value in choices.numbers.items() for word in ("-D", f"{name}={_number_text(value)}")
    ]
    given = {"--target": choices.target, "--threads": choices.threads, "--precision": choices.precision}
    return words + [f"{flag}={value}" for flag, value in given.items() if value is not None]


def _number_text(value: Any) -> str:
    number = value.item() if hasattr(value, "item") else value
    return repr(number if isinstance(number, float) else operator.index(number) + 0)


def start(job: Job, command: str, flags: Sequence[str], **streams: Any) -> "subprocess.Popen[str]":
    program = Path(_native.__file__).parent / "bin" / "tilewright"
    if not program.exists():
        raise _native.Error(f"the package lacks its program, {program}")
    # It finds NVRTC and the vendor libraries in this interpreter's packages.
    environment = os.environ | ({"VIRTUAL_ENV": sys.prefix} if sys.prefix != sys.base_prefix else {})
    return subprocess.Popen(
        [program, command, *job.words, *flags],
        cwd=job.folder,
        env=environment,
        encoding="utf-8",
        errors="replace",
        **streams,
    )


def end(process: "subprocess.Popen[str]") -> None:
    """Lets it close its study and end its workers first."""
    process.terminate()
    try:
        process.wait(_SECONDS_TO_END)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def failure(command: str, status: int, messages: str) -> _native.Error:
    """The program's complaint, less the advice that only suits a command line."""
    _, found, cause = messages.partition("error: ")
    cause = re.sub(r"; add -D .*|\nRun `tilewright --help`.*", "", cause).strip()
    if found:
        return _native.Error(cause)
    how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
    return _native.Error(f"`tilewright {command}` {how}\n{messages}".strip())
