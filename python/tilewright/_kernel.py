"""Kernels: reading, compiling and calling them."""

import os
import warnings
from collections import namedtuple
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tilewright import _native
from tilewright._libraries import LIBRARIES


class KernelWarning(UserWarning):
    """The kernel's text is valid, but may not mean what its author thinks."""


class _CallableKernel:
    def __init__(self, native: _native.Callable, defaults: dict[str, Any]) -> None:
        self._native = native
        self._defaults = defaults
        self._by_precision: dict[str, _native.Callable] = {}
        self._results: Any = namedtuple("Results", native.outputs, rename=True)  # type: ignore[misc]

    def __call__(self, /, **arguments: Any) -> Any:
        """Runs the kernel on arrays, scalars and sizes, all given by name.

        Sizes that the shapes settle may be left out, and so may outputs, which are then made.
        `precision="split"` or `"tf32"` is as for `Kernel.compile`.
        Returns the array that the kernel writes, or a named tuple if it writes several.
        """
        native = self._native
        if isinstance(arguments.get("precision"), str):  # anything else is the kernel's own argument
            native = self._with_precision(arguments.pop("precision"))
        if self._defaults:
            arguments = self._defaults | arguments
        results = native.call(arguments, LIBRARIES)
        return results[0] if len(results) == 1 else self._results(*results)

    def _with_precision(self, precision: str) -> _native.Callable:
        if precision not in self._by_precision:
            self._by_precision.setdefault(precision, self._native.with_precision(precision))
        return self._by_precision[precision]

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the arrays that the kernel reads."""
        return tuple(self._native.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the arrays that the kernel writes, in the order in which a call returns them."""
        return tuple(self._native.outputs)

    @property
    def scalars(self) -> tuple[str, ...]:
        """The names of the single numbers that the kernel takes, other than sizes."""
        return tuple(self._native.scalars)

    @property
    def sizes(self) -> tuple[str, ...]:
        """The names of the integers that bounds and shapes depend on."""
        return tuple(self._native.sizes)

    @property
    def build_count(self) -> int:
        """How many builds this object holds. A call that raises it had to compile or load one."""
        return sum(native.build_count() for native in (self._native, *self._by_precision.values()))

    def __repr__(self) -> str:
        takes = ", ".join(self.inputs + self.scalars)
        return f"<{type(self).__name__} {self._native.name}({takes}) -> {', '.join(self.outputs)}>"


class CompiledKernel(_CallableKernel):
    """A kernel with its target, schedule and sizes chosen. `Kernel.compile` makes one."""


class Kernel(_CallableKernel):
    """What to compute. A call runs where its arrays live, with an automatic schedule."""

    def compile(
        self,
        numbers: Mapping[str, float] | None = None,
        /,
        *,
        target: str | None = None,
        schedule: str | os.PathLike[str] = "auto",
        precision: str | float = "default",
        threads: int | None = None,
        checked: bool | float = False,
        **more_numbers: float,
    ) -> CompiledKernel:
        """Builds the kernel for the sizes that are given. The others stay symbolic.

        Args:
            numbers: Sizes and scalars, for names that cannot be keywords. A scalar becomes a default.
            target: As the command line's --target. Without it, calls run where their arrays live.
            schedule: "auto", "recipe", "none" or the path of a .sched file.
            precision: "split" or "tf32" lets f32 products use tensor cores, as --precision does.
            threads: How many CPU threads to use. The default is OMP_NUM_THREADS, or else the usable cores.
            checked: Whether a call first tests the subscripts that come from data, as --checked does.
        """
        given = {**(numbers or {}), **more_numbers}
        if not isinstance(precision, str):  # a size or scalar of that name
            given["precision"], precision = precision, "default"
        if not isinstance(checked, bool) and "checked" in self.sizes + self.scalars:
            given["checked"], checked = checked, False
        native = self._native.compile(target, threads, os.fspath(schedule), precision, bool(checked), given)
        return CompiledKernel(native, {name: given[name] for name in self.scalars if name in given})


def load(path: str | os.PathLike[str]) -> Kernel:
    """Reads a .tw file."""
    return _parse(os.fspath(path), Path(path).read_text(encoding="utf-8", errors="replace"))


def parse(text: str, *, name: str = "kernel") -> Kernel:
    """Reads the text of a .tw file. `name` stands for the file in messages."""
    return _parse(name, text)


def make_kernel(
    domain: str | Iterable[str],
    instructions: str | Iterable[str],
    *,
    assumptions: str | Iterable[str] = (),
    name: str = "kernel",
) -> Kernel:
    """Makes a kernel of one or more domains and its instructions, which may include `arg` lines."""
    lines = [
        f"{keyword} {' '.join(part.split())}"
        for keyword, parts in (("domain", domain), ("assume", assumptions))
        for part in _each(parts)
    ]
    return _parse(name, "\n".join([*lines, *_each(instructions)]))


def _each(parts: str | Iterable[str]) -> Iterable[str]:
    return [parts] if isinstance(parts, str) else parts


def _parse(name: str, text: str) -> Kernel:
    native = _native.Callable.parse((name.encode(errors="replace").decode(), text))
    for message in native.warnings:
        warnings.warn(message, KernelWarning, stacklevel=3)
    return Kernel(native, {})
