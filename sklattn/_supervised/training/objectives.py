"""The objectives of the classifier and the regressor."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from sklattn._data.dataset import Dataset
from sklattn._data.sample_weight import distinct_rows, in_fixed_order, without_weightless_rows
from sklattn._data.side_columns import SideColumns, with_column_types
from sklattn._embeddings.embedder import EmbeddingOptions, Weights
from sklattn._model.runner import Runner
from sklattn._nn.inputs import Encoded
from sklattn._nn.spec import Spec
from sklattn._supervised.labelled import Labelled
from sklattn._supervised.model import Supervised
from sklattn._supervised.tasks.class_weights import logit_shift
from sklattn._supervised.training.settings import SupervisedSettings
from sklattn._text.corpus import Corpus
from sklattn._text.tokenizer import TextTokenizer
from sklattn._training.objective import Examples, Objective
from sklattn._training.plan import Mode

#: A short run cannot undo output weights of the usual random size, so they start at this share.
_HEAD_SCALE = 0.3


class SupervisedObjective(Objective[SupervisedSettings]):
    model_type = Supervised

    def prepare(self, corpus: Corpus, side: SideColumns | None, call: Mode) -> Corpus:
        data, corpus = without_weightless_rows(self.data, corpus)
        if (table := data.documents.side) is not None:
            documents = replace(data.documents, side=with_column_types(table, side))
            data = replace(data, documents=documents)
        if data.n_real is None:
            data, corpus = in_fixed_order(data, corpus, keeps_total=call == "fit")
        self.data = data
        return corpus

    def learn_words(self, tokenizer: TextTokenizer, corpus: Corpus, size: int | None) -> Any:
        """A row counts once, however often it is repeated or however much it weighs."""
        return super().learn_words(tokenizer, corpus.distinct(), size)

    def refused_changes(self, earlier: Supervised) -> list[str]:
        is_same = self.settings.linear in ("auto", earlier.linear is not None)
        return [] if is_same or not earlier.store else ["linear"]

    def first_kernel(self, spec: Spec, random: Weights) -> Weights:
        """Few rows could not undo random weights on an encoder's many features, and a category
        that training never met should add nothing."""
        kernel = random["head/kernel"] * _HEAD_SCALE
        kernel[0 if spec.has_encoder else spec.pooled_width :] = 0
        return {"head/kernel": kernel}

    def converted(self, earlier: Supervised) -> Supervised:
        model, side = self._with_new_outputs(earlier), self.data.documents.side
        return model if side is None else _with_new_categories(model, side)

    def _with_new_outputs(self, earlier: Supervised) -> Supervised:
        if (conversion := self.task.conversion(earlier.task)) is None:
            return earlier
        (matrix, shift), weights = conversion, earlier.runner.weights()
        kernel, bias = weights["head/kernel"] @ matrix, weights["head/bias"] @ matrix + shift
        head = {"head/kernel": kernel.astype(np.float32), "head/bias": bias.astype(np.float32)}
        runner = Runner(earlier.spec.updated({"n_outputs": len(shift)}), weights | head)
        linear = earlier.linear and earlier.linear.converted(matrix, shift)
        return replace(earlier, runner=runner, linear=linear)

    def n_trained_words(self, corpus: Corpus) -> int:
        is_frozen = self.settings.has_encoder and not self.settings.fine_tunes
        return int(corpus.offsets[len(self.data.targets) if is_frozen else -1])

    def embedding_options(self, n_words: int) -> EmbeddingOptions:
        return EmbeddingOptions(feature_dropout=0.5, word_dropout=0.1)

    def labelled(self, corpus: Corpus, data: Dataset) -> Labelled:
        """Return the first rows of `corpus`, with the targets that `data` has for them."""
        strata, are_ids = self.strata(data.targets), data.documents.kind == "ids"
        positions, weights = np.arange(len(strata)), data.weights.astype(np.float32)
        corpus = corpus.take(positions) if len(strata) < len(corpus) else corpus
        targets, splits = data.targets, 0 * positions
        return Labelled(corpus, targets, weights, strata, positions, splits, are_ids, data.soft)

    def examples_of(self, text: Encoded, labelled: Labelled) -> Examples:
        """Return the network's examples for those first rows of `text`."""

        def make(rows: np.ndarray, width: int, starts: np.ndarray | None) -> Any:
            return text.inputs(rows, width, starts), labelled.wanted[rows], labelled.weights[rows]

        windows = self.windows(labelled.corpus, text.spec, labelled.strata)
        return Examples(make, self._bias(labelled.targets, labelled.weights), windows=windows)

    def calibrated(self, task: Any, outputs: np.ndarray, wanted: np.ndarray, weights: Any) -> Any:
        """Return `task` calibrated on unseen rows. Only a user's loss may correct its own work."""
        if self.settings.loss is None:
            return task.calibrated(outputs, wanted, weights)
        if task.kind != "regression":
            return task
        from sklattn._keras.custom import row_loss

        loss, start = row_loss(self.settings.loss, task), np.zeros(outputs.shape[1])

        def cost(offset: np.ndarray) -> float:
            return np.mean(weights * np.asarray(loss(wanted, np.float32(outputs + offset))))

        found = optimize.minimize(cost, start, method="Powell", bounds=[(-3, 3)] * len(start))
        return replace(task, slope=start + 1, offset=found.x if found.fun < cost(start) else start)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Return a number for each row, equal for rows of one class or of similar targets."""
        raise NotImplementedError

    def weighted(self, task: Any) -> Any:
        """Return `task` with the weights of the classes, if it has classes."""
        return task

    def _bias(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray | None:
        return None


class ClassificationObjective(SupervisedObjective):
    """One label per row, or several."""

    def prepare(self, corpus: Corpus, side: SideColumns | None, call: Mode) -> Corpus:
        corpus, data = super().prepare(corpus, side, call), self.data
        real = self.real_rows(corpus)
        data = data[np.arange(len(real))]
        weights = data.weights * len(distinct_rows(data.documents, real)) / len(real)
        self.task = self.task.with_counts(data.targets, weights, call in ("partial_fit", "update"))
        return corpus

    def head(self, n_words: int) -> dict[str, Any]:
        task = "multilabel" if self.data.targets.ndim == 2 else "multiclass"
        return {"task": task, "n_outputs": len(self.task.classes)}

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """A row with several labels goes by its rarest."""
        return (targets / _shares(targets)).argmax(axis=1) if targets.ndim == 2 else targets

    def _bias(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if targets.ndim == 2:
            return special.logit(_shares(targets))
        mass = np.bincount(targets, weights, len(self.task.classes))  # each class's share of loss
        return np.log(mass / mass.mean() + 0.05)

    def _with_new_outputs(self, earlier: Supervised) -> Supervised:
        model = super()._with_new_outputs(earlier)
        if model is earlier or model.store is None:
            return model
        return replace(model, store=model.store.relabelled(self.task.codes_of(earlier.task)))

    def weighted(self, task: Any) -> Any:
        return replace(task, shift=logit_shift(task, self.settings.class_weight))


class RegressionObjective(SupervisedObjective):
    """One number per row, or several."""

    def head(self, n_words: int) -> dict[str, Any]:
        return {"task": "regression", "n_outputs": self.data.targets.shape[1]}

    def strata(self, targets: np.ndarray) -> np.ndarray:
        ranks = np.argsort(np.argsort(targets[:, 0], kind="stable"))
        return ranks * min(5, 1 + len(ranks) // 20) // len(ranks)


def _with_new_categories(model: Supervised, table: pd.DataFrame) -> Supervised:
    """Return `model` with features for what is new in the side columns. They start at no weight."""
    assert model.side is not None
    side, store, linear = model.side.extended(table), model.store, model.linear
    if len(side.owners) == len(model.side.owners):
        return model
    moves, weights = side.moves_from(model.side), model.runner.weights()
    with_text = sparse.block_diag([sparse.identity(model.spec.pooled_width), moves], "csr", "f4")
    weights = weights | {"head/kernel": with_text @ weights["head/kernel"]}
    if store:
        vectors = np.ascontiguousarray(store.prototypes.vectors @ with_text.T)
        store = replace(store, prototypes=replace(store.prototypes, vectors=vectors))
    if linear:
        linear = replace(linear, side_weights=moves @ linear.side_weights)
    runner = Runner(model.spec.updated({"n_side": len(side.owners)}), weights)
    return replace(model, side=side, runner=runner, linear=linear, store=store)


def _shares(indicators: np.ndarray) -> np.ndarray:
    return (indicators.sum(axis=0) + 1) / (len(indicators) + 2)
