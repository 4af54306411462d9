"""Damaged inputs of `tilewright attention`: each is refused by name, at once, and leaves no output."""

import os
import random
import struct

SIZES = [0, 1, 2, 3, 4, 8, -1, 65536, 2**31 - 1, -(2**31)]


def test_a_header_that_disagrees_with_its_file_is_refused(tw):
    dice = random.Random(int(os.environ.get("TILEWRIGHT_FUZZ_SEED", 1)))
    for _ in range(150 * int(os.environ.get("TILEWRIGHT_FUZZ_ROUNDS", 1))):
        batches, length, features = sizes = dice.choices(SIZES, k=3)
        right = 12 + 12 * batches * length * features
        # Among these are the sizes that 32-bit and 64-bit arithmetic would take for right.
        size = dice.choice([dice.randrange(12), right - 1, right + 4, right % 2**32, right % 2**64]) % 10_000
        if size == right and min(sizes) >= 0:
            size += 1
        (tw.directory / "in").write_bytes((struct.pack("<3i", *sizes) + dice.randbytes(size))[:size])
        message = tw.error("attention in out --target cpu")
        assert "the header of in says" in message or "in should start with a header" in message
        assert not (tw.directory / "out").exists()
