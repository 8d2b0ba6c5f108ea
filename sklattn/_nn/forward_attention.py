"""Forward attention (Zhang et al. 2018): a decoder looks for its next token near its last one."""

from sklattn._nn.block import Block, Builder
from sklattn._nn.ops import Tensor

#: The decoder moves on by three, two or one steps, stays, goes back by one, or jumps anywhere.
_N_MOVES = 6
#: What a jump gives to each step of the source, and the least share of any move.
_JUMP, _FLOOR = 0.03, 1e-5


class ForwardAttention(Block):
    """Multiplies each query's weights by those of the query before, moved as the decoder says."""

    def add_layers(self, builder: Builder) -> None:
        self.moves = builder.dense("moves", 2 * builder.spec.body.hidden_size, _N_MOVES)

    def call(self, decoded: Tensor, weights: Tensor, before: Tensor) -> Tensor:
        """The weights `before` have a row for each source, or in a search for each beam."""
        ops = self.ops
        n_rows, width = ops.shape(before)
        jump = _JUMP * ops.ones_like(before)

        def advance(last: Tensor, by_move: Tensor) -> Tensor:
            padded = ops.pad(last, [(0, 0), (3, 1)])
            moved = ops.stack([*(padded[:, i : i - 4 or None] for i in range(5)), jump])
            found = ops.sum(moved * by_move, 0)
            return found / ops.maximum(ops.sum(found, -1, keepdims=True), _JUMP * _FLOOR)

        moves = ops.softmax(self.moves(decoded))[..., None] + _FLOOR
        queries = ops.reshape(moves * weights[:, :, None], (n_rows, -1, _N_MOVES, width))
        found = ops.accumulate(advance, ops.transpose(queries, (1, 2, 0, 3)), before)
        return ops.reshape(ops.transpose(found, (1, 0, 2)), ops.shape(weights))
