"""Convolutions, sparse products and histograms on a GPU, for memory.py, against PyTorch."""

import functools

import torch
from common import KERNELS, ROOT
from harness import Case, Problem, Tensor, relative_error
from torch.nn import functional

EXAMPLES = ROOT / "examples"
BATCH = 64
RESNET_LAYERS = ((64, 56), (128, 28), (256, 14), (512, 7))  # channels, and the side of the image
CHECKED_IMAGES = [0, BATCH // 2, BATCH - 1]
F32_TOLERANCE = 2e-6
BF16_TOLERANCE = 2.5e-3  # rounding the result gives 1.7e-3


def set_up_convolution(channels: int, side: int, is_padded: bool, is_bf16: bool, device: str) -> Problem:
    """The peer is the algorithm that cuDNN finds fastest, in true f32 or in bf16 with channels last."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    layout = torch.channels_last if is_bf16 else torch.contiguous_format
    border = 0 if is_padded else 2
    image, weights, out = (
        torch.randn(shape, device=device).to(
            torch.bfloat16 if is_bf16 else torch.float32, memory_format=layout
        )
        for shape in (
            (BATCH, channels, side + border, side + border),
            (channels, channels, 3, 3),
            (BATCH, channels, side, side),
        )
    )
    convolve = functools.partial(functional.conv2d, padding=int(is_padded))
    reference = convolve(image[CHECKED_IMAGES].double(), weights.double())
    return Problem(
        arrays={"image": image, "filter": weights, "out": out},
        output="out",
        peers={"cuDNN": functools.partial(convolve, image, weights)},
        error_of=lambda result: relative_error(result[CHECKED_IMAGES], reference),
        tolerance=BF16_TOLERANCE if is_bf16 else F32_TOLERANCE,
        operations=18 * BATCH * (channels * side) ** 2,
    )


def convolutions() -> list[Case]:
    kernels = (
        (EXAMPLES / "convolution.tw", True, False),
        (KERNELS / "convolution_valid.tw", False, False),
        (KERNELS / "convolution_bf16.tw", False, True),
    )
    return [
        Case(
            f"{path.stem} {channels}x{side}x{side}",
            path,
            {"B": BATCH, "F": channels, "C": channels, "H": side, "W": side},
            functools.partial(set_up_convolution, channels, side, is_padded, is_bf16),
        )
        for path, is_padded, is_bf16 in kernels
        for channels, side in RESNET_LAYERS
    ]


def set_up_sparse(rows: int, entries: int, unevenness: int, device: str) -> Problem:
    """Random columns. A row's share of the entries goes with a uniform number to the power `unevenness`."""
    ends = (torch.rand(rows, device=device, dtype=torch.float64) ** unevenness).cumsum(0)
    start = functional.pad(ends * (entries / ends[-1]), (1, 0)).round().int()
    row_of = torch.repeat_interleave(torch.arange(rows, device=device), start.diff().long())
    column = ((row_of * rows + torch.randint(rows, (entries,), device=device)).sort().values % rows).int()
    value, x, y = (torch.randn(length, device=device) for length in (entries, rows, rows))
    reference = torch.zeros_like(y).double().index_add_(0, row_of, value.double() * x.double()[column])
    matrix = torch.sparse_csr_tensor(start, column, value, (rows, rows), check_invariants=False)
    arrays = {"start": start, "column": column, "value": value, "x": x, "y": y}
    return Problem(
        arrays=arrays,
        output="y",
        peers={"cuSPARSE": functools.partial(torch.mv, matrix, x)},
        error_of=lambda result: relative_error(result, reference),
        tolerance=F32_TOLERANCE,
        operations=sum(array.nbytes for array in arrays.values()),
    )


def set_up_histogram(samples: int, bins: int, device: str) -> Problem:
    """`bincount` waits for the device, and cannot be replayed; `histc` is its kernel, unweighted."""
    which = torch.randint(bins, (samples,), device=device, dtype=torch.int32)
    weight = torch.randint(4, (samples,), device=device).float()  # whole, so any order gives the same sums
    total, theirs = (torch.empty(bins, device=device) for _ in range(2))
    reference = torch.bincount(which, weight.double(), bins)

    def add_by_index() -> Tensor:
        return theirs.zero_().index_add_(0, which, weight)

    return Problem(
        arrays={"bin": which, "weight": weight, "total": total},
        output="total",
        peers={"index_add": add_by_index},
        error_of=lambda result: relative_error(result, reference),
        tolerance=0,
        operations=which.nbytes + weight.nbytes,
        yardsticks={"histc": functools.partial(torch.histc, which.float(), bins, 0, bins)},
    )


def scattered() -> list[Case]:
    sparse = [
        Case(
            f"csr {rows} rows of {length}{', uneven' if unevenness > 1 else ''}",
            EXAMPLES / "csr.tw",
            {"m": rows, "n": rows, "entries": rows * length},
            functools.partial(set_up_sparse, rows, rows * length, unevenness),
        )
        for rows, length, unevenness in (
            (1 << 22, 7, 1),
            (1 << 20, 32, 1),
            (1 << 16, 500, 1),
            (1 << 20, 32, 30),
        )
    ]
    samples = 1 << 26
    histograms = [
        Case(
            f"histogram {bins} bins",
            EXAMPLES / "histogram.tw",
            {"n": samples, "bins": bins},
            functools.partial(set_up_histogram, samples, bins),
        )
        for bins in (16, 256, 4096, 1 << 20)
    ]
    return [*sparse, *histograms]
