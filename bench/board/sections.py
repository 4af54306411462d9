"""What the scoreboard measures, and how its page is laid out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Plot:
    name: str
    axis: str
    tables: Sequence[str]  # by their titles


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    commands: Mapping[str, Sequence[str]]  # for each kind of target, scripts with their arguments
    legend: str
    plot: Plot | None = None
    is_default: bool = True


@dataclass(frozen=True)
class Headline:
    kernels: str
    table: str
    peer: str = ""  # if not that of the table's scores


def everywhere(*commands: str) -> dict[str, Sequence[str]]:
    return {"cpu": commands, "cuda": commands}


SECTIONS = (
    Section(
        "products",
        "Matrix products",
        {"cpu": ["gemm.py --no-compiler"], "cuda": ["gemm.py --no-compiler", "fused.py"]},
        "The peer is the library's plain product of the same size and transposes, and only its operations "
        "count as work.",
        Plot("products", "speed over the library's", ["Square products", "Other products", "bf16 products"]),
    ),
    Section(
        "attention",
        "Attention",
        {"cpu": ["attention.py"], "cuda": ["attention.py", "tutorial.py"]},
        "The peers are FlexAttention (flex), and the back ends of PyTorch's `scaled_dot_product_attention`: "
        "cuDNN, FlashAttention (flash) and the memory-efficient one (efficient). "
        "Only the scores that the mask keeps count as work.",
        Plot(
            "attention",
            "speed over the peer's",
            [
                "bf16 attention",
                "Other sizes of heads",
                "Decoding, with one query",
                "Other masks and scores",
                "f32 attention on a CPU",
            ],
        ),
    ),
    Section(
        "memory",
        "Kernels that wait for memory, and other everyday ones",
        everywhere("memory.py"),
        "GB/s count the bytes that a kernel has to move. A copy moves as many.",
        Plot("memory", "speed over the peer's", ["Streaming", "Long rows", "Reductions"]),
    ),
    Section(
        "tuning",
        "Tuning",
        {"cpu": ["tuning.py --threads=1 --only held-out longer"], "cuda": ["tuning.py"]},
        "Each row is from one search. Its winner is timed afresh, in turns with the recipe and the library.",
        Plot(
            "tuning",
            "tuned speed over the recipe's",
            ["Shapes that the recipes were not developed on", "A longer search"],
        ),
    ),
    Section(
        "model",
        "Tuning with a language model",
        {"cpu": ["model.py --budget=4m --threads=1"]},
        "One run of a very small model shows that the path works. It says little about what a capable model "
        "reaches, or whether this one beats chance.",
        is_default=False,  # it needs llama.cpp and a download
    ),
    Section(
        "launches",
        "Calls from Python",
        {"cpu": ["calls.py", "numba_style.py --simulator"], "cuda": ["calls.py", "numba_style.py"]},
        "A call adds two arrays of 256 elements, and the time is the host's. One with JAX's arrays waits for "
        "the device.",
        Plot("launches", "calls a second, over those of the library's own `add`", ["Microseconds a call"]),
    ),
    Section(
        "sharing",
        "Sharing a GPU",
        {"cuda": ["sharing.py --other-kernels"]},
        "By `queues bench`, with no MPS. [GPU sharing](gpu-sharing.md) explains the columns. "
        "An error is that of the simulator's rate.",
        Plot("sharing", "requests a second, over one client's", ["The small kernel", "The large kernel"]),
    ),
    Section(
        "responses",
        "The compiler and the workbench",
        {"cpu": ["gemm.py --only compiler", "statements.py --counts 50 500", "workbench.py --browser"]},
        "Whole runs of the program, and the workbench's answers along a recipe.",
    ),
)

HEADLINES = (
    Headline("square f32 product", "Square products"),
    Headline("bf16 product, n of 1024 or more", "bf16 products"),
    Headline("bf16 attention, from its textbook definition", "bf16 attention"),
    Headline("f32 attention", "f32 attention on a CPU", "PyTorch"),
    Headline(
        "elementwise chains, transposes, stencils; softmax and layer norm of up to 50,257 columns",
        "Streaming",
    ),
)
