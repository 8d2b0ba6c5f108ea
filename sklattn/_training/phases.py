"""The phases in which a plan trains a network."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic

import joblib
import numpy as np

from sklattn._data.batches import Batches
from sklattn._keras import startup
from sklattn._keras.callbacks import BestWeights
from sklattn._keras.models import NO_DROPOUT, Network, build_network
from sklattn._keras.optimizer import plain_optimizer
from sklattn._keras.trainer import Phase, Trainer, TrainerSettings, training
from sklattn._limits import MAX_GPU_STEPS
from sklattn._model.runner import Runner
from sklattn._nn.spec import fields_of
from sklattn._training.build import initial_weights
from sklattn._training.objective import Examples
from sklattn._training.plan import Plan
from sklattn._training.prepare import M, Prepared

#: A top-up is short and slow enough that the first phase's validation still describes the result.
_TOP_UP_EPOCHS, _TOP_UP_RATE = 2, 1 / 3
#: A training loss under this share of the validation loss shows that a network memorises.
_OVERFITTING = 0.75


def _without_dropout(batches: Batches) -> Batches:
    def make(rows: np.ndarray, width: int, starts: np.ndarray | None) -> Any:
        inputs, *rest = batches.make(rows, width, starts)
        return inputs | {NO_DROPOUT: np.ones(len(rows), np.float32)}, *rest

    return replace(batches, make=make)


class TrainingRun(Generic[M]):
    """Carries out a plan. Each phase returns `model` with the weights that it has trained."""

    _network: Network
    _trainer: Trainer
    _first: BestWeights
    _first_phase: Phase

    def __init__(self, plan: Plan, prepared: Prepared[M], examples: Examples) -> None:
        model, text, seed = prepared.model, prepared.text, prepared.seed
        self._plan, self._prepared, self._examples = plan, prepared, examples
        self._settings, self._model, self._seed = prepared.objective.settings, model, seed
        self._is_partial, self._drops = plan.mode == "partial_fit", True
        lengths = text.corpus.lengths
        if startup.has_gpu() and lengths.max() > MAX_GPU_STEPS:
            if not examples.windows:
                raise ValueError(
                    f"A GPU trains on at most {MAX_GPU_STEPS:,} words of a row, and this model "
                    "reads each whole. Set max_length, or CUDA_VISIBLE_DEVICES=-1 to use the CPU."
                )
            lengths = np.minimum(lengths, MAX_GPU_STEPS)  # which shortens only the validation
        self._all_rows = Batches(
            np.union1d(plan.training_rows, plan.validation_rows),
            lengths,
            model.spec.max_length,
            examples.make,
            plan.batch_size,
            seed,
            examples.windows,
            startup.FEW_SHAPES,
        )
        #: The result of the first phase, even if Ctrl-C has ended it.
        self.best: M | None = None
        self.history: list[dict[str, Any]] = []

    def _first_network(self) -> Network:
        """Return the network to train, with the weights that it starts from."""
        model, objective, is_new = self._model, self._prepared.objective, self._prepared.is_new
        if self._is_partial and not is_new:
            return model.runner.network()
        network = build_network(model.spec, self._seed)
        network.assign(model.runner.weights())
        if is_new:
            random, text = network.named_weights(), self._prepared.text
            network.assign(
                initial_weights(objective, model, text, self._examples, random, self._seed)
            )
        return network

    @contextmanager
    def training(self) -> Iterator[None]:
        """Let the phases train the network. If the block raises, an earlier one is as it was."""
        network = self._first_network()
        asked = vars(self._settings) | {"learning_rate": self._plan.learning_rate}
        settings = TrainerSettings(**fields_of(TrainerSettings, asked))
        with training(network, settings, keeps_optimizer=self._is_partial) as trainer:
            self._network, self._trainer, self.history = network, trainer, trainer.history
            yield

    def first_phase(self, epochs_done: int, examples: Examples | None = None) -> M:
        """Train on the training rows, as any other `examples` give them, and validate."""
        plan, held = self._plan, self._plan.validation_rows
        batches = self._batches(plan.training_rows, examples)
        phase = Phase("train", batches, epochs_done + plan.epochs, epochs_done, report=self._report)
        if len(held):
            validation = replace(batches, rows=held, batch_size=2 * plan.batch_size, windows=None)
            validation = replace(validation, make=self._examples.make_to_validate or batches.make)
            phase = replace(phase, validation=validation, patience=plan.patience)
        self._first_phase = phase
        self._first = self._trainer.train(replace(phase, checkpoint=self._checkpoint()))
        self.best = self._snapshot(self._trainer.model)
        if self._first.interrupt:
            raise self._first.interrupt
        return self.best

    def may_retry(self) -> bool:
        """Return whether a retry is planned, and the first phase ran out without overfitting."""
        first = self._first
        if not self._plan.retry_epochs or first.diverged or first.stopped_by_callback:
            return False
        return any(
            not last["loss"] < _OVERFITTING * last["val_loss"] for last in first.history[-1:]
        )

    def retry(self) -> M | None:
        """Repeat the first phase for longer and without dropout. Return None if that is no better.

        Dropout keeps a network from memorising. It also keeps one from finding words that matter
        only together. If the retry is better, the later phases go without dropout too.
        """
        epochs, model = self._plan.retry_epochs, self._trainer.model
        batches, earlier = _without_dropout(self._first_phase.batches), model.get_weights()
        phase = replace(self._first_phase, name="retry", batches=batches, epochs=epochs)
        result = self._train_anew(
            replace(phase, patience=epochs // 2 if phase.validation else None)
        )
        if result.diverged or result.stopped_by_callback or result.val_loss >= self._first.val_loss:
            model.set_weights(earlier)
            return None
        self._plan, self._drops = self._plan.after_retry(), False
        self._first, self.best = result, self._snapshot(model)
        return self.best

    def fold(self, rows: np.ndarray, examples: Examples | None = None) -> M:
        """Train from the first weights again, on those of its rows that are among `rows`."""
        if self._first.diverged and self.best:
            return self.best
        batches = self._batches(np.intersect1d(self._all_rows.rows, rows), examples)
        self._train_anew(Phase("fold", batches, self._refit_epochs))
        return self._snapshot(self._trainer.model)

    def end_callbacks(self) -> None:
        """Tell the user's callbacks that the fit is over, so that further folds go unseen."""
        self._trainer.user_callbacks.end()

    def second_phase(self, has_new_targets: bool = False) -> M | None:
        """Win the validation rows back. Return None if that is not planned, or is cut short.

        If the training rows' targets are new since the first phase, a top-up takes all of those.
        """
        plan, first = self._plan, self._first
        was_stopped = first.stopped_by_callback and not plan.insists
        if plan.second_phase is None or first.diverged or was_stopped:
            return None
        if plan.second_phase == "refit":
            batches = self._batches(self._all_rows.rows)
            result = self._train_anew(
                Phase("refit", batches, self._refit_epochs, report=self._report)
            )
        else:
            result = self._train(self._top_up(has_new_targets))
        if result.diverged or result.stopped_by_callback:
            return None
        return self._snapshot(self._trainer.model)

    def finished(self, model: M) -> M:
        """Return `model`. After a partial fit it keeps the Keras model, with its optimizer."""
        if not self._is_partial:
            return model
        self._model.runner.set_keras_model(self._network)
        return replace(model, runner=self._model.runner)

    def _batches(self, rows: np.ndarray, examples: Examples | None = None) -> Batches:
        batches = replace(self._all_rows, rows=rows, make=(examples or self._examples).make)
        return batches if self._drops else _without_dropout(batches)

    @property
    def _refit_epochs(self) -> int:
        return self._plan.refit_epochs(self._first.epochs_to_best or self._plan.epochs)

    def _train(self, phase: Phase) -> BestWeights:
        result = self._trainer.train(phase)
        if result.interrupt:
            raise result.interrupt
        return result

    def _train_anew(self, phase: Phase) -> BestWeights:
        self._trainer.model.set_weights(self._network.get_weights())
        return self._train(phase)

    def _top_up(self, takes_all: bool) -> Phase:
        """Learn briefly from the held-out rows, mixed with others so that nothing is forgotten."""
        held = self._plan.validation_rows
        others = np.random.default_rng(self._seed).permutation(self._plan.training_rows)
        if not takes_all:
            others = others[: len(held)]
        batches = self._batches(np.append(held, others))
        return Phase("top-up", batches, _TOP_UP_EPOCHS, rate_share=_TOP_UP_RATE)

    def _report(self, network: Network) -> str | None:
        if not self._examples.report or self._settings.verbose < 2:
            return None
        rows = np.append(self._plan.validation_rows, self._plan.training_rows)
        return self._examples.report(self._snapshot(network), rows)

    def _checkpoint(self) -> Path | None:
        """Name a file by all that the result depends on, so that no other fit picks it up."""
        settings = self._settings
        if settings.checkpoint_dir is None or self._is_partial:
            return None
        ignored = ["verbose", "callbacks", "checkpoint_dir", "encoder_cache", "random_state"]
        ignored += ["embeddings", "encoder"]  # the batches and the weights stand for these
        parameters = {k: v for k, v in vars(settings).items() if k not in ignored}
        parameters["optimizer"] = plain_optimizer(settings.optimizer)
        parameters["plan"] = str(self._plan)  # "auto" depends on the device
        data = [joblib.hash(batch) for batch in replace(self._all_rows, windows=None).epoch(0)]
        network = self._model.spec.flat(), self._network.named_weights()
        folder = Path(settings.checkpoint_dir).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        name = joblib.hash([parameters, network, self._plan.training_rows, self._seed, data])
        return folder / f"{name}.npz"

    def _snapshot(self, network: Network) -> M:
        return replace(self._model, runner=Runner(self._model.spec, network.named_weights()))
