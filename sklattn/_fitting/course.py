"""The trainings that make up one fit."""

from __future__ import annotations

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from sklattn._backend import startup
from sklattn._data.batches import Batches
from sklattn._data.encoded import Encoded
from sklattn._data.split import split_rows
from sklattn._fitting.lesson import Lesson
from sklattn._fitting.settings import by_size
from sklattn._fitting.trainer import Plan, retrain, take_back, train
from sklattn._io.state import plain_optimizer
from sklattn._limits import ENOUGH_HELD_OUT
from sklattn._model.fitted import Fitted
from sklattn._model.runner import Runner
from sklattn._model.scorers import SCORERS
from sklattn._model.task import Calibrated
from sklattn._networks import Network, build_network

History = list[dict[str, Any]]


class Course:
    """Holds rows out, trains, calibrates, and wins those rows back."""

    def __init__(
        self,
        lesson: Lesson,
        model: Fitted,
        text: Encoded,
        batch_size: int,
        new: bool,
        incremental: bool,
    ) -> None:
        self.lesson, self.settings, self.model, self.text = lesson, lesson.settings, model, text
        self.incremental, self.seed = incremental, lesson.settings.draw_seed()
        if model.spec.body.recurrent_dropout and startup.has_gpu():
            warnings.warn(
                "recurrent_dropout above 0 turns the GPU's cuDNN kernels off, which makes "
                "training several times slower. Use dropout instead.",
                stacklevel=2,
            )
        self.examples = lesson.examples(model, text, self.seed, new, startup.FEW_SHAPES)
        self.network = self._network(new)
        self.every_row = Batches(
            rows=np.arange(len(text.corpus)),
            lengths=text.corpus.lengths,
            max_length=model.spec.max_length,
            make=self.examples.make,
            batch_size=batch_size,
            seed=self.seed,
            window=self.examples.window,
            by_step=text.by_step,
            few_shapes=startup.FEW_SHAPES,
        )

    def run(self) -> tuple[Fitted, History]:
        """Return the trained model, and a record of each epoch."""
        rows, held = self._split()
        batches = replace(self.every_row, rows=rows)
        validation = None
        if len(held):
            validation = replace(batches, rows=held, batch_size=2 * batches.batch_size, window=None)
        plan = self._plan(batches, held if len(held) else rows)
        settings = self.settings
        # A second training would escape the user's callbacks, so those rule it out.
        wins_back = settings.early_stopping == "auto" and len(held) > 0 and not settings.callbacks
        again = wins_back and len(self.text.corpus.codes) <= self.lesson.retrain_words
        enough = len(held) >= ENOUGH_HELD_OUT
        if again and not enough:  # so few rows would often choose a barely trained network
            plan = replace(plan, patience=None)
        first_weights = self.network.get_weights() if again else []
        history, complete = train(self.network, batches, validation, plan)
        model = self._calibrated(self._snapshot(self.network, rows), held)
        if complete and again:
            if enough:
                best = int(np.argmin([epoch["val_loss"] for epoch in history]))
                # A run whose rate falls to 0 needs twice the epochs to get as far.
                plan = replace(plan, epochs=min(plan.epochs, 2 * (best + 1)))
            retrain(self.network, first_weights, self.every_row, plan)
        elif complete and wins_back and enough:
            take_back(self.network, batches, held, plan)
        else:
            return model, history
        return replace(self._snapshot(self.network, self.every_row.rows), task=model.task), history

    def _network(self, new: bool) -> Network:
        """Return the network to train, with the weights that it starts from."""
        model = self.model
        if self.incremental and not new:
            return model.runner.network
        network = build_network(model.spec, self.seed)
        network.assign(model.runner.weights())
        if new:
            weights = network.named_weights().items()
            own = {name.removeprefix("embedding/"): values for name, values in weights}
            first = model.reader.first_weights(self.text, own, self.seed)
            network.assign({f"embedding/{name}": values for name, values in first.items()})
            if self.examples.bias is not None:
                network.assign({"head/bias": self.examples.bias})
        return network

    def _split(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the training rows and the held-out ones."""
        rows, strata = self.every_row.rows, self.examples.strata
        if self.incremental or not self.settings.early_stopping:
            return rows, rows[:0]
        return split_rows(
            self.text.corpus.duplicate_groups(),
            np.zeros_like(rows) if strata is None else strata,
            self.settings.validation_fraction,
            np.random.default_rng(self.seed),
        )

    def _plan(self, batches: Batches, shown: np.ndarray) -> Plan:
        settings, report = self.settings, self.examples.report
        epochs = by_size(settings.epochs, len(batches.rows), self.lesson.epochs)
        plan = Plan(
            epochs=1 if self.incremental else epochs,
            optimizer=settings.optimizer,
            learning_rate=float(settings.learning_rate),
            patience=max(2, epochs // 2) if settings.patience == "auto" else int(settings.patience),
            callbacks=settings.callbacks or (),
            incremental=self.incremental,
            checkpoint=self._checkpoint(batches.rows),
            verbose=settings.verbose,
        )
        if report and settings.verbose > 1:
            return replace(plan, report=lambda net: report(self._snapshot(net, shown), shown))
        return plan

    def _checkpoint(self, rows: np.ndarray) -> Path | None:
        """Name a file by all that the result depends on, so that no other fit picks it up."""
        if self.settings.checkpoint_dir is None or self.incremental:
            return None
        ignored = ("verbose", "callbacks", "checkpoint_dir", "embeddings", "random_state")
        parameters = {k: v for k, v in self.settings.parameters.items() if k not in ignored}
        parameters["optimizer"] = plain_optimizer(self.settings.optimizer)
        data = [joblib.hash(batch) for batch in replace(self.every_row, window=None).epoch(0)]
        network = self.model.spec.flat(), self.network.named_weights()
        folder = Path(self.settings.checkpoint_dir)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{joblib.hash([parameters, network, rows, self.seed, data])}.npz"

    def _snapshot(self, network: Network, rows: np.ndarray) -> Fitted:
        """Return the model with the weights of `network`, and with scorers fitted on `rows`."""
        model, weights = self.model, self.examples.weights
        runner = Runner(model.spec, network.named_weights(), network if self.incremental else None)
        if weights is None:
            return replace(model, runner=runner)
        wanted = [kind for kind in SCORERS if kind.suits(self.settings.parameters)]
        scorers = [kind.fit(self.text, self.lesson.data.targets, weights, rows) for kind in wanted]
        return replace(model, runner=runner, scorers=tuple(scorers))

    def _calibrated(self, model: Fitted, held: np.ndarray) -> Fitted:
        weights = self.examples.weights
        if weights is None or not (len(held) and isinstance(model.task, Calibrated)):
            return model
        outputs, targets = model.outputs(self.text, held), self.lesson.data.targets[held]
        return replace(model, task=model.task.calibrated(outputs, targets, weights[held]))
