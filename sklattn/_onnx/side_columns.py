"""The features of `_data/side_columns.py`."""

import numpy as np
from spox.opset.ai.onnx import v18 as op

from sklattn._data.side_columns import FAR, KNOTS, Categories, SideColumns, n_categories
from sklattn._onnx import ops
from sklattn._onnx.characters import CELL_END, Cells, encode, folded, matching
from sklattn._onnx.tensor import Tensor, as_tensor

#: BLAKE2b reads this many bytes at once. A longer name is taken as unseen.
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


def side_features(side: SideColumns, columns: list[Tensor], n_rows: Tensor) -> Tensor:
    """Return the features. A column of numbers is a vector, and one of categories holds UTF-8."""
    numbers = [own for own, known in zip(columns, side.categories, strict=True) if known is None]
    by_column = [_of_numbers(*pair) for pair in zip(numbers, side.quantiles.T, strict=True)]
    blocks = [block for kind in zip(*by_column, strict=True) for block in kind]
    pairs = zip(columns, side.categories, strict=True)
    blocks += [_one_hot(own, known, n_rows) for own, known in pairs if known]
    return ops.concatenate([block.astype(np.float32) for block in blocks], axis=1)


def _of_numbers(values: Tensor, quantiles: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
    is_missing, ranks = ops.isnan(values), np.linspace(0, 1, len(quantiles))
    values = ops.where(is_missing, np.median(quantiles), values)
    spread = quantiles.std() if np.ptp(quantiles) else 1.0
    standard = ops.maximum(ops.minimum((values - quantiles.mean()) / spread, FAR), -FAR)
    # As scikit-learn's: among equal quantiles the middle rank, and at the ends exactly 0 and 1.
    known = np.maximum.accumulate(np.percentile(quantiles, 100 * ranks))
    inside = ops.maximum(ops.minimum(values, known[-1]), known[0])
    rank = (ops.interp(inside, known, ranks) - ops.interp(-inside, -known[::-1], -ranks[::-1])) / 2
    rank = ops.where(values == known[0], 0, ops.where(values >= known[-1], 1, rank))
    rank = ops.where(values < known[0], 0, rank).astype(np.float32)
    curve = ops.relu(1 - ops.abs(rank[:, None] * (KNOTS - 1) - np.arange(KNOTS)))
    return is_missing[:, None], standard[:, None], curve


def _one_hot(column: Tensor, known: Categories, n_rows: Tensor) -> Tensor:
    keys = [int.from_bytes(bytes.fromhex(name), "little", signed=True) for name in known]
    numbers = ops.look_up(_blake2b(*_names(column, n_rows)), keys, list(known.values()), -1)
    return numbers[:, None] == np.arange(n_categories(known))


def _names(column: Tensor, n_rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return each row's bytes without letter case and outer spaces, and their number."""
    points = folded(Cells.decode([column]).points, str.casefold)
    is_end = points == CELL_END
    spaces = [
        0,
        CELL_END,
        *(p for p in np.flatnonzero(matching(r"[\s\p{Cc}]")) if chr(p).isspace()),
    ]
    is_letter = ops.look_up(points, spaces, np.zeros(len(spaces)), 1) > 0
    rows, so_far = ops.cumsum(is_end, exclusive=True), ops.cumsum(is_letter)
    by_end = so_far[is_end]
    is_inside = (so_far > ops.shifted(by_end, -1)[rows]) & (so_far < by_end[rows])
    encoded, sizes = encode(points)
    sizes = sizes * (is_letter | is_inside).astype(np.int64)
    ends = ops.cumsum(sizes)
    before = ops.shifted(ends[is_end], -1)
    places = (ends - before[rows])[:, None] - np.arange(1, 5)
    is_used = (sizes[:, None] > np.arange(4)) & (places < _BLOCK)
    places = ops.where(is_used, places + rows[:, None] * _BLOCK, -1)  # the last is spare
    places, encoded = ops.reshape(places, [-1]), ops.reshape(encoded, [-1])
    blocks = ops.scatter(ops.full(n_rows * _BLOCK + 1, 0), places, encoded)[:-1]
    return ops.reshape(blocks, [-1, 16, 8]), ends[is_end] - before


def _blake2b(message: Tensor, n_bytes: Tensor) -> Tensor:
    """Return the 8-byte digest of each row's one block, of shape (16, 8)."""
    octets = ops.split(message * (1 << 8 * np.arange(8)), 8, axis=2)
    words = octets[0]
    for octet in octets[1:]:
        words = words | octet
    words = ops.transpose(words[:, :, 0], (1, 0))
    start = np.append(_STATE, _STATE)
    start[0] ^= 0x01010008  # no key, and a digest of 8 bytes
    start[14] = ~start[14]  # the last block
    state = (n_bytes * (np.arange(16) == 12)[:, None]) ^ start[:, None]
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

    state = ops.loop(24, step, state)
    return state[0] ^ state[8] ^ start[0]


def _rotated(values: Tensor, bits: int) -> Tensor:
    unsigned = values.astype(np.uint64).var
    right, left = (
        Tensor(op.bit_shift(unsigned, op.const(np.uint64(n)), direction=way)).astype(np.int64)
        for n, way in ((bits, "RIGHT"), (64 - bits, "LEFT"))
    )
    return right | left
