"""The best weights of a training so far, and the checkpoint that it resumes from."""

import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from sklattn._files import write_atomically

#: A weight past this has diverged, even though it is still finite.
_DIVERGED = 1e6


class BestWeights:
    """Keeps the weights of the best epoch. Without validation, that is the last sound one."""

    def __init__(self, model: keras.Model) -> None:
        self._model, self._loss = model, math.inf
        self._weights: list[np.ndarray] = []
        #: The epochs that it has been shown, and how many of those the best weights have had.
        self.n_epochs = self.best_epoch = 0

    def note(self, logs: dict[str, float]) -> bool:
        """Take the weights after an epoch if they are the best. Return whether they are sound."""
        weights = [variable.numpy() for variable in self._model.trainable_weights]
        sizes = [max(own.max(), -own.min()) for own in weights]
        if not (math.isfinite(logs["loss"]) and np.max(sizes) < _DIVERGED):
            return False
        self.n_epochs += 1
        loss = -logs["val_score"] if "val_score" in logs else logs["val_loss"]
        if math.isnan(loss) or loss < self._loss or not self._weights:
            self._weights, self.best_epoch = weights, self.n_epochs
            self._loss = math.inf if math.isnan(loss) else loss
        return True

    def restore(self) -> None:
        """Put the best weights back, if there are any."""
        for variable, value in zip(self._model.trainable_weights, self._weights, strict=False):
            variable.assign(value)

    def save(self, path: Path, progress: dict[str, Any]) -> None:
        """Write these weights, all that changes in a training, and its `progress`."""
        arrays: dict[str, Any] = {f"best{i}": value for i, value in enumerate(self._weights)}
        arrays |= {f"state{i}": v.numpy() for i, v in enumerate(self._changing_state())}
        arrays["progress"] = json.dumps([self._loss, self.n_epochs, self.best_epoch, progress])
        np.savez(content := io.BytesIO(), **arrays)
        write_atomically(path, content.getvalue())

    def load(self, path: Path) -> dict[str, Any]:
        """Undo `save`."""
        try:
            with path.open("rb") as file, np.load(file) as saved:
                noted = json.loads(saved["progress"].item())
                self._loss, self.n_epochs, self.best_epoch, progress = noted
                n_weights = len(self._model.trainable_weights)
                self._weights = [saved[f"best{i}"] for i in range(n_weights)]
                for i, variable in enumerate(self._changing_state()):
                    variable.assign(saved[f"state{i}"])
        except (EOFError, KeyError, NotImplementedError, OSError, ValueError, zipfile.BadZipFile):
            raise ValueError(
                f"The checkpoint {path} is damaged or unreadable. Delete it to train from "
                "the start."
            ) from None
        return progress

    def _changing_state(self) -> list[keras.Variable]:
        """Return the trained weights, the dropout's seeds and the optimizer's variables."""
        frozen = {id(weight) for weight in self._model.non_trainable_weights}
        own = [variable for variable in self._model.variables if id(variable) not in frozen]
        return own + self._model.optimizer.variables
