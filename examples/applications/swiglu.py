"""A SwiGLU feed-forward layer in bf16."""

import numpy as np
from workflow import check_and_tune, load, normal, read_options

options = read_options(__doc__)
tokens, width, hidden = int(512 * options.size), 1024, 2816
arrays = {
    "x": normal(tokens, width),
    "w_gate": normal(hidden, width, scale=width**-0.5),
    "w_up": normal(hidden, width, scale=width**-0.5),
    "w_down": normal(width, hidden, scale=hidden**-0.5),
}

x, w_gate, w_up, w_down = (array.astype(np.float32) for array in arrays.values())
gate = x @ w_gate.T
expected = (gate / (1 + np.exp(-gate)) * (x @ w_up.T)) @ w_down.T

# The hidden values and the result are each rounded to bf16, by up to 2**-9.
check_and_tune(load("swiglu.tw"), arrays, expected, 2**-8, options)
