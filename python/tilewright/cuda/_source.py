"""Finds the text of a Python function, and words errors that point into it."""

from __future__ import annotations

import ast
import inspect
import os
import stat
import sys
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import decode_source
from types import CodeType, FunctionType
from typing import TypeAlias

from tilewright.cuda._errors import CompileError
from tilewright.cuda._ir import Origin

Definition: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Node: TypeAlias = ast.expr | ast.stmt


@dataclass(frozen=True, eq=False)
class Source:
    """Of one function. Make it when the function is defined, since its file may change later."""

    function: FunctionType
    lines: list[str]

    @staticmethod
    def of(function: FunctionType) -> Source:
        try:
            return Source(function, inspect.findsource(function)[0])
        except OSError:
            return Source(function, _lines_of_script(function.__code__.co_filename))

    def definition(self) -> Definition:
        code = self.function.__code__
        found = _definitions("".join(self.lines)).get((code.co_name, code.co_firstlineno))
        if not found:
            raise CompileError(
                f"{code.co_filename}:{code.co_firstlineno}: error: the source of `{code.co_name}` "
                "cannot be found. Define it in a file or a notebook, not through exec, a pipe or "
                "a plain interactive prompt"
            )
        return found[0] if len(found) == 1 else _lambda_of(code, found)

    def origin(self, node: Node, caller: Origin | None) -> Origin:
        """Reports name the calls that lead to a device function before its file."""
        calls = (
            f"{caller.file}, line {caller.line}, which calls `{self.function.__name__}` in " if caller else ""
        )
        return Origin(
            calls + self.function.__code__.co_filename, node.lineno, self.lines[node.lineno - 1].strip()
        )

    def describe(self, node: Node, severity: str, message: str) -> str:
        line = self.lines[node.lineno - 1].rstrip()
        before = line.encode()[: node.col_offset].decode(errors="ignore")
        caret = "".join(letter if letter == "\t" else " " for letter in before) + "^"
        place = f"{self.function.__code__.co_filename}:{node.lineno}:{len(before) + 1}"
        return f"{place}: {severity}: {message}\n{line}\n{caret}"


def _lines_of_script(name: str) -> list[str]:
    """Python keeps no copy of a script that came by `-c`, or from a file on its standard input."""
    if name == "<string>" and sys.argv[:1] == ["-c"] and len(sys.orig_argv) > len(sys.argv):
        return sys.orig_argv[-len(sys.argv)].splitlines(keepends=True)
    if name == "<stdin>" and stat.S_ISREG((status := os.fstat(0)).st_mode):
        return decode_source(os.pread(0, status.st_size, 0)).splitlines(keepends=True)
    return []


@lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], list[Definition]]:
    """By name and first line, which is that of the first decorator."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return {}
    found: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found.setdefault((node.name, first_line), []).append(node)
    return found


def _lambda_of(code: CodeType, candidates: list[Definition]) -> Definition:
    """Of several on one line, the last that starts before the code's last instruction."""
    last = max((line or 0, column or 0) for line, _, column, _ in code.co_positions())
    return max(candidates, key=lambda node: ((node.lineno, node.col_offset) < last, node.col_offset))
