"""BLAKE2b with a digest of 8 bytes, by which a model knows its categories."""

import numpy as np
from spox.opset.ai.onnx import v18 as op

from sklattn._onnx import ops
from sklattn._onnx.characters import encode
from sklattn._onnx.tensor import Tensor, as_tensor

#: It reads this many bytes at once.
_BLOCK = 128
#: The constants of RFC 7693: the first state, and the order of the message in each round.
_STATE = np.frombuffer(
    bytes.fromhex(
        "6a09e667f3bcc908 bb67ae8584caa73b 3c6ef372fe94f82b a54ff53a5f1d36f1"
        "510e527fade682d1 9b05688c2b3e6c1f 1f83d9abfb41bd6b 5be0cd19137e2179"
    ),
    ">i8",
).astype(np.int64)
_ORDERS = (
    "0123456789abcdef ea489fd61c02b753 b8c052fdae367194 7931dcbe265a40f8 905724afe1bc683d "
    "2c6a0b834d75fe19 c51fed4a0763928b db7ec13950f4862a 6fe9b308c2d714a5 a2847615fb9e3cd0"
)


def blake2b(points: Tensor, is_read: Tensor, rows: Tensor, n_rows: Tensor) -> Tensor:
    """Return each row's digest of the UTF-8 of those `points` that are read. `rows` ascend."""
    encoded, sizes = encode(points)
    sizes = sizes * is_read.astype(np.int64)
    n_bytes = ops.scatter(ops.full(n_rows, 0), rows, sizes, "add")
    n_blocks = ops.maximum((n_bytes + _BLOCK - 1) / _BLOCK, 1)
    first_blocks = ops.cumsum(n_blocks, exclusive=True)
    shifts = first_blocks * _BLOCK - ops.cumsum(n_bytes, exclusive=True)
    places = (ops.cumsum(sizes) + shifts[rows])[:, None] - np.arange(1, 5)
    is_used = sizes[:, None] > np.arange(4)
    places, encoded = ops.reshape(places, [-1]), ops.reshape(encoded, [-1])
    is_used, zeros = ops.reshape(is_used, [-1]), ops.full(ops.sum(n_blocks, 0) * _BLOCK, 0)
    blocks = _as_words(ops.scatter(zeros, places[is_used], encoded[is_used]))

    def read_block(number: Tensor, digest: Tensor) -> Tensor:
        words = ops.transpose(blocks[first_blocks + ops.minimum(n_blocks - 1, number)], (1, 0))
        n_read, is_last = ops.minimum(n_bytes, (number + 1) * _BLOCK), n_blocks == number + 1
        counters = n_read * (np.arange(8) == 4)[:, None]
        counters -= is_last.astype(np.int64) * (np.arange(8) == 6)[:, None]  # every bit is set
        mixed = _mixed(ops.concatenate([digest, counters ^ _STATE[:, None]]), words)
        return ops.where(n_blocks > number, digest ^ mixed[:8] ^ mixed[8:], digest)

    start = _STATE ^ (np.arange(8) == 0) * 0x01010008  # no key, and a digest of 8 bytes
    digests = ops.reshape(n_bytes * 0 + start[:, None], [8, -1])
    return ops.loop(ops.max(n_blocks, 0), read_block, digests)[0]


def _as_words(message: Tensor) -> Tensor:
    """Return the 16 little-endian words of each block of bytes."""
    octets = ops.split(ops.reshape(message, [-1, 16, 8]) * (1 << 8 * np.arange(8)), 8, axis=2)
    words = octets[0]
    for octet in octets[1:]:
        words = words | octet
    return words[:, :, 0]


def _mixed(state: Tensor, words: Tensor) -> Tensor:
    """Return `state` after the twelve rounds. Both have 16 lines, and a column for each row."""
    orders = np.array([int(digit, 16) for digit in _ORDERS.replace(" ", "")]).reshape(10, 2, 4, 2)
    schedule = as_tensor(orders[np.arange(12) % 10].reshape(24, 4, 2).swapaxes(1, 2))
    # After a step on the columns the rows are turned for one on the diagonals, and then back.
    turn = np.array([4 * row + (row + column) % 4 for row in range(4) for column in range(4)])
    turns = as_tensor([turn, np.argsort(turn)] * 12)

    def step(number: Tensor, state: Tensor) -> Tensor:
        a, b, c, d = ops.split(state, 4, axis=0)
        for half, (first, second) in enumerate([(32, 24), (16, 63)]):
            a = a + b + words[schedule[number][half]]
            d = _rotated(d ^ a, first)
            c = c + d
            b = _rotated(b ^ c, second)
        return ops.concatenate([a, b, c, d])[turns[number]]

    return ops.loop(24, step, state)


def _rotated(values: Tensor, bits: int) -> Tensor:
    unsigned = values.astype(np.uint64).var
    right, left = (
        Tensor(op.bit_shift(unsigned, op.const(np.uint64(n)), direction=way)).astype(np.int64)
        for n, way in ((bits, "RIGHT"), (64 - bits, "LEFT"))
    )
    return right | left
