"""Writes tilewright/_steps.py, a method for each row of the compiler's table of steps.

    PYTHONPATH=build/python python python/write_steps.py

The parameters follow from a step's usage, such as "stage ARRAY at LOOP [as NAME] [pad=N]".
"""

import re
import subprocess
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

PATH = Path(__file__).parent / "tilewright" / "_steps.py"

HEAD = '''"""The steps, as methods. python/write_steps.py writes this file from the compiler's table."""

from typing import TYPE_CHECKING, Literal

from tilewright._step_words import Names, TakesSteps, flag, phrase

if TYPE_CHECKING:
    from tilewright._kernel import Variant


class Steps(TakesSteps):
    """Each method returns a new variant with one more step, or raises `Refusal`."""
'''

NUMBERS = {"SIZE", "VALUE", "FACTOR", "LANES", "DEPTH"}
# Names for what a keyword or a choice of words introduces, where the usage's own would not do.
RENAMED = {
    "as": "name",
    "->": "name",
    "in": "within",
    "register": "memory",
    "f16": "type",
    "row_major": "layout",
}
# Brackets that belong to a word, as in NAME[LOOP,...], are part of it.
WORD = r"(?:[^\s\[\]]|(?<=\w)\[[^\]]*\])+"


@dataclass
class Method:
    parameters: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)

    def start_keywords(self) -> None:
        if not any(parameter.startswith("*") for parameter in self.parameters):
            self.parameters.append("*")

    def add(self, name: str, annotation: str, is_optional: bool) -> str:
        if any(parameter.startswith(f"{name}:") for parameter in self.parameters):
            name = "other"
        self.parameters.append(f"{name}: {annotation}" + (" | None = None" if is_optional else ""))
        return name


def plural(name: str) -> str:
    return name[:-1] + "ies" if name.endswith("ry") else name + "s"


def add_placeholder(method: Method, step: str, word: str, is_optional: bool, is_last: bool) -> None:
    name = word.rstrip(".").lower()
    # The SIZE of `fix` is the name of one.
    annotation = "int" if word.rstrip(".") in NUMBERS and (step, word) != ("fix", "SIZE") else "str"
    if not word.endswith("..."):
        method.parts.append(method.add(name, annotation, is_optional))
    elif is_last:
        method.parameters.append(f"*{plural(name)}: {annotation}")
        method.parts.append(plural(name))
    else:
        method.parts.append(method.add(plural(name), "Names", is_optional))


def add_item(method: Method, step: str, words: list[str], is_optional: bool, is_last: bool) -> None:
    first = words[0]
    if first[0].isupper():
        return add_placeholder(method, step, first, is_optional, is_last)
    if is_optional:
        method.start_keywords()
    if len(words) == 2:
        name, is_list = RENAMED.get(first, first), words[1].endswith("...")
        name = plural(name) if is_list and first in RENAMED else name
        method.add(name, "Names" if is_list else "str", is_optional)
        method.parts.append(f'phrase("{first}", {name})')
    elif first.endswith("=N"):
        name = method.add(first.removesuffix("=N"), "int", is_optional)
        method.options.append(f"{name}={name}")
    elif "|" in first:
        choices = first.split("|")
        annotation = "str" if "[" in first else f"Literal{choices}"
        method.parts.append(method.add(RENAMED[choices[0]], annotation, is_optional))
    elif is_optional:
        method.parameters.append(f"{first}: bool = False")
        method.parts.append(f'flag("{first}", {first})')
    else:
        method.parts.append(method.add("kind", f'Literal["{first}"]', False))


def method_for(step: str, usage: str, summary: str) -> str:
    pattern = re.sub(r"\b([A-Z]+) (?=\1\.\.\.)", "", usage.removeprefix(step))  # LOOP LOOP... is one list
    items = re.findall(rf"\[{WORD}(?: {WORD})?\]|(?:at|by|in|into|over|after) {WORD}|{WORD}", pattern)
    method = Method()
    for number, item in enumerate(items):
        is_optional = item.startswith("[")
        is_last = all(later.startswith("[") for later in items[number + 1 :])
        add_item(method, step, (item[1:-1] if is_optional else item).split(), is_optional, is_last)
    docstring = "\n\n".join("\n".join(textwrap.wrap(text, 99)) for text in (summary, usage))
    return f'''
    def {step}(self, {", ".join(method.parameters)}) -> "Variant":
{textwrap.indent('"' * 3 + docstring, " " * 8)}
        """
        return self._step("{step}", {", ".join(method.parts + method.options)})
'''


def text_for(table: Iterable[tuple[str, str, str]]) -> str:
    return HEAD + "".join(method_for(*row) for row in table)


def main() -> None:
    from tilewright import _native

    PATH.write_text(text_for(_native.step_table()))
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", PATH], check=True)


if __name__ == "__main__":
    main()
