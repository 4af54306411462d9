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
    choices: Choices  # with the types of its scalars
    words: list[str]  # of a command line


@contextlib.contextmanager
def job_for(kernel: CallableKernel, arrays: Mapping[str, Any], *, is_scheduled: bool = True) -> Iterator[Job]:
    types = {name: type_of_number(kernel._choices.numbers.get(name)) for name in kernel._native.untyped}
    text = kernel._text_with_types({name: type_name for name, type_name in types.items() if type_name})
    choices = kernel._choices._replace(text=text)
    with tempfile.TemporaryDirectory(prefix="tilewright-") as directory:
        folder = Path(directory)
        kernel_file, schedule_file = folder / f"{kernel.name}.tw", folder / "variant.sched"
        kernel_file.write_text(text, encoding="utf-8")
        words = [str(kernel_file), *_flags_of(choices)]
        for name, array in arrays.items():
            _native.save_array(name, array, folder / f"{name}.npy")
            words += ["--in", f"{name}={folder / name}.npy"]
        if choices.steps is not None:
            schedule_file.write_text("\n".join(choices.steps), encoding="utf-8")
            words += ["--schedule", str(schedule_file)]
        elif is_scheduled:
            words += ["--schedule", choices.schedule]
        yield Job(folder, choices, words)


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


def failure(job: Job, command: str, status: int, messages: str) -> _native.Error:
    """The program's complaint, less the job's folder and the advice that only suits a command line."""
    _, found, cause = messages.replace(f"{job.folder}/", "").partition("error: ")
    cause = re.sub(r"; add -D .*|\nRun `tilewright --help`.*", "", cause).strip()
    if found:
        return _native.Error(cause)
    how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
    return _native.Error(f"`tilewright {command}` {how}\n{messages}".strip())
