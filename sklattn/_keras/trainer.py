"""The one training loop, and the only module that imports SciKeras."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from scikeras.wrappers import BaseWrapper
from sklearn.preprocessing import FunctionTransformer

from sklattn._data.batches import Batches
from sklattn._keras import startup, tracing
from sklattn._keras.callbacks import BestWeights, Progress, Schedule
from sklattn._keras.models import Network, reported_loss
from sklattn._keras.optimizer import LazyAdam, plain_optimizer
from sklattn._keras.trace_cache import TracedModel, in_place, on_a_copy
from sklattn._keras.user_callbacks import UserCallbacks
from sklattn._threads import has_spare_core, prefetched

#: SciKeras wants arrays to check. This stands in for the batches.
_PLACEHOLDER = np.zeros((1, 1))


@dataclass(frozen=True)
class TrainerSettings:
    """The estimators' parameters that the training loop needs."""

    optimizer: Any
    learning_rate: float
    callbacks: Any
    verbose: int


@dataclass(frozen=True)
class Phase:
    """One run of epochs, with an optimizer that starts anew."""

    name: str
    batches: Batches
    epochs: int
    first_epoch: int = 0
    validation: Batches | None = None
    patience: int | None = None
    rate_share: float = 1.0  # of learning_rate
    checkpoint: Path | None = None
    #: Describes the network after each epoch, under the progress bar.
    report: Callable[[Network], str | None] | None = None


class _Wrapper(BaseWrapper):
    """SciKeras compiles the model and resolves the callbacks; the batches are ours.

    It is never given a ``random_state``, with which it would change global state.
    """

    @property
    def feature_encoder(self) -> FunctionTransformer:
        """SciKeras's own would warn under scikit-learn's ``transform_output="pandas"``."""
        return FunctionTransformer().set_output(transform="default")

    target_encoder = feature_encoder

    def _fit_keras_model(self, X: Any, y: Any, **options: Any) -> None:
        model, traced, phase = self.model_, options["traced"], options["phase"]
        hooks: keras.callbacks.CallbackList = options["hooks"]
        # Otherwise the losses stay on the device until the epoch ends, and no step waits for them.
        reads_each_loss = any(map(_reads_batch_logs, self._fit_callbacks))
        prefetches = has_spare_core() or startup.has_gpu()

        def run(step: Any, epoch: Iterator[Any], begin: Any, end: Any) -> dict[str, float]:
            model.reset_metrics()
            batches = map(tracing.on_device, epoch)
            with closing(prefetched(batches)) if prefetches else nullcontext(batches) as ready:
                for number, batch in enumerate(ready):
                    begin(number)
                    logs = step(batch)  # the mean over the epoch so far
                    end(number, tracing.to_host(logs) if reads_each_loss else None)
                    if model.stop_training:
                        break
            return tracing.to_host(logs)

        for epoch in range(options["initial_epoch"], phase.epochs):
            hooks.on_epoch_begin(epoch)
            logs = run(
                traced.train_step,
                phase.batches.epoch(epoch),
                hooks.on_train_batch_begin,
                hooks.on_train_batch_end,
            )
            if phase.validation:
                stop, model.stop_training = model.stop_training, False
                hooks.on_test_begin()
                tested = run(
                    traced.test_step,
                    phase.validation.epoch(0),
                    hooks.on_test_batch_begin,
                    hooks.on_test_batch_end,
                )
                hooks.on_test_end(tested)
                logs = logs | {"val_loss": tested["loss"]}
                model.stop_training = stop
            elif phase.name != "train":  # callbacks have come to expect it
                logs = logs | {"val_loss": math.nan}
            hooks.on_epoch_end(epoch, logs)
            if model.stop_training:
                break
        model.optimizer.finalize_variable_values(model.trainable_weights)


def _reads_batch_logs(callback: keras.callbacks.Callback) -> bool:
    """Return whether a callback has a method of its own for the end of a batch."""
    return any(
        getattr(getattr(callback, name), "__func__", None)
        is not getattr(keras.callbacks.Callback, name)
        for name in ("on_batch_end", "on_train_batch_end", "on_test_batch_end")
    )


class Trainer:
    """Takes `model` through the phases of one fit."""

    def __init__(
        self, traced: TracedModel, settings: TrainerSettings, keeps_optimizer: bool
    ) -> None:
        self.model, self._traced = traced.model, traced
        self._settings, self._keeps_optimizer = settings, keeps_optimizer
        self._wrapper = _Wrapper(
            self.model,
            optimizer=self.model.optimizer if self.model.compiled else _optimizer(settings),
            loss=reported_loss,
            callbacks=traced.copies_of(settings.callbacks or ()),
            warm_start=True,
        )
        self._wrapper.initialize(_PLACEHOLDER, _PLACEHOLDER)._ensure_compiled_model()
        traced.build_optimizer()
        self.user_callbacks = UserCallbacks(self._wrapper._fit_callbacks, traced.begun)
        self.history: list[dict[str, Any]] = []

    def train(self, phase: Phase) -> BestWeights:
        """Run `phase`, leave its best weights in the model, and return how it went."""
        model, settings, steps = self.model, self._settings, len(phase.batches)
        if not self._keeps_optimizer:
            self._traced.reset_optimizer()
        best_weights = BestWeights(phase.validation is not None, phase.patience, phase.checkpoint)
        best_weights.resume(model)
        first = (
            phase.epochs if best_weights.finished else phase.first_epoch + len(best_weights.history)
        )
        rate = settings.learning_rate * phase.rate_share
        by_name = isinstance(settings.optimizer, str)
        # Between calls of partial_fit, a rate that a callback has set stands.
        if by_name and not (self._keeps_optimizer and rate == self._traced.rate):
            model.optimizer.learning_rate = self._traced.rate = rate
        if phase.name == "train":
            resumed = self.user_callbacks.begin(model, epochs=phase.epochs, steps=steps, verbose=0)
            if resumed and by_name:  # the backup holds the rate that the schedule had reached
                model.optimizer.learning_rate = rate
            first = max(first, resumed)
        with ExitStack() as cleanup:
            callbacks = [*self.user_callbacks.present, best_weights]
            if by_name and not self._keeps_optimizer:
                callbacks.append(Schedule(rate, steps, phase.epochs))
            if settings.verbose:
                progress = Progress(phase.name, steps, range(first, phase.epochs), phase.report)
                cleanup.callback(progress.bar.close)
                callbacks.append(progress)
            hooks = keras.callbacks.CallbackList(
                callbacks, model=model, epochs=phase.epochs, steps=steps, verbose=0
            )
            model.stop_training = False
            work = {"traced": self._traced, "phase": phase, "hooks": hooks}
            try:
                self._wrapper.fit(_PLACEHOLDER, _PLACEHOLDER, initial_epoch=first, **work)
            except KeyboardInterrupt as interrupt:  # raised again once the best weights are safe
                best_weights.interrupt = interrupt
        self.history += [epoch | {"phase": phase.name} for epoch in best_weights.history]
        if best_weights.interrupt is None:
            self.user_callbacks.end_phase(best_weights.history[-1] if best_weights.history else {})
        _settle(model, best_weights, phase)
        return best_weights


@contextmanager
def training(
    network: Network, settings: TrainerSettings, keeps_optimizer: bool
) -> Iterator[Trainer]:
    """Yield a trainer whose model has the weights of `network`, which gets the trained ones.

    With `keeps_optimizer`, the optimizer and the callbacks live on in `network`.
    """
    if network.spec.body.recurrent_dropout and startup.has_gpu():
        warnings.warn(
            "recurrent_dropout above 0 turns the GPU's cuDNN kernels off, which makes training "
            "several times slower. Use dropout instead.",
            stacklevel=2,
        )
    spec = network.spec
    if (
        spec.body.mixed_precision
        and startup.has_gpu()
        and not vars(spec.embedder).get("encoder_pace")
    ):
        warnings.warn(
            "mixed_precision=True has no effect here: it speeds up only an encoder that is "
            "fine-tuned. The RNNs stay in float32, as cuDNN gains nothing from bfloat16.",
            stacklevel=2,
        )
    if keeps_optimizer:
        context = in_place(network, plain_optimizer(settings.optimizer))
    else:
        context = on_a_copy(
            network, reusable=settings.optimizer == "adam" and not settings.callbacks
        )
    with context as traced:
        trainer = Trainer(traced, settings, keeps_optimizer)
        yield trainer
        trainer.user_callbacks.end()


def _settle(model: Network, best_weights: BestWeights, phase: Phase) -> None:
    """Keep the best weights, and say so if the training diverged."""
    advice = "Lower learning_rate, or check the optimizer and callbacks."
    if best_weights.diverged and not best_weights.best and phase.name == "train":
        raise ValueError(f"The loss became NaN or diverged in the first epoch. {advice}")
    best_weights.restore(model)
    if best_weights.diverged:
        warnings.warn(
            f"The loss became NaN or diverged; keeping the best weights. {advice}", stacklevel=2
        )


def _optimizer(settings: TrainerSettings) -> keras.optimizers.Optimizer:
    """Return a new optimizer. One that the user made keeps its own rate."""
    given, rate = settings.optimizer, float(settings.learning_rate)
    if not isinstance(given, str):
        return keras.optimizers.deserialize(
            given if isinstance(given, dict) else keras.optimizers.serialize(given)
        )
    if given.lower() == "adam":
        return LazyAdam(rate, name="adam")
    try:
        return keras.optimizers.get(
            {"class_name": given.lower(), "config": {"learning_rate": rate}}
        )
    except (TypeError, ValueError):
        raise ValueError(
            f"optimizer={given!r} is unknown. Use the name of a Keras optimizer, "
            "such as 'adam' or 'rmsprop', or an instance of one."
        ) from None
