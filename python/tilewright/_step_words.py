"""Turns the arguments of a step's method into a line of a schedule."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tilewright import _native
from tilewright._callable import CallableKernel

if TYPE_CHECKING:
    from tilewright._kernel import Variant

Names = str | Iterable[str]


def phrase(keyword: str, value: Any) -> list[Any]:
    return [] if value is None else [keyword, value]


def flag(word: str, is_set: bool) -> str | None:
    return word if is_set else None


def _words_in(part: Any) -> list[str]:
    if part is None:
        return []
    if isinstance(part, Iterable) and not isinstance(part, str):
        return [word for item in part for word in _words_in(item)]
    return [str(part)]


class TakesSteps(CallableKernel):
    def apply(self, steps: str | Iterable[str]) -> "Variant":
        raise NotImplementedError

    def _step(self, *parts: Any, **options: int | None) -> "Variant":
        """`parts` are words or lists of them. What is None is left out."""
        settings = [f"{name}={value}" for name, value in options.items() if value is not None]
        line = " ".join(_words_in(parts) + settings)
        if any(mark in line for mark in ";#\n\r"):
            raise _native.Error(f"{line!r} is not one step; `apply` takes the text of a schedule")
        return self.apply(line)
