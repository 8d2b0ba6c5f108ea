"""The one training loop, and the only module that imports SciKeras."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scikeras.wrappers import BaseWrapper
from sklearn.preprocessing import FunctionTransformer

from sklattn._data.batches import Batches
from sklattn._keras import startup, tracing
from sklattn._keras.custom import row_loss
from sklattn._keras.models import Network, reported_loss
from sklattn._keras.optimizer import new_optimizer, plain_optimizer
from sklattn._keras.progress import Progress
from sklattn._keras.trace_cache import TracedModel, in_place, on_a_copy
from sklattn._keras.user_callbacks import UserCallbacks
from sklattn._threads import has_spare_core, prefetched

#: SciKeras wants arrays to check. This stands in for the batches.
_PLACEHOLDER = np.zeros((1, 1))
#: The shares of a run in which the rate rises and falls, and how often it is set, which takes time.
_WARM_UP, DECAY, _RATE_CHANGES = 0.05, 0.5, 200

#: The shares of the schedule at which some batches begin and end.
Span = tuple[float, float]


@dataclass(frozen=True)
class TrainerSettings:
    """`learning_rate` is None if the optimizer keeps its own. Each epoch has the `logged` names."""

    optimizer: Any
    learning_rate: float | None
    callbacks: Any
    verbose: int
    epochs: int
    logged: Sequence[str]
    #: The user's loss, and the task that gives the outputs their meaning.
    loss: Any = None
    task: Any = None


class _Wrapper(BaseWrapper):
    """SciKeras compiles the model and resolves the callbacks; the batches are ours.

    It is never given a ``random_state``, with which it would change global state.
    """

    @property
    def feature_encoder(self) -> FunctionTransformer:
        """SciKeras's own would warn under scikit-learn's ``transform_output="pandas"``."""
        return FunctionTransformer().set_output(transform="default")

    target_encoder = feature_encoder


class Trainer:
    """Takes `model` through epochs, at a rate that warms up, holds, and falls to 0."""

    def __init__(
        self, traced: TracedModel, settings: TrainerSettings, keeps_optimizer: bool
    ) -> None:
        self.model, self._traced, self._settings = traced.model, traced, settings
        rate, model = settings.learning_rate, traced.model
        model.own_loss = settings.loss and row_loss(settings.loss, settings.task)
        optimizer = model.optimizer if model.compiled else new_optimizer(settings.optimizer, rate)
        own = traced.copies_of(settings.callbacks or ())
        compiled_with = {"optimizer": optimizer, "loss": reported_loss}
        wrapper = _Wrapper(model, **compiled_with, callbacks=own, warm_start=True)
        wrapper.initialize(_PLACEHOLDER, _PLACEHOLDER)._ensure_compiled_model()
        self.callbacks = UserCallbacks(wrapper._fit_callbacks, settings.logged)
        traced.build_optimizer()
        if not keeps_optimizer:
            traced.reset_optimizer()
        # Between calls of partial_fit, a rate that a callback has set stands.
        if rate and not (keeps_optimizer and rate == traced.rate):
            model.optimizer.learning_rate = traced.rate = rate
        self._is_scheduled = bool(rate) and not (keeps_optimizer or self.callbacks.set_the_rate)
        #: The rate of each epoch that a callback has steered, and those that are left to repeat.
        self._steered: list[float] = []
        self._replayed: Iterator[float] = iter(())
        self.progress = Progress(settings.epochs, bool(settings.verbose))

    def begin(self, first_epoch: int, steps: int) -> int:
        """Begin the training, and return the epoch that a backup resumes at, or 0."""
        self.model.stop_training, epochs = False, first_epoch + self._settings.epochs
        begun = self._traced.begun
        return self.callbacks.begin(self.model, begun, epochs=epochs, steps=steps, verbose=0)

    def restart(self, weights: list[np.ndarray]) -> None:
        """Go back to those first `weights`. Rates that callbacks have set will be repeated."""
        self.model.set_weights(weights)
        self._traced.reset_optimizer()
        if self._settings.learning_rate:
            self.model.optimizer.learning_rate = self._settings.learning_rate
        self._replayed = iter(self._steered.copy())

    def epoch(
        self,
        number: int,
        batches: Batches,
        span: Span,
        validation: Batches | None = None,
        score: Callable[[], float] | None = None,
    ) -> dict[str, float]:
        """Train for one epoch, which takes that `span` of the schedule, and return its logs."""
        hooks, model, rate = self.callbacks, self.model, self._rate()
        self.progress.begin_epoch(number)
        hooks("on_epoch_begin", number, {})
        self._is_scheduled &= rate == self._rate()  # a callback that sets it takes over
        if (replayed := next(self._replayed, None)) is not None:
            model.optimizer.learning_rate = replayed
        elif self._settings.learning_rate and not self._is_scheduled:
            self._steered.append(self._rate())
        logs = dict.fromkeys(["val_loss", *self._settings.logged], math.nan)
        logs |= self.train(batches, number, span)
        if validation:
            hooks("on_test_begin", {})
            tested = self._run("test", validation.epoch(0), None, lambda _: None)
            hooks("on_test_end", tested)
            logs |= {f"val_{name}": value for name, value in tested.items()}
            logs |= {"val_score": float(score())} if score else {}
        rate = self._rate()
        hooks("on_epoch_end", number, logs)
        self._is_scheduled &= rate == self._rate()
        logs = {name: float(value) for name, value in logs.items() if isinstance(value, Real)}
        self.progress.end_epoch(logs)
        return logs

    def train(self, batches: Batches, number: int, span: Span) -> dict[str, float]:
        """Train on the batches of the epoch of that `number`, and return the mean losses."""
        n, (start, stop), peak = len(batches), span, self._settings.learning_rate or 0.0
        every = 1 + int(n / max((stop - start) * _RATE_CHANGES, 1))

        def before(batch: int) -> None:
            if self._is_scheduled and batch % every == 0:
                done = start + (stop - start) * (batch + 0.5) / n
                share = min(done / _WARM_UP, 1, (1 - done) / DECAY)
                self.model.optimizer.learning_rate = peak * share
            self.progress.advance((batch + 1) / n)

        random = np.random.default_rng([batches.seed, number, 2])
        return self._run("train", batches.epoch(number), random, before)

    def _run(
        self, mode: str, epoch: Iterator[Any], random: Any, before: Callable[[int], None]
    ) -> dict[str, float]:
        step, hooks, found = self._traced.steps[mode], self.callbacks, []
        self.model.reset_metrics()
        batches = (tracing.on_device(batch, self.model.spec, random) for batch in epoch)
        prefetches = has_spare_core() or startup.has_gpu()
        with closing(prefetched(batches)) if prefetches else nullcontext(batches) as ready:
            for number, batch in enumerate(ready):
                before(number)
                hooks(f"on_{mode}_batch_begin", number, {})
                found.append((step(batch), batch[1].shape[0]))
                logs = tracing.to_host(found[-1:]) if hooks.read_batches else {}
                hooks(f"on_{mode}_batch_end", number, logs)
                if self.model.stop_training and mode == "train":
                    break
        return tracing.to_host(found)

    def _rate(self) -> float:
        return float(self.model.optimizer.learning_rate)


@contextmanager
def training(
    network: Network, settings: TrainerSettings, keeps_optimizer: bool
) -> Iterator[Trainer]:
    """Yield a trainer whose model has the weights of `network`, which gets the trained ones.

    With `keeps_optimizer`, the optimizer and the callbacks live on in `network`.
    """
    body, fine_tunes = network.spec.body, vars(network.spec.embedder).get("encoder_pace")
    if body.recurrent_dropout and startup.has_gpu():
        warnings.warn(
            "recurrent_dropout above 0 turns the GPU's cuDNN kernels off, which makes training "
            "several times slower. Use dropout instead.",
            stacklevel=2,
        )
    if body.mixed_precision and startup.has_gpu() and not fine_tunes:
        warnings.warn(
            "mixed_precision=True has no effect here: it speeds up only an encoder that is "
            "fine-tuned. The RNNs stay in float32, as cuDNN gains nothing from bfloat16.",
            stacklevel=2,
        )
    # A trace holds the optimizer, and the loss with the scale of the numbers.
    loss = settings.loss and [settings.loss, repr(getattr(settings.task, "scale", None))]
    traced_with = [plain_optimizer(settings.optimizer), not settings.learning_rate, loss]
    is_ours = settings.optimizer == "adam" and not (settings.callbacks or loss or body.layer_config)
    context = in_place(network, traced_with) if keeps_optimizer else on_a_copy(network, is_ours)
    with context as traced:
        trainer = Trainer(traced, settings, keeps_optimizer)
        with closing(trainer.progress.bar):
            yield trainer
