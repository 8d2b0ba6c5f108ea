"""The one training path, and the only module that imports SciKeras."""

from __future__ import annotations

import copy
import gc
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from scikeras.wrappers import BaseWrapper

from sklattn import _backend
from sklattn._engine.batches import Batches
from sklattn._engine.callbacks import Keeper, Progress, Schedule
from sklattn._networks import Network, build_network
from sklattn._networks.base import reported_loss

#: Compiled networks kept for later fits of the same shape, and the most weights in all.
_MAX_IDLE, _MAX_IDLE_WEIGHTS = 8, 12_000_000
_idle: OrderedDict[Any, Network] = OrderedDict()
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


class _Wrapper(BaseWrapper):
    """SciKeras compiles the model and routes the callbacks; the batches are ours.

    It is never given a ``random_state``, with which it would change global state.
    """

    def _fit_keras_model(self, X: Any, y: Any, **options: Any) -> None:
        batches, validation, first = options["batches"], options["validation"], options["initial_epoch"]
        self.model_.fit(
            _backend.feed(batches, first),
            steps_per_epoch=len(batches),
            validation_data=validation and _backend.feed(validation, None),
            validation_steps=validation and len(validation),
            initial_epoch=first,
            epochs=options["epochs"],
            callbacks=self._fit_callbacks,
            shuffle=False,
            verbose=0,
        )


def train(
    network: Network, batches: Batches, validation: Batches | None, plan: Plan
) -> tuple[list[dict[str, float]], bool]:
    """Train `network`, and leave its best weights in it.

    Return the history, and whether the training ran to its end.
    """
    keeper = Keeper(plan.patience if validation else None, plan.checkpoint)
    with _workbench(network, plan) as model:
        callbacks = [*copy.deepcopy(list(plan.callbacks)), keeper]
        wrapper = _Wrapper(
            model,
            optimizer=model.optimizer if model.compiled else _optimizer(plan),
            loss=reported_loss,
            callbacks=callbacks,
            compile__jit_compile="auto" if _backend.FEW_SHAPES else False,
            compile__auto_scale_loss=False,
        )
        # SciKeras wants arrays to check. These stand in for the batches.
        placeholder = np.zeros((1, 1))
        wrapper.initialize(placeholder, placeholder)._ensure_compiled_model()
        if not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        keeper.resume(model)
        first = plan.epochs if keeper.stopped else len(keeper.history)
        if isinstance(plan.optimizer, str) and not plan.incremental:
            model.optimizer.learning_rate = plan.learning_rate
            callbacks.append(Schedule(plan.learning_rate, len(batches), plan.epochs))
        if plan.verbose:
            callbacks.append(Progress(plan.epochs * len(batches), first * len(batches), plan.report))
        interrupted = False
        try:
            if first < plan.epochs:
                wrapper.fit(
                    placeholder, placeholder, batches=batches, validation=validation, epochs=plan.epochs, initial_epoch=first
                )
        except KeyboardInterrupt:
            interrupted = True
            _backend.sync(model)
        finally:
            if plan.verbose:
                callbacks[-1].bar.close()
        _settle(model, keeper, interrupted)
    return keeper.history, not (interrupted or keeper.diverged)


def take_back(network: Network, batches: Batches, held: np.ndarray, plan: Plan) -> None:
    """Learn from the held-out rows too, mixed with others so that nothing is forgotten."""
    others = np.random.default_rng(batches.seed).permutation(batches.rows)[: len(held)]
    short = Plan(epochs=2, optimizer=plan.optimizer, learning_rate=plan.learning_rate / 3, patience=None)
    train(network, replace(batches, rows=np.concatenate([held, others])), None, short)


def _settle(model: Network, keeper: Keeper, interrupted: bool) -> None:
    """Keep the best weights, and say so if the training did not end as planned."""
    advice = "Lower learning_rate, or check the optimizer and callbacks."
    if keeper.diverged and not keeper.best:
        raise ValueError(f"The loss became NaN or diverged in the first epoch. {advice}")
    keeper.restore(model)
    kept = f"the weights of epoch {keeper.best_epoch + 1}" if keeper.best else "the weights so far"
    if keeper.diverged:
        warnings.warn(f"The loss became NaN or diverged; keeping {kept}. {advice}", stacklevel=2)
    elif interrupted:
        warnings.warn(f"Training was interrupted; keeping {kept}.", stacklevel=2)


def _optimizer(plan: Plan) -> keras.optimizers.Optimizer:
    """Return a new optimizer. One that the user made keeps its own rate."""
    if not isinstance(plan.optimizer, str):
        given = plan.optimizer
        return keras.optimizers.deserialize(
            given if isinstance(given, dict) else keras.optimizers.serialize(given)
        )
    if plan.optimizer.lower() == "adam":
        return _backend.LazyAdam(plan.learning_rate, name="adam")
    try:
        config = {"learning_rate": plan.learning_rate}
        return keras.optimizers.get({"class_name": plan.optimizer.lower(), "config": config})
    except (TypeError, ValueError):
        raise ValueError(
            f"optimizer={plan.optimizer!r} is unknown. Use the name of a Keras optimizer, "
            "such as 'adam' or 'rmsprop', or an instance of one."
        ) from None


@contextmanager
def _workbench(network: Network, plan: Plan) -> Iterator[Network]:
    """Lend a copy of `network` to train, and take its weights back on success.

    Tracing the training step costs more than a small fit, so a copy that no
    user's code has touched is kept, and later fits of the same spec reuse its trace.
    """
    if plan.incremental:
        before = [variable.numpy() for variable in network.trainable_weights]
        try:
            yield network
        except BaseException:
            _assign(network.trainable_weights, before)
            network.compiled = False  # its optimizer's moments may be NaN
            raise
        return
    key = (network.spec, plan.optimizer) if plan.optimizer == "adam" and not plan.callbacks else None
    with _idle_lock:
        model = _idle.pop(key, None) or build_network(network.spec)
    _assign(model.variables, network.variables)
    if model.compiled:
        for variable in model.optimizer.variables:
            variable.assign(keras.ops.zeros(variable.shape, variable.dtype))
    yield model
    _assign(network.variables, model.variables)
    with _idle_lock:
        if key:
            _idle[key] = model
        discarded = key is None
        while len(_idle) > _MAX_IDLE or sum(m.count_params() for m in _idle.values()) > _MAX_IDLE_WEIGHTS:
            discarded = bool(_idle.popitem(last=False))
    if discarded or network.count_params() > _MAX_IDLE_WEIGHTS // 8:
        gc.collect()  # earlier models wait in reference cycles, with all their weights


def _assign(variables: list[keras.Variable], values: list[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(keras.ops.convert_to_numpy(value))
