"""The parts work alone, and keep to their interfaces."""

import pickle
import re
from importlib import import_module
from typing import get_type_hints

import numpy as np
import pytest
from sklearn.base import clone

from sklattn import AttentionClassifier
from sklattn._data.dataset import Dataset
from sklattn._nn.ops import AS_IN_KERAS, Ops, TrainingOps
from sklattn._supervised.tasks.classification import Classification
from sklattn._supervised.tasks.regression import Regression
from sklattn._supervised.training.fit import fit
from sklattn._supervised.training.objectives import ClassificationObjective
from sklattn._supervised.training.settings import SupervisedSettings
from sklattn._text.inputs import read_documents
from sklattn._training.prepare import Start
from tests.helpers import ROOT, TEXTS, assert_same_output, fit_tiny, targets, tiny


def test_tasks_turn_targets_back_into_answers():
    task, codes = Classification.read(["b", "a", "b"], None)
    assert task.labels(task.probabilities(np.eye(2)[codes])).tolist() == ["b", "a", "b"]
    task, standard = Regression.read([1.0, 2.0, 6.0], None)
    assert task.numbers(standard) == pytest.approx([1, 2, 6])


def test_fitting_needs_no_estimator():
    task, codes = Classification.read(targets("classifier"), None)
    documents = read_documents(TEXTS)
    settings = SupervisedSettings(**tiny("classifier").get_params())
    model = fit(ClassificationObjective(Dataset(documents, codes), task, settings), Start()).model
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


@pytest.mark.parametrize("module", ["_nn.numpy.ops", "_nn.numpy.rowwise", "_keras.ops"])
def test_each_runtime_has_every_declared_operation(module):
    interface = TrainingOps if "keras" in module else Ops
    assert not declared(interface) - set(dir(import_module(f"sklattn.{module}")))


def test_the_forward_passes_use_exactly_the_declared_operations():
    passes = [*ROOT.glob("sklattn/_nn/*.py"), *ROOT.glob("sklattn/_embeddings/**/*.py")]
    used = {name for path in passes for name in re.findall(r"\bops\.(\w+)\(", path.read_text())}
    assert used | {"gelu"} == declared(TrainingOps)  # an encoder's activation is found by name


def declared(interface):
    names = {*AS_IN_KERAS, *get_type_hints(interface), *dir(interface)}
    return {name for name in names if not name.startswith("_")}


def test_the_original_autoencoder_spends_no_id_on_punctuation():
    model = tiny("autoencoder", objective="bag_of_words", vocab_size=5)
    words = list(model.fit([f"{text}, so." for text in TEXTS]).tokenizer_.vocabulary_)
    assert words[2] == "so"
    assert all(map(str.isalpha, words[2:]))
