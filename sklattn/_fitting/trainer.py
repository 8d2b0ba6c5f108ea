"""The one training path, and the only module that imports SciKeras."""

from __future__ import annotations

import copy
import gc
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from scikeras.wrappers import BaseWrapper

from sklattn._backend.optimizer import LazyAdam
from sklattn._backend.tracing import stepper
from sklattn._data.batches import Batches
from sklattn._fitting.callbacks import Keeper, Progress, Schedule
from sklattn._networks import Network, build_network
from sklattn._networks.models import reported_loss

#: Compiled networks kept for later fits of the same shape, and the most weights in all.
_MAX_IDLE, _MAX_IDLE_WEIGHTS = 8, 12_000_000
_idle: OrderedDict[Any, _Bench] = OrderedDict()
_idle_lock = threading.Lock()


@dataclass(frozen=True)
class Plan:
    """How to train. With `incremental`, the optimizer lives on and its rate is constant."""

    epochs: int
    optimizer: Any
    learning_rate: float
    patience: int | None
    callbacks: Sequence[Any] = ()
    incremental: bool = False
    checkpoint: Path | None = None
    verbose: int = 0
    report: Callable[[Network], str] | None = None


class _Bench:
    """A network in training, with its traced steps."""

    def __init__(self, model: Network) -> None:
        self.model = model
        self.train_step = stepper(model, training=True)
        self.test_step = stepper(model, training=False)


class _Wrapper(BaseWrapper):
    """SciKeras compiles the model and routes the callbacks; the batches are ours.

    It is never given a ``random_state``, with which it would change global state.
    """

    def _fit_keras_model(self, X: Any, y: Any, **options: Any) -> None:
        bench, batches, validation = options["bench"], options["batches"], options["validation"]
        model, epochs = self.model_, options["epochs"]
        hooks = keras.callbacks.CallbackList(
            self._fit_callbacks, model=model, epochs=epochs, steps=len(batches), verbose=0
        )

        def run(step: Any, epoch: Iterator[Any], begin: Any, end: Any) -> dict[str, float]:
            model.reset_metrics()
            for number, batch in enumerate(epoch):
                begin(number)
                logs = step(batch)  # the mean over the epoch so far
                end(number, logs)
                if model.stop_training:
                    break
            return logs

        model.stop_training = False
        hooks.on_train_begin()
        for epoch in range(options["initial_epoch"], epochs):
            hooks.on_epoch_begin(epoch)
            logs = run(
                bench.train_step,
                batches.epoch(epoch),
                hooks.on_train_batch_begin,
                hooks.on_train_batch_end,
            )
            if validation:
                stop, model.stop_training = model.stop_training, False
                hooks.on_test_begin()
                tested = run(
                    bench.test_step,
                    validation.epoch(0),
                    hooks.on_test_batch_begin,
                    hooks.on_test_batch_end,
                )
                hooks.on_test_end(tested)
                logs = logs | {"val_loss": tested["loss"]}
                model.stop_training = stop
            hooks.on_epoch_end(epoch, logs)
            if model.stop_training:
                break
        model.optimizer.finalize_variable_values(model.trainable_weights)
        hooks.on_train_end(logs)


def train(
    network: Network, batches: Batches, validation: Batches | None, plan: Plan
) -> tuple[list[dict[str, float]], bool]:
    """Train `network`, and leave its best weights in it.

    Return the history, and whether the training ran to its end.
    """
    keeper = Keeper(plan.patience if validation else None, plan.checkpoint)
    with _workbench(network, plan) as bench, ExitStack() as cleanup:
        model, callbacks = bench.model, [*copy.deepcopy(list(plan.callbacks)), keeper]
        optimizer = model.optimizer if model.compiled else _optimizer(plan)
        wrapper = _Wrapper(model, optimizer=optimizer, loss=reported_loss, callbacks=callbacks)
        # SciKeras wants arrays to check. These stand in for the batches.
        placeholder = np.zeros((1, 1))
        wrapper.initialize(placeholder, placeholder)._ensure_compiled_model()
        if not optimizer.built:
            optimizer.build(model.trainable_variables)
        keeper.resume(model)
        first = plan.epochs if keeper.stopped else len(keeper.history)
        if isinstance(plan.optimizer, str):
            optimizer.learning_rate = plan.learning_rate
            if not plan.incremental:
                callbacks.append(Schedule(plan.learning_rate, len(batches), plan.epochs))
        if plan.verbose:
            progress = Progress(plan.epochs * len(batches), first * len(batches), plan.report)
            cleanup.callback(progress.bar.close)
            callbacks.append(progress)
        work = {"bench": bench, "batches": batches, "validation": validation}
        interrupted = False
        try:
            if first < plan.epochs:
                wrapper.fit(
                    placeholder, placeholder, epochs=plan.epochs, initial_epoch=first, **work
                )
        except KeyboardInterrupt:
            interrupted = True
        _settle(model, keeper, interrupted)
    return keeper.history, not (interrupted or keeper.diverged)


def take_back(network: Network, batches: Batches, held: np.ndarray, plan: Plan) -> None:
    """Learn briefly from the held-out rows, mixed with others so that nothing is forgotten."""
    others = np.random.default_rng(batches.seed).permutation(batches.rows)[: len(held)]
    short = Plan(2, plan.optimizer, plan.learning_rate / 3, patience=None)
    train(network, replace(batches, rows=np.concatenate([held, others])), None, short)


def retrain(
    network: Network, first_weights: list[np.ndarray], batches: Batches, plan: Plan
) -> None:
    """Train again from `first_weights`, but keep the present ones if that is cut short."""
    present = network.get_weights()
    network.set_weights(first_weights)
    if not train(network, batches, None, replace(plan, checkpoint=None))[1]:
        network.set_weights(present)


def _settle(model: Network, keeper: Keeper, interrupted: bool) -> None:
    """Keep the best weights, and say so if the training did not end as planned."""
    advice = "Lower learning_rate, or check the optimizer and callbacks."
    if keeper.diverged and not keeper.best:
        raise ValueError(f"The loss became NaN or diverged in the first epoch. {advice}")
    keeper.restore(model)
    if keeper.diverged:
        warnings.warn(
            f"The loss became NaN or diverged; keeping the best weights. {advice}", stacklevel=2
        )
    elif interrupted:
        warnings.warn("Training was interrupted; keeping the best weights so far.", stacklevel=2)


def _optimizer(plan: Plan) -> keras.optimizers.Optimizer:
    """Return a new optimizer. One that the user made keeps its own rate."""
    if not isinstance(plan.optimizer, str):
        given = plan.optimizer
        return keras.optimizers.deserialize(
            given if isinstance(given, dict) else keras.optimizers.serialize(given)
        )
    if plan.optimizer.lower() == "adam":
        return LazyAdam(plan.learning_rate, name="adam")
    try:
        config = {"learning_rate": plan.learning_rate}
        return keras.optimizers.get({"class_name": plan.optimizer.lower(), "config": config})
    except (TypeError, ValueError):
        raise ValueError(
            f"optimizer={plan.optimizer!r} is unknown. Use the name of a Keras optimizer, "
            "such as 'adam' or 'rmsprop', or an instance of one."
        ) from None


@contextmanager
def _workbench(network: Network, plan: Plan) -> Iterator[_Bench]:
    """Lend a copy of `network` to train, and take its weights back on success.

    Tracing costs as much as a small fit, so a copy that no user's code has touched
    is kept for later fits of the same spec. Incremental training uses `network`
    itself, which then keeps its optimizer and its trace.
    """
    if plan.incremental:
        before = [variable.numpy() for variable in network.trainable_weights]
        network.bench = network.bench or _Bench(network)
        try:
            yield network.bench
        except BaseException:
            _assign(network.trainable_weights, before)
            network.bench, network.compiled = None, False  # the optimizer may hold NaN
            raise
        return
    reusable = plan.optimizer == "adam" and not plan.callbacks
    with _idle_lock:
        bench = _idle.pop(network.spec, None) if reusable else None
    if bench is None:
        bench = _Bench(build_network(network.spec))
    else:
        for variable in bench.model.optimizer.variables:
            variable.assign(keras.ops.zeros(variable.shape, variable.dtype))
    _assign(_state(bench.model), _state(network))
    yield bench
    _assign(_state(network), _state(bench.model))
    with _idle_lock:
        if reusable:
            _idle[network.spec] = bench
        while (
            len(_idle) > _MAX_IDLE
            or sum(b.model.count_params() for b in _idle.values()) > _MAX_IDLE_WEIGHTS
        ):
            reusable = not _idle.popitem(last=False)
    if not reusable or network.count_params() > _MAX_IDLE_WEIGHTS // 8:
        gc.collect()  # earlier models wait in reference cycles, with all their weights


def _state(model: Network) -> list[keras.Variable]:
    """Return the weights and the dropout's seeds, without what compiling adds."""
    metrics = {id(variable) for variable in model.metrics_variables}
    return [variable for variable in model.variables if id(variable) not in metrics]


def _assign(variables: list[keras.Variable], values: list[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(keras.ops.convert_to_numpy(value))
