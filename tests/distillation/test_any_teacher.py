"""Any fitted model can teach one of ours."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier, OutputCodeClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.svm import SVC, LinearSVC

import sklattn
from sklattn import distill
from sklattn._distillation import teacher as distillation
from sklattn._supervised.tasks import calibration
from sklattn.baselines import tfidf_classifier
from tests.helpers import TEXTS, WHICH, assert_same_output, fit_tiny, planted, targets, tiny
from tests.traffic import Traffic

POOL, NEW = planted(300, 1), planted(100, 2)
SEVERAL = np.column_stack([WHICH, ["green" in text for text in TEXTS]]).astype(int)
FOUR = np.array(list("dcba"))[SEVERAL @ [2, 1]]


def counting(*steps, y=None):
    return make_pipeline(CountVectorizer(), *steps).fit(TEXTS, y)


def taught(teacher, kind="classifier", X=POOL[0], **parameters):
    return distill(teacher, X, student=tiny(kind, **{"epochs": 4} | parameters))


class Unsure:
    """Not scikit-learn's. Its classes are unsorted, and it never predicts one of them."""

    classes_ = ("sea", "none", "music")

    def __init__(self):
        self.calls = []

    def predict_proba(self, X):
        self.calls.append(list(X))
        return np.where([["harbour" in text] for text in X], [0.7, 0.1, 0.2], [0.2, 0.1, 0.7])


@cache
def student():
    return taught(Unsure())


def test_a_student_has_the_teachers_classes_and_doubts():
    assert student().classes_.tolist() == list(Unsure.classes_)
    assert student().teacher_agreement_ == 1
    gap = student().predict_proba(NEW[0]) - Unsure().predict_proba(NEW[0])
    assert np.abs(gap).mean() < 0.05


def test_a_student_explains_saves_and_learns_on(tmp_path):
    words = student().explain(["the green harbour"], target="sea")
    assert words["token"][words["contribution"].idxmax()] == "harbour"
    sklattn.save(student(), tmp_path / "model")
    loaded = sklattn.load(tmp_path / "model")
    assert_same_output(loaded, student(), TEXTS)
    assert loaded.teacher_agreement_ == 1
    loaded.update([f"drum {n} kit" for n in range(20)], ["beat"] * 20)
    assert loaded.predict(["drum kit", "slow harbour"]).tolist() == ["beat", "sea"]
    assert not hasattr(loaded, "teacher_agreement_")


def test_the_teacher_is_asked_once_a_row_in_chunks_and_quietly(monkeypatch, capfd):
    monkeypatch.setattr(distillation, "_CHUNK", 128)
    teacher, given = Unsure(), tiny("classifier", epochs=4, random_state=5)
    X = pd.Series(POOL[0], index=np.arange(300)[::-1])
    assert_same_output(distill(teacher, X, student=given, random_state=0), student(), TEXTS)
    assert teacher.calls == [POOL[0][:128], POOL[0][128:256], POOL[0][256:]]
    assert (given.random_state, hasattr(given, "classes_")) == (5, False)
    assert capfd.readouterr() == ("", "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    distill(teacher, X, student=given, verbose=1)
    assert "300/300" in capfd.readouterr().err


def test_agreement_is_measured_on_unseen_rows():
    class ByChance:
        def predict(self, X):
            return np.random.default_rng(0).integers(0, 2, len(X))

    X = [f"{text} {n}x" for n, text in enumerate(POOL[0])]
    with pytest.warns(UserWarning, match="no better than guessing"):
        model = taught(ByChance(), X=X)
    assert model.score(X, ByChance().predict(X)) > 0.8
    assert model.teacher_agreement_ < 0.7


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LinearSVC(), WHICH),
        (LinearSVC(), FOUR),
        (SVC(kernel="linear", decision_function_shape="ovo"), FOUR),
        (OutputCodeClassifier(LinearSVC(), code_size=9, random_state=0), FOUR),
        (GridSearchCV(LogisticRegression(), {"C": [9]}, cv=2), FOUR),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.9), WHICH),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.9, pos_label=0), WHICH),
        (OneVsRestClassifier(LogisticRegression()), SEVERAL),
        (OneVsRestClassifier(LinearSVC()), SEVERAL),
        (RidgeClassifier(), SEVERAL),
        (RandomForestClassifier(9, random_state=0), SEVERAL),
        (MultiOutputClassifier(LinearSVC()), SEVERAL),
        (ClassifierChain(LogisticRegression()), SEVERAL),
        (KMeans(3, random_state=0), None),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_kind_of_answer_gives_the_teachers_labels(model, y):
    model = counting(model, y=y)
    teacher = distillation.Teacher.of(model, None)
    task, probabilities = teacher.classification(teacher.answers(NEW[0], 100, False))
    np.testing.assert_array_equal(task.labels(probabilities), model.predict(NEW[0]))


def test_several_labels_with_the_teachers_threshold():
    teacher = tiny("classifier").fit(TEXTS, SEVERAL.astype(bool))
    teacher.threshold_ = 0.4
    model = taught(teacher, validation_fraction=0.4)
    assert model.threshold_ == 0.4
    assert model.predict(NEW[0]).dtype == bool
    assert model.score(NEW[0], teacher.predict(NEW[0])) > 0.85


def test_a_regressor_teaches_its_outputs():
    teacher = counting(Ridge(), y=targets("regressor"))
    model = taught(teacher, "regressor")
    assert model.teacher_agreement_ > 0.9
    assert model.score(NEW[0], teacher.predict(NEW[0])) > 0.9


@pytest.mark.parametrize("last", [Normalizer(), FunctionTransformer(lambda v: 40 * v + 100)])
def test_the_teachers_kmeans_applies_to_a_students_vectors(last, tmp_path):
    teacher = counting(TruncatedSVD(4, random_state=0), last)
    kmeans = KMeans(2, random_state=0).fit(teacher.transform(POOL[0]).astype(np.float32))
    model = taught(teacher, "autoencoder", n_components=9, epochs=25)
    sklattn.save(model, tmp_path)
    model = sklattn.load(tmp_path)
    wanted = kmeans.predict(teacher.transform(NEW[0]).astype(np.float32))
    assert np.mean(kmeans.predict(model.transform(NEW[0])) == wanted) > 0.85
    assert model.teacher_agreement_ > 0.8
    before = model.transform(NEW[0]).mean()
    assert model.partial_fit(TEXTS).transform(NEW[0]).mean() == pytest.approx(before, 0.3, 0.3)


def test_the_default_student_takes_our_teachers_side_columns():
    X = pd.DataFrame({"text": TEXTS, "size": np.arange(48.0)})
    model = distill(tiny("regressor", side_columns=["size"]).fit(X, X["size"]), X, random_state=0)
    assert model.side_columns == ["size"]
    assert model.score(X, X["size"]) > 0.7


def test_bad_calls_are_refused_before_the_teacher_is_asked():
    teacher = Unsure()
    for X, asked, error, message in [
        (TEXTS[:19], None, ValueError, "too few rows"),
        (["same"] * 99, None, ValueError, "too few rows"),
        ("one text", None, ValueError, "single string"),
        (TEXTS, tiny("regressor"), TypeError, "student such as AttentionClassifier"),
        (TEXTS, LogisticRegression(), TypeError, "student such as AttentionClassifier"),
        (TEXTS, tiny("classifier", epochs=-1), ValueError, "epochs"),
    ]:
        with pytest.raises(error, match=message):
            distill(teacher, X, student=asked)
    assert not teacher.calls


def test_a_teacher_that_cannot_teach_is_named():
    broken = copy.deepcopy(counting(Ridge(), y=WHICH))
    broken[-1].intercept_ = np.nan
    for teacher, error, message in [
        (tiny("classifier"), NotFittedError, "teacher.*not fitted"),
        (make_pipeline(CountVectorizer(), Ridge()), NotFittedError, "teacher.*not fitted"),
        (sklattn.AttentionClassifier, TypeError, "fitted estimator"),
        ("router", TypeError, "fitted estimator"),
        (fit_tiny("generator"), TypeError, "generator"),
        (FunctionTransformer(HashingVectorizer().transform), ValueError, "limit is 4,096"),
        (broken, ValueError, "not finite"),
        (counting(RandomForestClassifier(2), y=SEVERAL * 2), ValueError, "several outputs"),
    ]:
        with pytest.raises(error, match=message):
            distill(teacher, TEXTS)


@settings(max_examples=20)
@given(st.integers(0, 999), st.floats(0.4, 2.5), st.booleans())
def test_calibration_finds_a_teachers_temperature(seed, temperature, multilabel):
    logits = np.random.default_rng(seed).normal(size=(400, 3))
    soft = np.exp(logits) / (1 + np.exp(logits) if multilabel else np.exp(logits).sum(1)[:, None])
    found = calibration.temperature(logits * temperature, soft, np.ones(400), multilabel)
    assert found == pytest.approx(temperature, rel=0.02)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_class_of_one_row_is_taught():
    X, y = Traffic(0).rows(25, clear=0)[0], np.arange(25)
    model = taught(tfidf_classifier().fit(X, y), X=X, epochs=20)
    assert model.score(X, y) == 1
    assert model.teacher_agreement_ < 1
