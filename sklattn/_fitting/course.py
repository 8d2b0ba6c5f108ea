"""The trainings that make up one fit."""

from __future__ import annotations

import math
import warnings
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np

from sklattn._backend import startup
from sklattn._data.batches import Batches
from sklattn._data.encoded import Encoded
from sklattn._data.split import split_rows
from sklattn._fitting.assembly import Assembly
from sklattn._fitting.lesson import Examples, Lesson
from sklattn._fitting.outcome import Interrupted, Outcome
from sklattn._fitting.policy import Policy, choose_policy
from sklattn._fitting.settings import by_size
from sklattn._fitting.trainer import Phase, training
from sklattn._io.state import plain_optimizer
from sklattn._limits import ENOUGH_HELD_OUT
from sklattn._model import coverage
from sklattn._model.fitted import Fitted
from sklattn._model.runner import Runner
from sklattn._networks import Network, build_network

_FINE_TUNING_EPOCHS = {200: 12, 5_000: 4, 200_000: 1}


class Course:
    """Holds rows out, trains, calibrates, and wins those rows back."""

    def __init__(
        self,
        lesson: Lesson,
        model: Fitted,
        text: Encoded,
        most_rows: int,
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
        self.network, self._groups = self._network(new), text.corpus.duplicate_groups()
        n_rows = len(self.examples.labelled or text.corpus)  # unlabelled ones may stay out
        self.every_row = Batches(
            rows=np.arange(n_rows),
            lengths=text.corpus.lengths,
            max_length=model.spec.max_length,
            make=self.examples.make,
            batch_size=min(
                most_rows, by_size(self.settings.batch_size, n_rows, lesson.batch_sizes)
            ),
            seed=self.seed,
            windows=self.examples.windows,
            few_shapes=startup.FEW_SHAPES,
        )

    def run(self, epochs_done: int) -> Outcome:
        """Train. An incremental fit numbers its epoch after the `epochs_done` before it."""
        settings, (rows, held) = self.settings, self._split()
        epochs, policy = self._plan(len(rows), len(np.unique(self._groups[held])))
        early = self.examples
        if early.without and len(held):
            early = early.without(held)
        labelled = early.labelled
        assembly = labelled and Assembly(labelled, settings.parameters, self.seed, self.incremental)
        first = self._first_phase(early, rows, held, epochs, policy)
        if self.incremental:
            first = replace(first, first_epoch=epochs_done, epochs=epochs_done + 1)
        with training(self.network, settings, self.incremental) as trainer:
            went = trainer.train(first)
            model = self._snapshot(trainer.model)
            try:
                if assembly:
                    model = (
                        assembly.calibrated(model, held)
                        if went.interrupt
                        else assembly.first(model, rows, held)
                    )
                yielded = went.stopped_by_callback and policy.yields
                if policy.second_phase and not (went.cut_short or yielded):
                    second = self._top_up(rows, held)
                    if policy.second_phase == "refit":
                        trainer.model.set_weights(self.network.get_weights())
                        length = policy.refit_epochs(epochs, went.epochs_to_best or epochs)
                        second = Phase("refit", self.every_row, length, report=first.report)
                    went = trainer.train(second)
                    if not (went.cut_short or went.stopped_by_callback):
                        kept = self._snapshot(trainer.model)
                        if assembly and self.examples.labelled:
                            whole = replace(assembly, data=self.examples.labelled)
                            kept = whole.final(kept, model, rows)
                        model = kept
            except KeyboardInterrupt as interrupt:  # between the phases
                went.interrupt = interrupt
            outcome = Outcome(model, trainer.history, coverage.pretrained_share(self.text))
            if went.interrupt:
                raise Interrupted(outcome, went.interrupt)
        if self.incremental:  # the network lives on, with its optimizer, and a user may hold it
            self.model.runner.adopt(self.network)
            return replace(outcome, model=replace(model, runner=self.model.runner))
        return outcome

    def _plan(self, n_rows: int, n_held: int) -> tuple[int, Policy]:
        """Return the first phase's epochs, and the policy."""
        settings, n_words = self.settings, self.text.corpus.offsets[len(self.every_row.rows)]
        cheap = n_words <= self.lesson.retrain_words and not settings.fine_tunes
        alone = not settings.parameters.get("linear")
        # Beside an encoder the linear part adds little, so it cannot make up for few rows held out.
        alone |= bool(self.model.spec.gist_width) and cheap and n_held < ENOUGH_HELD_OUT
        by_rows = _FINE_TUNING_EPOCHS if settings.fine_tunes else self.lesson.epochs
        epochs = 1 if self.incremental else by_size(settings.epochs, n_rows, by_rows)
        if settings.epochs == "auto" and not (cheap or alone or settings.fine_tunes):
            epochs = math.ceil(epochs * 0.6)  # the linear part takes that time
        return epochs, choose_policy(
            early_stopping=settings.early_stopping,
            refit=settings.refit,
            patience=settings.patience,
            epochs=epochs,
            n_held=n_held,
            cheap=cheap,
            alone=alone,
        )

    def _network(self, new: bool) -> Network:
        """Return the network to train, with the weights that it starts from."""
        model = self.model
        if self.incremental and not new:
            return model.runner.network()
        network = build_network(model.spec, self.seed)
        network.assign(model.runner.weights())
        if new:
            weights = network.named_weights().items()
            own = {name.removeprefix("embedding/"): values for name, values in weights}
            first = model.reader.first_weights(self.text, own, self.seed)
            network.assign({f"embedding/{name}": values for name, values in first.items()})
            if self.examples.bias is not None:
                network.assign({"head/bias": self.examples.bias})
            if self.examples.labelled:
                # Few rows could not undo random weights on an encoder's many features, and a
                # category that training never met should add nothing.
                kernel = own["head/kernel"].copy()
                kernel[0 if model.spec.gist_width else model.spec.pooled_width :] = 0
                network.assign({"head/kernel": kernel})
        return network

    def _split(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the training rows and the held-out ones."""
        rows, strata = self.every_row.rows, self.examples.strata
        if self.incremental or not self.settings.early_stopping:
            return rows, rows[:0]
        strata = np.zeros_like(rows) if strata is None else strata
        _, held = split_rows(
            self._groups[: len(strata)],
            strata,
            self.settings.validation_fraction,
            np.random.default_rng(self.seed),
        )
        return np.setdiff1d(rows, held), held

    def _first_phase(
        self, examples: Examples, rows: np.ndarray, held: np.ndarray, epochs: int, policy: Policy
    ) -> Phase:
        batches, report = replace(self.every_row, rows=rows, make=examples.make), examples.report
        phase = Phase("train", batches, epochs, checkpoint=self._checkpoint(rows))
        if len(held):
            validation = replace(
                batches, rows=held, batch_size=2 * batches.batch_size, windows=None
            )
            phase = replace(phase, validation=validation, patience=policy.patience)
        if report and self.settings.verbose > 1:
            shown = held if len(held) else rows
            return replace(phase, report=lambda net: report(self._snapshot(net), shown))
        return phase

    def _top_up(self, rows: np.ndarray, held: np.ndarray) -> Phase:
        """Learn briefly from the held-out rows, mixed with others so that nothing is forgotten."""
        n_others = None if self.examples.without else len(held)  # every guess has changed
        mixed = np.append(held, np.random.default_rng(self.seed).permutation(rows)[:n_others])
        return Phase("top-up", replace(self.every_row, rows=mixed), epochs=2, rate_share=1 / 3)

    def _checkpoint(self, rows: np.ndarray) -> Path | None:
        """Name a file by all that the result depends on, so that no other fit picks it up."""
        if self.settings.checkpoint_dir is None or self.incremental:
            return None
        ignored = ["verbose", "callbacks", "checkpoint_dir", "encoder_cache", "random_state"]
        ignored += ["embeddings", "encoder"]  # the batches and the weights stand for these
        parameters = {k: v for k, v in self.settings.parameters.items() if k not in ignored}
        parameters["optimizer"] = plain_optimizer(self.settings.optimizer)
        data = [joblib.hash(batch) for batch in replace(self.every_row, windows=None).epoch(0)]
        network = self.model.spec.flat(), self.network.named_weights()
        folder = Path(self.settings.checkpoint_dir).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{joblib.hash([parameters, network, rows, self.seed, data])}.npz"

    def _snapshot(self, network: Network) -> Fitted:
        """Return the model with the weights of `network`."""
        return replace(self.model, runner=Runner(self.model.spec, network.named_weights()))
