"""The kernel language's names of types, and the array libraries'."""

from typing import Any

DTYPE_NAMES = {
    "bool": "bool",
    "bf16": "bfloat16",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
_TYPE_NAMES = {spelling: name for name, dtype in DTYPE_NAMES.items() for spelling in (name, dtype)}


def type_name_of(dtype: Any) -> str:
    """The kernel type that a name, a library's dtype or a scalar class stands for, or "" if there is none."""
    return _TYPE_NAMES.get(str(getattr(dtype, "__name__", dtype)).rpartition(".")[2], "")


def bytes_of(type_name: str) -> int:
    return 1 if type_name == "bool" else int(type_name.lstrip("bfiu")) // 8
