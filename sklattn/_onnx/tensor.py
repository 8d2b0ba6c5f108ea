"""A value of the graph that is indexed and computed with as a NumPy array is."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from spox import Var
from spox.opset.ai.onnx import v18 as op

_END = 2**62


def _operator(function: Callable[..., Var], reflected: bool = False) -> Any:
    def method(self: Tensor, other: Any) -> Tensor:
        operands = self.var, as_tensor(other, self.dtype).var
        return Tensor(function(*(operands[::-1] if reflected else operands)))

    return method


def _by_type(of_truths: Callable[..., Var], of_bits: Callable[..., Var]) -> Any:
    return _operator(lambda a, b: (of_truths if Tensor(a).dtype == np.bool_ else of_bits)(a, b))


class Tensor:
    """Wraps one of spox's variables. Among integers, ``/`` rounds towards zero."""

    __array_ufunc__ = None  # so that ``array * tensor`` comes here

    def __init__(self, var: Var) -> None:
        self.var = var

    @property
    def dtype(self) -> np.dtype:
        return self.var.unwrap_tensor().dtype

    @property
    def shape(self) -> tuple[int | None, ...]:
        """The sizes that are the same in every run, and None for the others."""
        sizes = self.var.unwrap_tensor().shape
        assert sizes is not None
        return tuple(size if isinstance(size, int) else None for size in sizes)

    def astype(self, dtype: Any) -> Tensor:
        return self if self.dtype == dtype else Tensor(op.cast(self.var, to=np.dtype(dtype)))

    def __getitem__(self, index: Any) -> Tensor:
        """Take rows by a tensor of numbers or truths, or index by slices, numbers and None."""
        if isinstance(index, Tensor):
            take: Any = op.compress if index.dtype == np.bool_ else op.gather
            if take is op.gather and len(self.shape) == len(index.shape) == 1:
                take = op.gather_elements  # several times as fast for single numbers
            return Tensor(take(self.var, index.var, axis=0))
        parts, var = list(index) if isinstance(index, tuple) else [index], self.var
        if ... in parts:
            skipped = len(self.shape) + 1 + parts.count(None) - len(parts)
            parts[(at := parts.index(...)) : at + 1] = [slice(None)] * skipped
        for axis, part in reversed(list(enumerate(p for p in parts if p is not None))):
            if isinstance(part, int):
                var = op.gather(var, op.const(part), axis=axis)
            elif part.start is not None or part.stop is not None:
                bounds = part.start or 0, _END if part.stop is None else part.stop, axis
                var = op.slice(var, *(_as_list(bound) for bound in bounds))
        kept = [part for part in parts if not isinstance(part, int)]
        if new := [axis for axis, part in enumerate(kept) if part is None]:
            var = op.unsqueeze(var, op.const(new))
        return Tensor(var)

    def __invert__(self) -> Tensor:
        return Tensor(op.not_(self.var))

    def __neg__(self) -> Tensor:
        return Tensor(op.neg(self.var))

    __add__ = __radd__ = _operator(op.add)
    __mul__ = __rmul__ = _operator(op.mul)
    __sub__, __rsub__ = _operator(op.sub), _operator(op.sub, True)
    __truediv__, __rtruediv__ = _operator(op.div), _operator(op.div, True)
    __mod__, __pow__, __matmul__ = _operator(op.mod), _operator(op.pow), _operator(op.matmul)
    __and__, __or__ = _by_type(op.and_, op.bitwise_and), _by_type(op.or_, op.bitwise_or)
    __xor__ = _operator(op.bitwise_xor)
    __lt__, __le__ = _operator(op.less), _operator(op.less_or_equal)
    __gt__, __ge__ = _operator(op.greater), _operator(op.greater_or_equal)
    __eq__ = _operator(op.equal)


def as_tensor(value: Any, dtype: Any = None) -> Tensor:
    """Return `value`, as a constant of that type unless it is a tensor already."""
    return value if isinstance(value, Tensor) else Tensor(op.const(np.asarray(value, dtype)))


def _as_list(number: int | Tensor) -> Var:
    return number[None].var if isinstance(number, Tensor) else op.const([number])
