"""Attention over packed documents, with a block-diagonal mask."""

import numpy as np
from workflow import check_and_tune, load, normal, read_options

DOCUMENT = 256  # as in the kernel

options = read_options(__doc__)
heads, documents, features = 8, max(2, int(16 * options.size)), 64
arrays = {name: normal(1, heads, documents * DOCUMENT, features) for name in "qkv"}

q, k, v = (array.astype(np.float32).reshape(-1, DOCUMENT, features) for array in arrays.values())
weights = np.exp(q @ k.transpose(0, 2, 1) / features**0.5)
expected = (weights / weights.sum(-1, keepdims=True) @ v).reshape(arrays["q"].shape)

# The weights and the result are each rounded to bf16, by up to 2**-9.
check_and_tune(load("block_attention.tw"), arrays, expected, 2**-8, options)
