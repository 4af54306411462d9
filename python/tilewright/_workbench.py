"""Opens the workbench on a kernel that a Python program built."""

import contextlib
import html
import os
import subprocess
import tempfile
import weakref
from collections.abc import Mapping
from typing import Any, Self

from tilewright import _commands
from tilewright._callable import CallableKernel


class Workbench:
    """A running `tilewright ui`. It ends with `close`, a `with` block, or this program."""

    def __init__(self, process: "subprocess.Popen[str]", url: str, resources: contextlib.ExitStack) -> None:
        self.url = url
        """The address of the page, with its token."""
        self._process = process
        # Tied to nothing that dies sooner, so that the page stays open if the caller drops this object.
        self._close = weakref.finalize(Workbench, resources.close)

    def wait(self) -> None:
        """Returns after Ctrl-C, or when the server ends."""
        with contextlib.suppress(KeyboardInterrupt):
            self._process.wait()
        self.close()

    def close(self) -> None:
        """Ends the server. Everything is saved in the study already."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Workbench {self.url if self._process.poll() is None else 'closed'}>"

    def _repr_html_(self) -> str:
        return f'<a href="{html.escape(self.url)}" target="_blank">{html.escape(repr(self))}</a>'


def ui(
    kernel: CallableKernel,
    arguments: Mapping[str, Any] | None = None,
    /,
    *,
    block: bool = True,
    browser: bool = True,
    port: int | None = None,
    study: str | os.PathLike[str] | None = None,
    target: str | None = None,
    precision: str | None = None,
    threads: int | None = None,
    **more_arguments: Any,
) -> Workbench:
    """Opens the workbench on a kernel or a variant, and prints its address.

    Args:
        kernel: A variant's steps become a branch of the tree.
        arguments: As for `Kernel.compile`, and likewise `target`, `precision` and `threads`.
        block: Whether to wait for Ctrl-C. Otherwise it returns as soon as the server listens.
        browser: Whether to open the page in the default browser.
        port: On 127.0.0.1. By default any that is free.
        study: The file that keeps the tree. The default is one for each kernel, in the cache.
    """
    if not isinstance(kernel, CallableKernel):
        raise TypeError(f"`ui` takes a kernel or a variant, not {type(kernel).__name__}")
    chosen = CallableKernel(kernel._with(arguments, more_arguments, target, None, precision, threads), kernel)
    flags = ["--until-stdin-closes", *([] if browser else ["--no-browser"])]
    flags += [] if port is None else [f"--port={port}"]
    flags += [] if study is None else [f"--study={os.path.abspath(study)}"]
    with contextlib.ExitStack() as resources:
        job = resources.enter_context(_commands.job_for(chosen, {}, is_scheduled=chosen._choices.compiled))
        log: Any = resources.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
        pipe = subprocess.PIPE
        # In a session of its own, it does not get a Ctrl-C that is meant for this program's other work.
        process = _commands.start(
            job, "ui", flags, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True
        )
        resources.enter_context(process)
        resources.callback(_commands.end, process)
        url = process.stdout.readline().strip() if process.stdout else ""
        if not url:
            status = process.wait()
            log.seek(0)
            raise _commands.failure(job, "ui", status, log.read())
        workbench = Workbench(process, url, resources.pop_all())
    print(f"The workbench is at {url}" + (" until Ctrl-C." if block else ""), flush=True)
    if block:
        workbench.wait()
    return workbench
