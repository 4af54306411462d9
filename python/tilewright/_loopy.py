"""Writes a kernel object of Loopy's as the text of a .tw file, and reads that."""

import contextlib
import re
import warnings
from collections.abc import Iterator
from typing import Any

from tilewright import _native
from tilewright._callable import KernelWarning
from tilewright._kernel import Kernel, read_kernel
from tilewright._loopy_expressions import Printer, checked_name, refuse
from tilewright._names import type_name_of

_ORDERING_ONLY = ("NoOpInstruction", "BarrierInstruction")
_SEQUENTIAL_TAGS = ("ForceSequentialTag", "InOrderSequentialSequentialTag")


def from_loopy(knl: Any, *, entrypoint: str | None = None) -> Kernel:
    """Takes over a Loopy kernel, with its types, shapes, layouts, assumptions and loop priorities.

    Args:
        knl: What `loopy.make_kernel` returns, or one `LoopKernel`, before any iname is tagged.
        entrypoint: Which kernel to take, if there are several.

    Raises:
        Error: It has a feature that cannot be carried over. The message names it.
    """
    if not {"TranslationUnit", "LoopKernel"} & {base.__name__ for base in type(knl).__mro__}:
        raise TypeError(f"`from_loopy` takes what loopy.make_kernel returns, not {type(knl).__name__}")
    import loopy

    unit = loopy.make_program(knl).with_entrypoints(knl.name) if isinstance(knl, loopy.LoopKernel) else knl
    names = sorted(unit.entrypoints or _kernels_in(unit))
    if entrypoint not in names and (entrypoint is not None or len(names) != 1):
        raise _native.Error(f"choose one of the kernels {', '.join(names)} with `entrypoint`")
    name = entrypoint or names[0]
    _check_features(unit[name])
    translation = _Translation(unit, name)
    text = translation.text()
    if translation.unused:
        unused = ", ".join(f"`{argument}`" for argument in translation.unused)
        warnings.warn(f"no statement uses {unused}, so a call does not take it", KernelWarning, stacklevel=2)
    return read_kernel(name, text)


def _kernels_in(unit: Any) -> list[str]:
    return [name for name, callee in unit.callables_table.items() if hasattr(callee, "subkernel")]


def _check_features(kernel: Any) -> None:
    import loopy

    if kernel.state >= loopy.KernelState.PREPROCESSED:
        refuse("the result of `preprocess_kernel`; pass the kernel from before it", f"`{kernel.name}`")
    if kernel.preambles:
        refuse("a preamble", f"`{kernel.name}`")
    for name, iname in sorted(kernel.inames.items()):
        for tag in iname.tags_of_type(loopy.kernel.data.InameImplementationTag):
            if type(tag).__name__ not in _SEQUENTIAL_TAGS:
                refuse(
                    f"the tag `{tag}`; pass the kernel from before it, and use steps", f"the iname `{name}`"
                )
    for name, temporary in kernel.temporary_variables.items():
        for feature in ("initializer", "base_storage"):
            if getattr(temporary, feature) is not None:
                refuse(f"its `{feature}`", f"the temporary `{name}`")
    for argument in kernel.args:
        place = f"the argument `{argument.name}`"
        if isinstance(argument, loopy.ImageArg):
            refuse("an image", place)
        if getattr(argument, "offset", 0) not in (0, None, loopy.auto):
            refuse("an offset; pass a slice of the array instead", place)
        for tag in getattr(argument, "dim_tags", None) or ():
            if not hasattr(tag, "layout_nesting_level"):
                refuse(f"the axis tag `{tag}`", place)


def _inferred_kernel(unit: Any, name: str) -> Any:
    """With the types that Loopy gives to outputs and temporaries, if it has those of all inputs."""
    import loopy

    kernel = unit[name]
    sizes = kernel.all_params()
    if all(
        argument.dtype is not None
        for argument in kernel.args
        if argument.is_input and argument.name not in sizes
    ):
        # Where Loopy's target lacks a function, say, our own rules infer the types.
        with contextlib.suppress(loopy.LoopyError), warnings.catch_warnings(action="ignore"):
            return loopy.infer_unknown_types(unit.with_entrypoints(name), expect_completion=True)[name]
    return kernel


class _Translation:
    def __init__(self, unit: Any, name: str) -> None:
        from tilewright._loopy_temporaries import with_whole_temporaries

        self._unit = unit
        self._kernel = kernel = with_whole_temporaries(unit[name])
        self._variables = {
            *kernel.arg_dict,
            *kernel.temporary_variables,
            *kernel.inames,
            *kernel.substitutions,
        }
        self._functions = {
            key: None if hasattr(callee, "subkernel") else callee.name
            for key, callee in unit.callables_table.items()
            if key != name
        }
        self._statements = [each for each in kernel.instructions if type(each).__name__ not in _ORDERING_ONLY]
        self._printers: list[Printer] = []
        self._types: dict[str, str] = {}
        self.unused: list[str] = []

    def text(self) -> str:
        from tilewright import _loopy_domains

        kernel = self._kernel
        self._check_statements()
        self._types = self._types_in(kernel) | self._types_in(_inferred_kernel(self._unit, kernel.name))
        body = [*self._statement_lines()]
        body = [*self._rule_lines(), *body]
        used = {name for domain in kernel.domains for name in _loopy_domains.parameters_of(domain)}
        sizes = set(used)
        forms = {name: self._form_of(kernel.arg_dict[name]) for name in self._printed() & {*kernel.arg_dict}}
        used |= self._printed()
        self.unused = [argument.name for argument in kernel.args if argument.name not in used]
        declarations = [
            f"arg {argument.name}: {form}"
            for argument in kernel.args
            if (form := forms.get(argument.name)) and argument.name not in sizes
        ]
        heads = _loopy_domains.domain_lines(kernel) + _loopy_domains.assumption_lines(kernel, used)
        return "\n".join([*heads, *declarations, *body, ""])

    def _printer(self, place: str, *, parameters: tuple[str, ...] = (), is_double: bool = False) -> Printer:
        self._printers.append(
            Printer(place, {*self._variables, *parameters}, self._functions, is_double=is_double)
        )
        return self._printers[-1]

    def _printed(self) -> set[str]:
        return {name for printer in self._printers for name in printer.names}

    def _check_statements(self) -> None:
        """Before Loopy infers types, so that what it would stumble over is refused by name."""
        for statement in self._statements:
            place = f"the statement `{statement.id}`"
            if not hasattr(statement, "expression"):
                refuse(f"a `{type(statement).__name__}`", place)
            self._printer(place)(statement.expression)
            if len(statement.assignees) != 1:
                refuse(f"{len(statement.assignees)} targets at once", place)
            if statement.conflicts_with_groups:
                refuse("the option `conflicts`; order the statements with `dep`", place)

    def _types_in(self, kernel: Any) -> dict[str, str]:
        types = {}
        for variable in [*kernel.args, *kernel.temporary_variables.values()]:
            dtype = getattr(variable.dtype, "numpy_dtype", None)
            if dtype is None:
                continue
            types[variable.name] = type_name_of(dtype)
            if not types[variable.name]:
                refuse(f"the type {dtype}", f"`{variable.name}`")
        return types

    def _form_of(self, argument: Any) -> str:
        """What follows the colon of its `arg` line."""
        form = self._types.get(argument.name, "")
        shape = getattr(argument, "shape", None)
        if not isinstance(shape, tuple) or not shape or any(length is None for length in shape):
            return form
        printer = self._printer(f"the shape of `{argument.name}`")
        return f"{form}[{', '.join(map(printer, shape))}] {self._layout_of(argument, printer)}".rstrip()

    def _layout_of(self, argument: Any, printer: Printer) -> str:
        import loopy

        tags = argument.dim_tags or ()
        levels = [tag.layout_nesting_level for tag in tags]
        if None in levels:
            strides = [tag.stride for tag in tags]
            # With strides that only a call settles, a copy gives the same result.
            return "" if loopy.auto in strides else f"strides[{', '.join(map(printer, strides))}]"
        order = sorted(range(len(levels)), key=lambda axis: -levels[axis])
        if order == sorted(order):
            return ""
        return "column_major" if order == sorted(order, reverse=True) else f"order{order}"

    def _rule_lines(self) -> Iterator[str]:
        # A rule that nothing uses would bring in arguments that no statement has.
        waiting = dict(self._kernel.substitutions)
        while name := next((name for name in waiting if name in self._printed()), None):
            rule = waiting.pop(name)
            place = f"the rule `{name}`"
            printer = self._printer(place, parameters=rule.arguments)
            parameters = ", ".join(checked_name(parameter, place) for parameter in rule.arguments)
            yield f"{name}{f'({parameters})' if parameters else ''} := {printer(rule.expression)}"
            printer.names -= set(rule.arguments)

    def _statement_lines(self) -> Iterator[str]:
        ids = self._ids()
        undeclared = set(self._kernel.temporary_variables)
        for statement in self._statements:
            (target,) = statement.assignee_var_names()
            type_name = self._types.get(target, "")
            printer = self._printer(f"the statement `{statement.id}`", is_double=type_name == "f64")
            declaration = f"<{type_name}> " if target in undeclared else ""
            undeclared.discard(target)
            assignment = f"{printer(statement.assignees[0])} = {printer(statement.expression)}"
            yield f"{declaration}{assignment} {{{', '.join(self._options_of(statement, ids, printer))}}}"

    def _ids(self) -> dict[str, str]:
        """A statement that Loopy numbered is named after its target, as in a .tw file."""
        ids: dict[str, str] = {}
        is_given = re.compile(r"(?!insn(_\d+)*$)[A-Za-z_][A-Za-z0-9_]*").fullmatch
        taken = {statement.id for statement in self._statements if is_given(statement.id)}
        for statement in self._statements:
            name = stem = statement.id if is_given(statement.id) else statement.assignee_var_names()[0]
            number = 1
            while name in taken and not is_given(statement.id):
                name = f"{stem}_{(number := number + 1)}"
            taken.add(name)
            ids[statement.id] = name
        return ids

    def _options_of(self, statement: Any, ids: dict[str, str], printer: Printer) -> Iterator[str]:
        place = f"the statement `{statement.id}`"
        yield f"id={ids[statement.id]}"
        yield "inames=" + ":".join(checked_name(iname, place) for iname in sorted(statement.within_inames))
        dependencies = ":".join(sorted(ids[name] for name in self._dependencies_of(statement)))
        if dependencies or statement.depends_on_is_final:
            yield f"dep={'*' * statement.depends_on_is_final}{dependencies}"
        if unordered := sorted({ids[name] for name, _ in statement.no_sync_with if name in ids}):
            yield "nosync=" + ":".join(unordered)
        # Loopy keeps them in no order. Those that read no array may guard those that do.
        if conditions := sorted(
            map(printer.operand, statement.predicates), key=lambda text: (text.count("["), text)
        ):
            yield "if=" + ":".join(conditions)

    def _dependencies_of(self, statement: Any) -> set[str]:
        """A barrier or a no-op only passes its own on."""
        found: set[str] = set()
        waiting = list(statement.depends_on)
        while waiting:
            other = self._kernel.id_to_insn[waiting.pop()]
            if other.id not in found and type(other).__name__ in _ORDERING_ONLY:
                waiting += other.depends_on
            found.add(other.id)
        return {name for name in found if type(self._kernel.id_to_insn[name]).__name__ not in _ORDERING_ONLY}
