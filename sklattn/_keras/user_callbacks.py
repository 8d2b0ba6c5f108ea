"""The user's callbacks: their copies, what they monitor, and the calls that they get."""

import copy
import io
from collections.abc import Iterator, Sequence
from typing import Any

import keras
from keras.callbacks import Callback

_RATE_SETTERS = keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau
_RISING = "accuracy", "val_accuracy", "val_score"


def copied(callback: Any, memo: dict[int, Any]) -> Any:
    """Return a deep copy, which writes to the same streams."""
    memo.update({id(stream): stream for stream in _streams(callback)})
    try:
        return copy.deepcopy(callback, memo)
    except TypeError as error:
        raise TypeError(
            f"Each fit gets a copy of the callback {type(callback).__name__}, which cannot be "
            f"copied: {error}. Create that part in its on_train_begin."
        ) from None


def _streams(value: Any, depth: int = 3) -> Iterator[Any]:
    if isinstance(value, io.IOBase) or (hasattr(value, "write") and hasattr(value, "flush")):
        yield value
    elif depth:
        inner = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", {})
        for own in inner if isinstance(inner, list | tuple) else inner.values():
            yield from _streams(own, depth - 1)


def _monitor(callback: Callback) -> str:
    is_used = getattr(callback, "save_best_only", True)
    return str(getattr(callback, "monitor", None) or "") if is_used else ""


def _has_own(callback: Callback, *methods: str) -> bool:
    own = (getattr(getattr(callback, name), "__func__", None) for name in methods)
    return list(own) != [getattr(Callback, name) for name in methods]


class UserCallbacks:
    """Calls the `callbacks` of one fit as ``Model.fit`` would."""

    def __init__(self, callbacks: Sequence[Callback], logged: Sequence[str]) -> None:
        self.all = self._present = list(callbacks)
        self.set_the_rate = any(isinstance(own, _RATE_SETTERS) for own in callbacks)
        #: Without such a callback, the losses stay on the device and no step waits for them.
        hooks = "on_batch_end", "on_train_batch_end", "on_test_batch_end"
        self.read_batches = any(_has_own(own, *hooks) for own in callbacks)
        for own in callbacks:  # Keras knows which way is up only for a compiled metric
            if _monitor(own) in _RISING and getattr(own, "mode", None) == "auto":
                own.mode = "max"
        for own in callbacks:
            if _monitor(own) not in ("", "learning_rate", *logged):
                raise ValueError(
                    f"The callback {type(own).__name__} monitors {_monitor(own)!r}, which this fit "
                    f"never logs. It logs {list(logged)}."
                )
            is_theirs = isinstance(own, keras.callbacks.LambdaCallback)
            is_theirs |= not type(own).__module__.startswith("keras.")
            if is_theirs and _has_own(own, "on_epoch_end"):
                break  # it may add to the logs

    def __call__(self, hook: str, *arguments: Any) -> None:
        for callback in self._present:
            getattr(callback, hook)(*arguments)

    def begin(self, model: keras.Model, begun: list[Callback], **params: Any) -> int:
        """Begin, and return the epoch that a backup resumes at. Earlier calls have `begun` some."""
        for callback in self.all:
            callback.set_model(model)
            callback.set_params(params)
            if callback not in begun:
                begun.append(callback)
            elif hasattr(callback, "monitor"):
                continue  # it would forget its best value and how long it has waited
            elif isinstance(callback, keras.callbacks.CSVLogger):
                callback.append = True
            callback.on_train_begin({})
        resumed, model._initial_epoch = getattr(model, "_initial_epoch", None), None
        return resumed or 0

    def end_validation(self, replays_rates: bool) -> None:
        """Call no more those that need validation, nor a backup, which must resume before this."""
        idle = (keras.callbacks.BackupAndRestore, *(_RATE_SETTERS if replays_rates else ()))
        needed = (own for own in self.all if not isinstance(own, idle))
        self._present = [own for own in needed if not _monitor(own).startswith("val_")]

    def end(self, logs: dict[str, float]) -> None:
        """End the training. Any further epoch goes unseen."""
        ending, self.all, self._present, self.read_batches = self.all, [], [], False
        for callback in ending:
            callback.on_train_end(dict(logs))
