"""Those `Ops` that a classifier, a regressor and an autoencoder predict with, and a few more."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from spox.opset.ai.onnx import v18 as op
from spox.opset.ai.onnx.ml import v3 as ml

from sklattn._onnx.tensor import Tensor, as_tensor


def _elementwise(function: Any) -> Callable[[Tensor], Tensor]:
    return lambda values: Tensor(function(values.var))


def _reduction(function: Any) -> Callable[..., Tensor]:
    def reduce(values: Tensor, axis: int, keepdims: bool = False) -> Tensor:
        return Tensor(function(values.var, op.const([axis]), keepdims=int(keepdims)))

    return reduce


exp, log, relu, sigmoid, sqrt = map(_elementwise, (op.exp, op.log, op.relu, op.sigmoid, op.sqrt))
isnan, abs, sin = map(_elementwise, (op.isnan, op.abs, op.sin))
max, mean, sum = map(_reduction, (op.reduce_max, op.reduce_mean, op.reduce_sum))
cast, matmul = Tensor.astype, Tensor.__matmul__


def dtype(values: Tensor) -> str:
    return values.dtype.name


def shape(values: Tensor) -> list[Tensor]:
    sizes = Tensor(op.shape(values.var))
    return [sizes[axis] for axis in range(len(values.shape))]


def size(values: Tensor) -> Tensor:
    return Tensor(op.size(values.var))


def rsqrt(values: Tensor) -> Tensor:
    return Tensor(op.reciprocal(op.sqrt(values.var)))


def maximum(left: Tensor, right: Any) -> Tensor:
    return Tensor(op.max([left.var, as_tensor(right, left.dtype).var]))


def minimum(left: Tensor, right: Any) -> Tensor:
    return Tensor(op.min([left.var, as_tensor(right, left.dtype).var]))


def clip(values: Tensor, low: float, high: float) -> Tensor:
    return Tensor(op.clip(values.var, *(as_tensor(end, values.dtype).var for end in (low, high))))


def where(condition: Tensor, chosen: Any, other: Any) -> Tensor:
    kind = (chosen if isinstance(chosen, Tensor) else as_tensor(other)).dtype
    return Tensor(op.where(condition.var, as_tensor(chosen, kind).var, as_tensor(other, kind).var))


def concatenate(parts: Sequence[Any], axis: int = 0) -> Tensor:
    kind = next(part.dtype for part in parts if isinstance(part, Tensor))
    return Tensor(op.concat([as_tensor(part, kind).var for part in parts], axis=axis))


def split(values: Tensor, n_parts: int, axis: int) -> list[Tensor]:
    return list(map(Tensor, op.split(values.var, axis=axis, num_outputs=n_parts)))


def reshape(values: Tensor, sizes: Sequence[int | Tensor]) -> Tensor:
    """A size of 0 keeps that of the same axis, which is also all that a tensor may stand for."""
    known = [0 if isinstance(own, Tensor) else own for own in sizes]
    return Tensor(op.reshape(values.var, op.const(known)))


def unstack(values: Tensor, count: int) -> list[Tensor]:
    return [values[index] for index in range(count)]


def layer_norm(values: Tensor, kernel: Tensor, bias: Tensor, epsilon: float) -> Tensor:
    return Tensor(op.layer_normalization(values.var, kernel.var, bias.var, epsilon=epsilon)[0])


def transpose(values: Tensor, axes: Sequence[int]) -> Tensor:
    return Tensor(op.transpose(values.var, perm=axes))


def softmax(logits: Tensor, axis: int = -1) -> Tensor:
    return Tensor(op.softmax(logits.var, axis=axis))


def argmax(values: Tensor) -> Tensor:
    return Tensor(op.arg_max(values.var, axis=-1, keepdims=0))


def arange(stop: Tensor) -> Tensor:
    return Tensor(op.range(op.const(0), stop.var, op.const(1)))


def full(length: Tensor, value: Any, kind: Any = np.int64) -> Tensor:
    """Return `value`, which may be a row of equal numbers, that many times."""
    value = np.asarray(value, kind)
    sizes = concatenate([length[None], value.shape]) if value.ndim else length[None]
    return Tensor(op.constant_of_shape(sizes.var, value=value.ravel()[:1]))


def cumsum(values: Tensor, exclusive: bool = False) -> Tensor:
    """Add up along the first axis. Truths count as 1, and `exclusive` leaves each own value out."""
    values = values.astype(np.int64) if values.dtype == np.bool_ else values
    return Tensor(op.cumsum(values.var, op.const(0), exclusive=int(exclusive)))


def flatnonzero(truths: Tensor) -> Tensor:
    return Tensor(op.non_zero(truths.var))[0]


def unique_counts(values: Tensor) -> tuple[Tensor, Tensor]:
    found, _, _, counts = op.unique(values.var, sorted=0)
    return reshape(Tensor(found), [-1]), reshape(Tensor(counts), [-1])


def scatter(into: Tensor, places: Tensor, values: Tensor, reduction: str = "none") -> Tensor:
    """Put `values` at those `places` of a vector, or "add" them, or take the "max".

    ScatterND would take matrices, but ONNX Runtime's threads race for a place that is repeated.
    """
    return Tensor(op.scatter_elements(into.var, places.var, values.var, reduction=reduction))


def put_rows(into: Tensor, rows: Tensor, values: Tensor) -> Tensor:
    """Return the matrix `into` with `values` as those `rows`, of which none is repeated."""
    places = op.expand(rows[:, None].var, op.shape(values.var))
    return Tensor(op.scatter_elements(into.var, places, values.var))


def bincount(numbers: Tensor, length: Tensor) -> Tensor:
    return scatter(full(length, 0), numbers, full(size(numbers), 1), "add")


def pick_each(values: Tensor, columns: Tensor) -> Tensor:
    """Return those `columns` of each row."""
    return Tensor(op.gather_elements(values.var, columns.var, axis=1))


def shifted(values: Tensor, steps: int) -> Tensor:
    """Return for each value the one that many `steps` after it, or 0 past the ends."""
    zeros = np.zeros(np.abs(steps))
    return (
        concatenate([values, zeros])[steps:] if steps > 0 else concatenate([zeros, values])[:steps]
    )


def ranges(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the numbers of all ranges one after another, and the range that each is from."""
    ends = cumsum(lengths)
    total = sum(lengths, 0)
    owners = cumsum(bincount(ends, total + 1))[:-1]
    return arange(total) + (starts + lengths - ends)[owners], owners


def look_up(keys: Tensor, known: Any, values: Any, default: int) -> Tensor:
    """Map integers to integers."""
    known, values = (np.asarray(own, np.int64).tolist() for own in (known, values))
    known, values = known or [-1], values or [default]
    return Tensor(
        ml.label_encoder(keys.var, default_int64=default, keys_int64s=known, values_int64s=values)
    )


def interp(x: Tensor, known_x: np.ndarray, known_y: np.ndarray) -> Tensor:
    """As NumPy's, for a vector."""
    widths = np.diff(known_x, append=np.inf)
    rises = np.diff(known_y, append=known_y[-1])
    slopes = np.divide(rises, widths, where=widths > 0, out=0 * known_y)
    x = maximum(x, known_x[0] - 1.0 - np.abs(known_x[0]))
    piece = sum((x[:, None] >= known_x).astype(np.int32), 1)
    lines = np.append(0, known_x), np.append(known_y[0], known_y), np.append(0, slopes)
    starts, heights, slopes = (as_tensor(own, x.dtype)[piece] for own in lines)
    return heights + slopes * (x - starts)


def if_else(condition: Tensor, then: Callable[[], Tensor], otherwise: Tensor) -> Tensor:
    """Run the nodes that `then` makes only if `condition` holds."""
    branches = {"then_branch": lambda: [then().var], "else_branch": lambda: [otherwise.var]}
    return Tensor(op.if_(condition.var, **branches)[0])


def embedding_bag(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    return (weights[:, :, None] @ table[rows])[:, :, 0]


def inner_with(values: Tensor, vector: Tensor) -> Tensor:
    return values @ vector


def mix_steps(values: Tensor, kernel: Tensor) -> Tensor:
    return transpose(kernel, (1, 0)) @ values


def weighted_sum(values: Tensor, weights: Tensor) -> Tensor:
    return sum(values * weights, axis=1)


def loop(n_turns: int | Tensor, step: Callable[[Tensor, Tensor], Tensor], state: Tensor) -> Tensor:
    """Return the matrix `state` after ``step(turn, state)`` for each turn."""

    def body(turn: Any, goes_on: Any, own: Any) -> list[Any]:
        return [goes_on, step(reshape(Tensor(turn), [1])[0], Tensor(own)).var]

    width = state.shape[1] or 0
    last = op.loop(as_tensor(n_turns)[None].var, op.const([True]), [state.var], body=body)[0]
    return reshape(Tensor(last), [state.shape[0] or 0, -1] if state.shape[0] else [-1, width])
