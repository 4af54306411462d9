"""A linear layer with int8 weights and a scale for each output channel."""

import numpy as np
from workflow import check_and_tune, load, normal, read_options

options = read_options(__doc__)
tokens, inputs, outputs = max(1, int(64 * options.size)), 2048, 2048
weights = normal(outputs, inputs, dtype=np.float32, scale=inputs**-0.5)
scale = np.abs(weights).max(axis=1) / 127
w = np.round(weights / scale[:, None]).astype(np.int8)
x, bias = normal(tokens, inputs), normal(outputs, dtype=np.float32)

expected = x.astype(np.float32) @ w.T.astype(np.float32) * scale + bias

# Only the result is rounded to bf16.
check_and_tune(
    load("int8_linear.tw"), {"x": x, "w": w, "scale": scale, "bias": bias}, expected, 2**-9, options
)
