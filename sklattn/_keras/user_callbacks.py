"""The user's callbacks, which see the phases of a fit as one training."""

from typing import Any

import keras
from keras.callbacks import Callback


class UserCallbacks:
    """Tells callbacks when the training begins and ends. `begun` lists those of earlier calls."""

    def __init__(self, callbacks: list[Callback], begun: list[Callback]) -> None:
        #: The callbacks that take part in the next phase.
        self.present = list(callbacks)
        self._open, self._begun = list(callbacks), begun
        self._last_logs: dict[str, float] = {}

    def begin(self, model: keras.Model, **params: Any) -> int:
        """Begin the training, and return the epoch that a backup resumes at, or 0."""
        for callback in self.present:
            callback.set_model(model)
            callback.set_params(params)
            if callback not in self._begun:
                self._begun.append(callback)
            elif hasattr(callback, "monitor"):
                continue  # it would forget its best value and how long it has waited
            elif isinstance(callback, keras.callbacks.CSVLogger):
                callback.append = True
            callback.on_train_begin({})
        resumed, model._initial_epoch = getattr(model, "_initial_epoch", None), None
        return resumed or 0

    def end_phase(self, logs: dict[str, float]) -> None:
        """Leave out the callbacks that would misread a second phase."""
        self._last_logs = logs
        for callback in list(self.present):
            if str(getattr(callback, "monitor", "")).startswith("val_"):
                self.present.remove(callback)
                self._open.remove(callback)
                callback.on_train_end(dict(logs))  # now, as it may put its own best weights back
            elif isinstance(callback, keras.callbacks.BackupAndRestore):
                self.present.remove(callback)  # its backup of the first phase stays until the end

    def end(self) -> None:
        """End the training, if it has not ended yet. No callback takes part in a later phase."""
        ending, self._open, self.present = self._open, [], []
        for callback in ending:
            callback.on_train_end(dict(self._last_logs))
