"""Keeps the declared shapes of Loopy's temporaries.

The kernel language sizes a temporary by its affine writes. Where others might reach further, as in
t[bin[i]] = 1, a first statement clears the whole declared shape.
"""

from typing import Any

import islpy
import loopy


def with_whole_temporaries(kernel: Any) -> Any:
    for name, temporary in sorted(kernel.temporary_variables.items()):
        if isinstance(temporary.shape, tuple) and not _has_only_affine_writes(kernel, name):
            kernel = _with_clearing(kernel, temporary)
    return kernel


def _has_only_affine_writes(kernel: Any, name: str) -> bool:
    inames = sorted(kernel.all_inames())
    sizes = sorted(kernel.all_params() & kernel.arg_dict.keys())
    space = islpy.Space.create_from_names(islpy.DEFAULT_CONTEXT, set=inames, params=sizes)
    try:
        for statement in kernel.instructions:
            if name in statement.assignee_var_names():
                for subscript in getattr(statement.assignees[0], "index_tuple", ()):
                    loopy.symbolic.guarded_pwaff_from_expr(space, subscript, frozenset())
    except loopy.diagnostic.ExpressionToAffineConversionError:
        return False
    return True


def _with_clearing(kernel: Any, temporary: Any) -> Any:
    fresh_name = kernel.get_var_name_generator()
    inames = [fresh_name(f"{temporary.name}_{axis}") for axis in range(len(temporary.shape))]
    firsts = temporary.base_indices if isinstance(temporary.base_indices, tuple) else (0,) * len(inames)
    bounds = " and ".join(
        f"{first} <= {iname} < {first + length}"
        for iname, first, length in zip(inames, firsts, temporary.shape, strict=True)
    )
    sizes = sorted(loopy.symbolic.get_dependencies((*firsts, *temporary.shape)))
    domain = islpy.BasicSet(f"[{', '.join(sizes)}] -> {{[{', '.join(inames)}]: {bounds}}}")
    clearing = loopy.Assignment(
        f"{temporary.name}[{', '.join(inames)}]",
        0,
        id=kernel.get_instruction_id_generator()(f"clear_{temporary.name}"),
        within_inames=frozenset(inames),
    )
    later = [each.copy(depends_on=each.depends_on | {clearing.id}) for each in kernel.instructions]
    return kernel.copy(domains=[*kernel.domains, domain], instructions=[clearing, *later])
