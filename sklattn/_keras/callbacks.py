"""What happens around the batches: the rate, the best weights, checkpoints, progress."""

import io
import json
import math
import sys
import zipfile
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm.auto import tqdm

from sklattn._files import write_atomically
from sklattn._keras.startup import has_gpu
from sklattn._process import shows_bars

#: A weight past this has diverged, even though it is still finite.
_DIVERGED = 1e6


class Schedule(keras.callbacks.Callback):
    """Warm the rate up, then lower it in a line to 0. Yields to a callback that sets it."""

    def __init__(self, peak: float, steps_per_epoch: int, epochs: int) -> None:
        super().__init__()
        self.peak, self.steps_per_epoch = peak, steps_per_epoch
        self.total = steps_per_epoch * epochs
        self._epoch, self._rate, self._active = 0, np.float32(peak), True

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if batch == 0 and self._active:
            self._active = self.model.optimizer.learning_rate.numpy() == self._rate
        if self._active and batch % (1 + self.total // 200) == 0:  # setting it is not free
            done = (self._epoch * self.steps_per_epoch + batch + 0.5) / self.total
            self._rate = np.float32(self.peak * min(done / 0.05, 1) * (1 - done))
            self.model.optimizer.learning_rate.assign(self._rate)


class BestWeights(keras.callbacks.Callback):
    """Records each epoch, keeps the best weights, and stops when they stop improving.

    Unless it `validates`, the best weights are the last that did not diverge.
    """

    def __init__(self, validates: bool, patience: int | None, checkpoint: Path | None) -> None:
        super().__init__()
        self.validates, self.patience, self.checkpoint = validates, patience, checkpoint
        self.history: list[dict[str, float]] = []
        self.best: list[np.ndarray] = []
        self.best_epoch = -1  # its place in `history`
        self.epochs_to_best = 0
        self.interrupt: KeyboardInterrupt | None = None
        self.diverged = self.stopped_by_callback = self.finished = False

    @property
    def cut_short(self) -> bool:
        """Whether a fault or the user ended the training."""
        return self.diverged or self.interrupt is not None

    @property
    def val_loss(self) -> float:
        """The lowest validation loss, or NaN without validation."""
        return self.history[self.best_epoch]["val_loss"]

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Without this method, Keras would call the other callbacks' from further threads."""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        scalars = {key: float(value) for key, value in logs.items() if isinstance(value, Real)}
        self.history.append({"loss": math.nan, "val_loss": math.nan} | scalars)
        weights = [variable.numpy() for variable in self.model.trainable_weights]
        losses = logs["loss"], logs["val_loss"] if self.validates else 0.0
        if not (np.isfinite(losses).all() and all(np.abs(w).max() < _DIVERGED for w in weights)):
            self.diverged = self.model.stop_training = True
            return
        self.stopped_by_callback = bool(self.model.stop_training)
        if (
            not self.validates
            or not self.best
            or losses[1] < self.history[self.best_epoch]["val_loss"]
        ):
            self.best, self.best_epoch = weights, len(self.history) - 1
            self.epochs_to_best = epoch + 1
        elif self.patience and len(self.history) - 1 - self.best_epoch >= self.patience:
            self.model.stop_training = True
        self.finished = bool(self.model.stop_training)
        if self.checkpoint:
            self._save(self.checkpoint)

    def restore(self, model: keras.Model) -> None:
        """Put the best weights back. Without `patience`, a whole run keeps its last ones."""
        if not (self.patience or self.cut_short or self.stopped_by_callback):
            return
        for variable, value in zip(model.trainable_weights, self.best, strict=bool(self.best)):
            variable.assign(value)

    def resume(self, model: keras.Model) -> None:
        """Continue from the checkpoint, if there is one."""
        if not (self.checkpoint and self.checkpoint.exists()):
            return
        try:
            with self.checkpoint.open("rb") as file, np.load(file) as saved:
                self.__dict__.update(json.loads(saved["progress"].item()))
                self.best = [saved[f"best{i}"] for i in range(len(model.trainable_weights))]
                for i, variable in enumerate(_changing_state(model)):
                    variable.assign(saved[f"state{i}"])
        except (EOFError, KeyError, NotImplementedError, OSError, ValueError, zipfile.BadZipFile):
            raise ValueError(
                f"The checkpoint {self.checkpoint} is damaged or unreadable. Delete it to train "
                "from the start."
            ) from None

    def _save(self, path: Path) -> None:
        arrays: dict[str, Any] = {f"best{i}": value for i, value in enumerate(self.best)}
        arrays |= {f"state{i}": v.numpy() for i, v in enumerate(_changing_state(self.model))}
        names = ("history", "best_epoch", "epochs_to_best", "finished", "stopped_by_callback")
        arrays["progress"] = json.dumps({name: getattr(self, name) for name in names})
        content = io.BytesIO()
        np.savez(content, **arrays)
        write_atomically(path, content.getvalue())


def _changing_state(model: keras.Model) -> list[keras.Variable]:
    """Return the trained weights, the dropout's seeds and the optimizer's variables."""
    frozen = {id(weight) for weight in model.non_trainable_weights}
    return [v for v in model.variables if id(v) not in frozen] + model.optimizer.variables


class Progress(keras.callbacks.Callback):
    """One bar for a whole phase, with the losses and the time left. A log gets a line an epoch."""

    def __init__(
        self, name: str, steps: int, epochs: range, report: Callable[[Any], str | None] | None
    ) -> None:
        super().__init__()
        layout = "{l_bar}{bar}| [{elapsed}<{remaining}{postfix}]"  # fits 80 columns
        self.bar = tqdm(total=len(epochs) * steps, bar_format=layout, disable=not shows_bars())
        self.name, self.report = name, report
        self._losses: dict[str, str] = {}

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        device = "GPU" if has_gpu() else "CPU"
        self._title = f"{self.name} on {device}, epoch {epoch + 1}/{self.params['epochs']}"
        self.bar.set_description(self._title, refresh=False)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._show(logs or {})
        self.bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._show(logs)
        if self.bar.disable:
            losses = ", ".join(f"{key}={value}" for key, value in self._losses.items())
            print(f"{self._title}: {losses}", file=sys.stderr)
        if self.report and (text := self.report(self.model)):
            self.bar.write(text)

    def _show(self, logs: dict[str, float]) -> None:
        known = [key for key in ("loss", "val_loss") if not math.isnan(logs.get(key, math.nan))]
        self._losses |= {key: f"{logs[key]:.4f}" for key in known}
        self.bar.set_postfix(self._losses, refresh=False)
