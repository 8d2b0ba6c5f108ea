"""One run of epochs. Some rows are held out for its first part, and then join the others."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic

import joblib
import numpy as np

from sklattn._data.batches import Batches
from sklattn._keras import startup
from sklattn._keras.best_weights import BestWeights
from sklattn._keras.models import Network, build_network
from sklattn._keras.optimizer import has_own_rate, plain_optimizer
from sklattn._keras.trainer import DECAY, Span, Trainer, TrainerSettings, training
from sklattn._limits import MAX_GPU_STEPS
from sklattn._model.runner import Runner
from sklattn._training.objective import Examples
from sklattn._training.plan import JOINED_SHARE, Plan, by_size
from sklattn._training.prepare import M, Prepared

#: A training loss under this share of the validation loss shows that a network memorises.
_OVERFITTING = 0.75
#: A network that explains less of its own training rows has not fitted them. With many rows it has
#: had many steps and cannot memorise, so there only one that has not begun to fit counts.
_LEAST_FIT = {400: 0.8, 1_000: 0.6, 10_000: 0.05}
#: Further epochs end once it explains this share.
_FITTED = 0.95
#: A network has learned once its validation loss is under the first, or falls by no such factor.
_LEARNED, _LEAST_GAIN = 0.003, 0.975
#: An epoch that the held-out rows have joined shows them this often, as they have missed others.
_SHOWINGS = 2
_ADVICE = "Lower learning_rate, or check the optimizer and callbacks."


def _spans(n_epochs: int, start: float = 0.0) -> list[Span]:
    """Share what is left of the schedule among that many epochs."""
    ends = np.linspace(start, 1, n_epochs + 1).tolist()
    return list(pairwise(ends))


class TrainingRun(Generic[M]):
    """Carries out a plan: `validate`, and then `finish`. Each gives the model as it then is."""

    _network: Network
    _trainer: Trainer
    _best: BestWeights

    def __init__(self, plan: Plan, prepared: Prepared[M], examples: Examples) -> None:
        model, lengths = prepared.model, prepared.text.corpus.lengths
        self._plan, self._prepared, self._examples = plan, prepared, examples
        self._settings, self._model, self._seed = prepared.objective.settings, model, prepared.seed
        if plan.on_gpu and lengths.max() > MAX_GPU_STEPS and not examples.windows:
            raise ValueError(
                f"A GPU trains on at most {MAX_GPU_STEPS:,} words of a row, and this model reads "
                "each whole. Set max_length, or CUDA_VISIBLE_DEVICES=-1 to use the CPU."
            )
        rows, size = np.union1d(plan.training_rows, plan.validation_rows), plan.batch_size
        make, limit = examples.make, model.spec.max_length
        self._all_rows = Batches(rows, lengths, limit, make, size, self._seed, examples.windows)
        self._all_rows = replace(self._all_rows, few_shapes=startup.FEW_SHAPES)
        #: The number of the next epoch, and the share of the schedule that is done.
        self._number, self._done = prepared.epochs_done, 0.0
        self._has_diverged = self._is_stopped = False
        self._drops = True
        self.history: list[dict[str, Any]] = []
        self.callbacks: list[Any] = []
        #: The result of `validate`, even if Ctrl-C has ended it.
        self.first: M | None = None

    @contextmanager
    def training(self) -> Iterator[None]:
        """Let the block train the network. If it raises, an earlier network is as it was."""
        given, plan, network = self._settings, self._plan, self._first_network()
        logged = ["loss", *(["accuracy"] if self._model.task.kind == "classification" else [])]
        if self._validation() is not None:
            logged += [f"val_{name}" for name in logged + ["score"] * bool(self._prepared.score)]
        keeps_rate = given.learning_rate == "auto" and has_own_rate(given.optimizer)
        rate = None if keeps_rate else plan.learning_rate
        settings = TrainerSettings(
            given.optimizer, rate, given.callbacks, given.verbose, plan.epochs, logged
        )
        settings = replace(settings, loss=vars(given).get("loss"), task=self._model.task)
        with training(network, settings, keeps_optimizer=plan.mode == "partial_fit") as trainer:
            self._network, self._trainer, self._best = network, trainer, BestWeights(trainer.model)
            self.callbacks = trainer.callbacks.all
            yield
        if plan.mode == "partial_fit":  # the Keras model lives on, with its optimizer
            self._model.runner.set_keras_model(network)
        else:  # or they would keep the trained copy and its optimizer alive
            for callback in self.callbacks:
                callback.set_model(None)

    def validate(
        self, examples: Examples | None = None, fit_of: Callable[[M], float] | None = None
    ) -> M:
        """Train without the held-out rows, on any other `examples` of the others.

        If `fit_of` then finds that it explains little of those, it goes on at the same rate.
        """
        plan, path, first_number = self._plan, self._checkpoint(), self._number
        make = (examples or self._examples).make
        batches = replace(self._all_rows, rows=plan.training_rows, make=make)
        resumed = self._trainer.begin(first_number, len(batches))
        if path and path.exists():
            vars(self).update(self._best.load(path))
        if resumed > self._number:
            self._number, self._done = resumed, (resumed - first_number) / plan.epochs
        spans = _spans(plan.epochs)[: plan.first_epochs if plan.joins else None]
        if plan.joins and plan.epochs == 1:
            spans = [(0, len(plan.training_rows) / len(self._all_rows.rows))]
        try:
            for number, span in enumerate(spans, 1):
                if span[1] <= self._done + 1e-9 or self._is_over(plan.patience):
                    continue
                self._epoch(batches, span, self._validation())
                if fit_of and plan.extra_epochs and number == plan.first_epochs:
                    self._extend(batches, fit_of)
                if path and not self._has_diverged:
                    names = "history", "_number", "_done", "_is_stopped", "_drops"
                    self._best.save(path, {name: vars(self)[name] for name in names})
            if plan.until_learned and not plan.joins and self._done < 1:
                self._best.restore()
                for span in self._last_spans():
                    if not self._is_over(None):
                        self._epoch(batches, span, self._validation())
        except KeyboardInterrupt:
            self._best.restore()
            self.first = self._snapshot()
            raise
        if plan.keeps_best or self._is_over(plan.patience):
            self._best.restore()
        if not self._goes_on():
            self._end()  # a callback may put its own best weights back
        self.first = self._snapshot()
        return self.first

    def finish(self) -> M:
        """Learn the held-out rows too, if that is planned and the training has not been ended."""
        plan, trainer = self._plan, self._trainer
        assert self.first
        if not self._goes_on():
            return self.first
        trainer.callbacks.end_validation(replays_rates=plan.refits)
        if plan.refits:
            spans = self._restart()
        elif plan.epochs == 1:  # they are the last rows of that epoch
            spans, held = [], replace(self._all_rows, rows=plan.validation_rows)
            trainer.train(held, self._number, (self._done, 1))
        elif self._is_over(plan.patience):
            spans = self._last_spans()
        else:
            spans = _spans(plan.epochs - plan.first_epochs, self._done)
        again = np.tile(plan.validation_rows, (_SHOWINGS - 1) * plan.joins)
        batches = replace(self._all_rows, rows=np.append(self._all_rows.rows, again))
        for span in spans:
            if not self._is_over(None):
                self._epoch(batches, span, phase="refit" if plan.refits else "train")
        self._end()
        is_cut_short = self._has_diverged or (self._is_stopped and plan.refits)
        return self.first if is_cut_short else self._snapshot()

    def fold(self, rows: np.ndarray, examples: Examples) -> M:
        """Train again on those of its rows that are among `rows`, apart from the history."""
        if self._has_diverged and self.first:
            return self.first
        rows = np.intersect1d(self._all_rows.rows, rows)
        batches = replace(self._all_rows, rows=rows, make=examples.make, drops=self._drops)
        for number, span in enumerate(self._restart()):
            self._trainer.epoch(number, batches, span)
        return self._snapshot()

    def kept(self, model: M) -> M:
        """Return `model`. After a partial fit it has the runner that holds the Keras model."""
        is_partial = self._plan.mode == "partial_fit"
        return replace(model, runner=self._model.runner) if is_partial else model

    def _extend(self, batches: Batches, fit_of: Callable[[M], float]) -> None:
        """Dropout stops memorising, but also the finding of words that matter only together."""
        last, best, planned = self.history[-1], self._best, self._best.n_epochs
        if self._is_over(None) or last["loss"] < _OVERFITTING * last["val_loss"]:
            return
        if fit_of(self._snapshot()) >= by_size(len(batches.rows), _LEAST_FIT):
            return
        self._drops = False
        for _ in range(self._plan.extra_epochs):
            self._epoch(batches, (self._done, self._done), self._validation())
            if self._is_over(None) or fit_of(self._snapshot()) > _FITTED:
                break
        best.restore()
        self._drops, best.n_epochs = best.best_epoch <= planned, best.best_epoch

    def _epoch(
        self, batches: Batches, span: Span, validation: Batches | None = None, phase: str = "train"
    ) -> None:
        score, rows = self._prepared.score, self._plan.validation_rows
        scorer = (lambda: score(self._snapshot(), rows)) if score else None
        batches = replace(batches, drops=self._drops)
        logs = self._trainer.epoch(self._number, batches, span, validation, scorer)
        self._number, self._done = self._number + 1, span[1]
        self._is_stopped = bool(self._trainer.model.stop_training)
        self.history.append(logs | {"phase": phase})
        if not self._best.note(logs):
            if not self._best.n_epochs:
                raise ValueError(f"The loss became NaN or diverged in the first epoch. {_ADVICE}")
            self._has_diverged = True
            problem = "The loss became NaN or diverged; keeping the best weights."
            warnings.warn(f"{problem} {_ADVICE}", stacklevel=2)
        elif self._examples.report and self._settings.verbose > 1:
            rows = np.append(rows, self._plan.training_rows)
            self._trainer.progress.bar.write(self._examples.report(self._snapshot(), rows))

    def _is_over(self, patience: int | None) -> bool:
        is_over = bool(patience and self._best.n_epochs - self._best.best_epoch >= patience)
        if patience and self._plan.until_learned and self.history:
            last, earlier = self.history[-1], self.history[:-patience]
            best = min((epoch["val_loss"] for epoch in earlier), default=np.inf)
            # A network that is no better on its own rows has not begun to learn.
            stalls = last["val_loss"] > max(_LEAST_GAIN * best, last["loss"])
            is_over = (stalls or last["val_loss"] < _LEARNED) and self._done < 1 - DECAY
        return self._has_diverged or self._is_stopped or is_over

    def _last_spans(self) -> list[Span]:
        """Return the rest of the schedule, for a run that has stopped early."""
        if self._plan.until_learned:  # the rate falls at once, or the network would overfit
            return _spans(max(1, self._best.best_epoch // 2), max(self._done, 1 - DECAY))
        n_epochs = round(self._best.best_epoch * JOINED_SHARE / (1 - JOINED_SHARE))
        return _spans(max(1, n_epochs), self._done)

    def _goes_on(self) -> bool:
        plan = self._plan
        return not self._has_diverged and (plan.refits or (plan.joins and not self._is_stopped))

    def _end(self) -> None:
        self._trainer.callbacks.end(self.history[-1] if self.history else {})

    def _restart(self) -> list[Span]:
        """Go back to the first weights, and return a schedule that gets as far as this run has."""
        plan, best_epoch = self._plan, self._best.best_epoch
        self._trainer.restart(self._network.get_weights())
        self._is_stopped = self._trainer.model.stop_training = False
        # A run whose rate falls to 0 needs twice the epochs to get as far.
        n_epochs = max(min(plan.epochs, 2 * best_epoch), best_epoch, 1)
        return _spans(n_epochs if plan.patience else max(plan.epochs, best_epoch))

    def _validation(self) -> Batches | None:
        given, rows = self._prepared.val_text, self._plan.validation_rows
        lengths = given.corpus.lengths if given else self._all_rows.lengths
        if not len(rows := np.arange(len(lengths)) if given else rows):
            return None
        return replace(
            self._all_rows,
            rows=rows,
            lengths=np.minimum(lengths, MAX_GPU_STEPS) if self._plan.on_gpu else lengths,
            make=self._examples.make_to_validate or self._examples.make,
            batch_size=2 * self._plan.batch_size,
            windows=None,
        )

    def _first_network(self) -> Network:
        """Return the network to train, with the weights that it starts from."""
        model, is_new = self._model, self._prepared.is_new
        if self._plan.mode == "partial_fit" and not is_new:
            return model.runner.network()
        network = build_network(model.spec, self._seed)
        network.assign(model.runner.weights())
        if is_new:
            random = network.named_weights()
            network.assign(self._prepared.initial_weights(random, self._examples.bias))
        return network

    def _checkpoint(self) -> Path | None:
        """Name a file by all that the result depends on, so that no other fit picks it up."""
        settings = self._settings
        if settings.checkpoint_dir is None or self._plan.mode == "partial_fit":
            return None
        ignored = ["verbose", "callbacks", "checkpoint_dir", "encoder_cache", "random_state"]
        ignored += ["embeddings", "encoder", "body"]  # the batches and the weights stand for these
        parameters = {k: v for k, v in vars(settings).items() if k not in ignored}
        parameters["optimizer"] = plain_optimizer(settings.optimizer)
        for name in parameters.keys() & {"scoring", "loss"}:
            parameters[name] = getattr(parameters[name], "__qualname__", repr(parameters[name]))
        parameters["plan"] = str(self._plan)  # "auto" depends on the device
        sets = filter(None, [replace(self._all_rows, windows=None), self._validation()])
        data = [joblib.hash(batch) for batches in sets for batch in batches.epoch(0)]
        network = self._model.spec.flat() | {"layer_objects": ()}, self._network.named_weights()
        folder = Path(settings.checkpoint_dir).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        name = joblib.hash([parameters, network, self._plan.training_rows, self._seed, data])
        return folder / f"{name}.npz"

    def _snapshot(self) -> M:
        weights = self._trainer.model.named_weights()
        return replace(self._model, runner=Runner(self._model.spec, weights))
