"""Turns what the translation emitted into a finished kernel, without the parts that nothing uses."""

from __future__ import annotations

from collections.abc import Iterator

from tilewright.cuda import _ir as ir
from tilewright.cuda import _scalars as s
from tilewright.cuda._builder import Builder

_SHARED_ALIGNMENT = 128  # kBufferAlignment


def finish(builder: Builder) -> ir.Kernel:
    kernel = builder.kernel
    live = _live_names(builder.block)
    body = _Tidier(live).tidy([ir.Scope(builder.exit_label, False, builder.block)])
    kernel.buffers = [buffer for buffer in kernel.buffers if buffer.name in live]
    written = {
        instruction.cell.detail
        for instruction in _walk(body)
        if isinstance(instruction, ir.Store | ir.Atomic)
    }
    for buffer in kernel.buffers:
        buffer.written = buffer.name in written
    _place_shared_buffers(kernel)
    kernel.body += [ir.Declare(buffer.name) for buffer in kernel.buffers if buffer.source is None]
    kernel.body += [
        ir.Variable(name, s.constant(0, type)) for name, type in builder.variables.items() if name in live
    ]
    kernel.body += body
    return kernel


def _place_shared_buffers(kernel: ir.Kernel) -> None:
    """The dynamic ones all start where the others end."""
    shared = [buffer for buffer in kernel.buffers if buffer.space == "shared"]
    for buffer in sorted(shared, key=lambda buffer: not all(map(s.is_constant, buffer.shape))):
        buffer.offset = kernel.shared_bytes
        size = s.DTYPES[buffer.type].itemsize
        for length in buffer.shape:
            size *= length.detail if s.is_constant(length) else 0
        kernel.shared_bytes += -(-size // _SHARED_ALIGNMENT) * _SHARED_ALIGNMENT


def _walk(block: ir.Block) -> Iterator[ir.Instruction]:
    for instruction in block:
        yield instruction
        if isinstance(instruction, ir.If):
            yield from _walk(instruction.then + instruction.otherwise)
        elif isinstance(instruction, ir.Scope):
            yield from _walk(instruction.body)


def _names_in(instruction: ir.Instruction) -> list[str]:
    fields = (getattr(instruction, field) for field in instruction.__slots__)
    pending = [field for field in fields if isinstance(field, ir.Expr)]
    pending += instruction.values if isinstance(instruction, ir.Message) else []
    names = []
    while pending:
        expr = pending.pop()
        pending += expr.operands
        if expr.op in ("variable", "load"):
            names.append(expr.detail)
    return names


def _live_names(block: ir.Block) -> set[str]:
    """Of variables and buffers. A load stays even if its value is not used, for the simulator to check."""
    needs: dict[str, list[str]] = {}
    pending: list[str] = []
    for instruction in _walk(block):
        if isinstance(instruction, ir.Let | ir.Assign):
            needs.setdefault(instruction.name, []).extend(_names_in(instruction))
            pending += [instruction.name] if instruction.value.op == "load" else []
        else:
            pending += _names_in(instruction)
    live = set(pending)
    while pending:
        found = set(needs.get(pending.pop(), ())) - live
        live |= found
        pending += found
    return live


def _drop_last_jump(block: ir.Block, label: str) -> None:
    if block and block[-1] == ir.Jump(label):
        block.pop()


class _Tidier:
    def __init__(self, live: set[str]) -> None:
        self.live = live
        self.targets: set[str] = set()
        self.written_origin: ir.Origin | None = None

    def tidy(self, block: ir.Block, origin: ir.Origin | None = None) -> ir.Block:
        """Splices Scopes that no Jump leaves, and keeps an Origin only where the line changes."""
        tidied: ir.Block = []
        for instruction in block:
            if isinstance(instruction, ir.Origin):
                origin = instruction
            elif isinstance(instruction, ir.Scope) and not instruction.repeats:
                _drop_last_jump(instruction.body, instruction.label)
                instruction.body = self.tidy(instruction.body, origin)
                tidied += [instruction] if instruction.label in self.targets else instruction.body
            elif not isinstance(instruction, ir.Let | ir.Assign) or instruction.name in self.live:
                if origin is not None and origin != self.written_origin:
                    tidied.append(origin)
                    self.written_origin = origin
                tidied.append(self.tidy_inside(instruction, origin))
        return tidied

    def tidy_inside(self, instruction: ir.Instruction, origin: ir.Origin | None) -> ir.Instruction:
        if isinstance(instruction, ir.Jump):
            self.targets.add(instruction.label)
        elif isinstance(instruction, ir.Scope):
            instruction.body = self.tidy(instruction.body, origin)
        elif isinstance(instruction, ir.If):
            instruction.then = self.tidy(instruction.then, origin)
            instruction.otherwise = self.tidy(instruction.otherwise, origin)
        return instruction
