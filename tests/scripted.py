"""Callbacks that dictate what happens in a training."""

import numpy as np

import sklattn.layers  # noqa: F401  (starts Keras quietly)

# isort: split
import keras


def script(losses=(), fault=None, at=None):
    """Return a callback that dictates validation losses or causes a fault, and what it saw."""
    seen = []

    class Script(keras.callbacks.Callback):
        def on_train_batch_begin(self, batch, logs=None):
            if len(seen) == at and batch == 1:
                fault(self.model)

        def on_epoch_end(self, epoch, logs=None):
            seen.append(self.model.get_weights())
            if epoch < len(losses):
                logs["val_loss"] = losses[epoch]

    return [Script()], seen


def interrupt(model):
    raise KeyboardInterrupt


def poison(model):
    model.head.bias.assign(np.full(model.head.bias.shape, np.nan))


def assert_weights(model, expected):
    for a, b in zip(model.model_.get_weights(), expected, strict=True):
        np.testing.assert_array_equal(a, b)
