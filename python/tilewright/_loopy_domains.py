"""Loopy's domains and assumptions as `domain` and `assume` lines."""

import itertools
import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import islpy
import loopy

from tilewright._loopy_expressions import Printer, checked_name, refuse

_Item = TypeVar("_Item")


def _inames_of(domain: Any) -> list[str]:
    return list(domain.get_var_names(islpy.dim_type.set))


def parameters_of(domain: Any) -> list[str]:
    """Those that it really constrains."""
    names = enumerate(domain.get_var_names(islpy.dim_type.param))
    return [name for number, name in names if domain.involves_dims(islpy.dim_type.param, number, 1)]


def _conditions_of(domain: Any, place: str) -> str:
    names = [checked_name(name, place) for name in _inames_of(domain) + parameters_of(domain)]
    # isl's own text is the easiest to read, unless it has put an equation in the list of inames.
    plain = re.fullmatch(r"(?:\[.*?\] -> )?\{ (?:\[[\w, ]*\])? : (.+) \}", str(domain))
    if plain and not re.search(r"\b(exists|false|or)\b", plain[1]):
        return plain[1]
    pieces = islpy.Set.from_basic_set(domain).compute_divs().get_basic_sets()
    if len(pieces) > 1:
        refuse("a union of sets", place)
    if not pieces:
        return "1 = 0"
    printer = Printer(place, names, {})
    conditions = map(loopy.symbolic.constraint_to_cond_expr, pieces[0].get_constraints())
    return " and ".join(map(printer, conditions))


def _in_order(items: list[_Item], precedes: Callable[[_Item, _Item], bool]) -> list[_Item]:
    """Otherwise as they are."""
    ordered, rest = [], list(items)
    while rest:
        free = [
            item for item in rest if not any(precedes(other, item) for other in rest if other is not item)
        ]
        if not free:
            refuse("a nesting that no order of the domains and their inames gives", "`prioritize_loops`")
        ordered.append(free[0])
        rest = [item for item in rest if item is not free[0]]
    return ordered


def domain_lines(kernel: Any) -> list[str]:
    """Loops that could nest either way do so as they are listed, so the list follows Loopy's priorities."""
    priorities = {pair for inames in kernel.loop_priority for pair in itertools.combinations(inames, 2)}

    def precedes(outer: Any, inner: Any) -> bool:
        pairs = itertools.product(_inames_of(outer), _inames_of(inner))
        return not priorities.isdisjoint(pairs) or not set(_inames_of(outer)).isdisjoint(parameters_of(inner))

    lines = []
    for domain in _in_order([domain for domain in kernel.domains if _inames_of(domain)], precedes):
        inames = ",".join(_in_order(_inames_of(domain), lambda *pair: pair in priorities))
        lines.append(f"domain {{[{inames}]: {_conditions_of(domain, f'the domain of {inames}')}}}")
    return lines


def assumption_lines(kernel: Any, used: Collection[str]) -> list[str]:
    """What is assumed of the `used` names."""
    assumptions = kernel.assumptions
    for number, name in reversed(list(enumerate(assumptions.get_var_names(islpy.dim_type.param)))):
        if name not in used:
            assumptions = assumptions.project_out(islpy.dim_type.param, number, 1)
    return [] if assumptions.is_universe() else [f"assume {_conditions_of(assumptions, 'the assumptions')}"]
