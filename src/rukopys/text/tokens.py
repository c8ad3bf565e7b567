"""The language models' tokens: one byte per character. Token 0 marks the start of a line."""

import numpy as np

from rukopys.arrays import ByteArray

UNKNOWN_TOKEN = 255  # every character outside a language model's alphabet


def encode_tokens(text: str, alphabet: str) -> ByteArray:
    """Return each character's 1-based index in `alphabet`, or `UNKNOWN_TOKEN`."""
    code_points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    known_code_points = np.frombuffer(alphabet.encode("utf-32-le"), np.uint32)
    table = np.full(int(known_code_points.max()) + 2, UNKNOWN_TOKEN, np.uint8)
    table[known_code_points] = np.arange(1, len(known_code_points) + 1)
    return table[np.minimum(code_points, len(table) - 1)]
