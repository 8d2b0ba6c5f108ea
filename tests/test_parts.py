"""The parts work alone, and a new one fits in without a change to the others."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.base import clone

from sklattn import AttentionClassifier, _readers
from sklattn._data.dataset import Dataset
from sklattn._fitting.fit import fit
from sklattn._fitting.settings import Settings
from sklattn._model import scorers
from sklattn._model.classification import Classification
from sklattn._model.regression import Regression
from sklattn._model.scorer import Scorer
from sklattn._passes.parts import WordLayer
from sklattn._spec import ReaderSpec
from sklattn._text.inputs import read_documents
from tests.helpers import TEXTS, WHICH, assert_same_output, fit_tiny, targets, tiny


def test_tasks_turn_targets_back_into_answers():
    task, codes = Classification.read(["b", "a", "b"], None)
    assert task.labels(task.probabilities(np.eye(2)[codes])).tolist() == ["b", "a", "b"]
    task, standard = Regression.read([1.0, 2.0, 6.0], None)
    assert task.numbers(standard) == pytest.approx([1, 2, 6])


def test_fitting_needs_no_estimator():
    task, codes = Classification.read(targets("classifier"), None)
    documents = read_documents(TEXTS)
    model = fit(Dataset(documents, codes), task, Settings.of(tiny("classifier").get_params())).model
    probabilities = model.task.probabilities(model.outputs(model.read(documents)))
    np.testing.assert_array_equal(probabilities, fit_tiny("classifier").predict_proba(TEXTS))


class Shouting(AttentionClassifier):
    def __init__(self, suffix, epochs=1, random_state=0):
        super().__init__(epochs=epochs, random_state=random_state, embed_size=4, hidden_size=4)
        self.suffix = suffix

    def predict(self, X):
        return np.char.add(super().predict(X), self.suffix)


def test_a_subclass_with_its_own_parameters_clones_fits_and_pickles():
    model = clone(Shouting("!", epochs=2)).fit(TEXTS, targets("classifier"))
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.get_params() == {"suffix": "!", "epochs": 2, "random_state": 0}
    assert set(loaded.predict(TEXTS)) <= {"music!", "sea!"}
    assert loaded.transform(TEXTS).shape[1] == 12
    assert_same_output(model, loaded.fit(TEXTS, targets("classifier")), TEXTS)


@dataclass(frozen=True)
class OneHotSpec(ReaderSpec):
    kind = "one-hot"


class OneHotLayer(WordLayer):
    def add_layers(self, parts):
        self.n_words = parts.spec.n_words
        self.dense = parts.dense("forward", self.n_words, parts.spec.reader.embed_size)

    def call(self, inputs, prefix="", training=False):
        ids = inputs[f"{prefix}words"][..., 0]
        return self.dense(self.ops.one_hot(ids, self.n_words, dtype="float32"))


class OneHot(_readers.WordReader):
    spec_type, layer = OneHotSpec, OneHotLayer

    @classmethod
    def suits(cls, parameters):
        return True

    @classmethod
    def start(cls, parameters, wishes, kind, n_tokens):
        return cls(), {}, {}


def test_a_new_word_reader_needs_one_line(kind, monkeypatch):
    monkeypatch.setattr(_readers, "READERS", [OneHot, *_readers.READERS])
    model = tiny(kind, epochs=8, early_stopping=False).fit(TEXTS, targets(kind))
    assert model.history_["loss"].iloc[-1] < 0.9 * model.history_["loss"][0]
    assert {"embedding/forward/kernel", "rnn/forward/kernel"} < set(model._fitted.runner.weights())
    assert_same_output(model, pickle.loads(pickle.dumps(model)), TEXTS)


@dataclass(frozen=True)
class Votes(Scorer):
    """Each word votes for the classes that it was seen with."""

    kind = "votes"
    votes: np.ndarray

    @classmethod
    def fit(cls, rows, head, seed):
        votes, corpus = np.full((997, head.n_outputs), 0.01), rows.corpus
        np.add.at(votes, (corpus.hashes[corpus.codes] % 997, rows.targets[corpus.rows]), 1)
        return cls(np.log(votes / votes.sum(axis=1, keepdims=True)))

    def scores(self, corpus):
        return np.add.reduceat(self.votes[corpus.hashes[corpus.codes] % 997], corpus.offsets[:-1])


def test_a_further_scorer_needs_one_line():
    untrained = tiny("classifier", learning_rate=1e-9, linear=False)
    assert untrained.fit(TEXTS, WHICH).score(TEXTS, WHICH) < 0.8
    scorers.SCORERS.append(Votes)
    try:
        loaded = pickle.loads(pickle.dumps(untrained.fit(TEXTS, WHICH)))
    finally:
        scorers.SCORERS.remove(Votes)
    assert loaded.score(TEXTS, WHICH) == 1
