"""The user's callbacks, which see the phases of a fit as one training."""

from __future__ import annotations

from typing import Any

import keras
from keras.callbacks import Callback


class Guests:
    """Tells callbacks when the training begins and ends. `begun` lists those of earlier calls."""

    def __init__(self, callbacks: list[Callback], begun: list[Callback]) -> None:
        #: The callbacks that take part in the next phase.
        self.present = list(callbacks)
        self._open, self._begun = list(callbacks), begun
        self._last_logs: dict[str, float] = {}

    def begin(self, model: keras.Model, **params: Any) -> int:
        """Begin the training, and return the epoch that a backup resumes at, or 0."""
        for guest in self.present:
            guest.set_model(model)
            guest.set_params(params)
            if guest not in self._begun:
                self._begun.append(guest)
            elif hasattr(guest, "monitor"):
                continue  # it would forget its best value and how long it has waited
            elif isinstance(guest, keras.callbacks.CSVLogger):
                guest.append = True
            guest.on_train_begin({})
        resumed, model._initial_epoch = getattr(model, "_initial_epoch", None), None
        return resumed or 0

    def end_phase(self, logs: dict[str, float]) -> None:
        """Leave out the callbacks that would misread a second phase."""
        self._last_logs = logs
        for guest in list(self.present):
            if str(getattr(guest, "monitor", "")).startswith("val_"):
                self.present.remove(guest)
                self._open.remove(guest)
                guest.on_train_end(dict(logs))  # now, as it may put its own best weights back
            elif isinstance(guest, keras.callbacks.BackupAndRestore):
                self.present.remove(guest)  # its backup of the first phase stays until the end

    def end(self) -> None:
        """End the training."""
        for guest in self._open:
            guest.on_train_end(dict(self._last_logs))
