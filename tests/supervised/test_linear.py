"""The linear part, and the TF-IDF that it reads."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import sklattn
from sklattn._supervised import linear
from sklattn._text import corpus as corpora
from sklattn._text.corpus import Corpus
from sklattn._text.tfidf import Tfidf
from tests.helpers import ROOT, TEXTS, WHICH, assert_same_output, planted, tiny

NEW_X, NEW_K = planted(200, seed=5)
#: The network learns nothing at this rate.
IDLE = {"learning_rate": 1e-9}


def corpus_of(texts):
    return Corpus.build(text.split() for text in texts)


def words_and_pairs(text):
    words = text.split()
    return [*words, *zip(["^", *words], words, strict=False)]


def characters_and_skips(text):
    words = text.split()
    marked = [f"<{word}>" for word in words if len(word) > 1]
    grams = [word[i : i + n] for word in marked for n in (3, 4) for i in range(len(word) - n + 1)]
    return grams + list(zip(words, words[2:], strict=False))


def test_the_tfidf_is_scikit_learns_of_the_documented_features(monkeypatch):
    monkeypatch.setattr(corpora, "_WORDS_PER_PART", 37)
    new = [*NEW_X, "", "a", "unheard of", "violin violin violin"]
    tfidf = Tfidf.empty(are_ids=False).extended(corpus_of(TEXTS), 10**6)
    ours, expected = tfidf.transform(corpus_of(new)), 0
    for features in (words_and_pairs, characters_and_skips):
        theirs = TfidfVectorizer(analyzer=lambda t, f=features: map(str, f(t)), sublinear_tf=True)
        X = theirs.fit(TEXTS).transform(new)
        expected = expected + (X @ X.T).toarray()
    np.testing.assert_allclose((ours @ ours.T).toarray(), expected, atol=1e-5)

    matrix = np.random.default_rng(0).normal(size=(len(tfidf), 3)).astype(np.float32)
    product, corpus = ours @ matrix, corpus_of(new)
    np.testing.assert_allclose(tfidf.times(corpus, matrix), product, atol=1e-5)
    alone = [tfidf.times(corpus_of([text]), matrix)[0] for text in new]
    np.testing.assert_allclose(alone, product, atol=1e-5)
    chosen = np.arange(len(new)) % 3
    terms = np.bincount(
        corpus.rows, tfidf.by_token(corpus, lambda rows, own: matrix[own, chosen[rows]])
    )
    np.testing.assert_allclose(terms, product[np.arange(len(new)), chosen], atol=1e-9)


def test_a_tfidf_grows_up_to_its_limit_and_keeps_its_columns():
    first = Tfidf.empty(are_ids=False).extended(corpus_of(["red", "red sky"]), 100)
    later = first.extended(corpus_of(["blue sea", "blue"]), len(first) + 3)
    assert later.keys[: len(first)].tolist() == first.keys.tolist()
    assert later.frequency[len(first) :].tolist() == [2, 2, 2]


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel", "regression"])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_it_learns_what_the_network_does_not(task, method):
    def labels(texts, which):
        river = np.array(["river" in text for text in texts])
        tasks = {"multiclass": which + 2 * river, "multilabel": np.c_[which, river]}
        return tasks.get(task, which)

    kind, (X, K) = "regressor" if task == "regression" else "classifier", planted(600, seed=1)
    model = tiny(kind, **IDLE)
    for rows in np.array_split(np.arange(600), 1 if method == "fit" else 4):
        chunk = [X[row] for row in rows]
        getattr(model, method)(chunk, labels(chunk, K[rows]))
    alone = copy.copy(model)
    alone._fitted = replace(model._fitted, linear=None)
    scores = [one.score(NEW_X, labels(NEW_X, NEW_K)) for one in (model, alone)]
    assert scores[0] > 0.75
    assert scores[0] > scores[1] + 0.25
    assert alone.linear_share_ == 0
    assert 0.5 < model.linear_share_ <= 0.9


def test_auto_drops_a_linear_part_that_only_harms_and_true_keeps_it(monkeypatch):
    random = np.random.default_rng(0)
    monkeypatch.setattr(linear.Linear, "scores", lambda _, c: random.normal(0, 50, (len(c), 2)))
    X, K = planted(1500)
    assert tiny("classifier").fit(X, K)._fitted.linear is None
    assert tiny("classifier", linear=True).fit(X, K).linear_share_ == 0.1


def test_many_rows_and_features_are_cut_to_the_limits(monkeypatch):
    monkeypatch.setattr(linear, "_MAX_WORDS", 500)
    monkeypatch.setattr(linear, "_MAX_WEIGHTS", 400)
    model = tiny("classifier", **IDLE).fit(*planted(600))
    part = model._fitted.linear
    assert part.weights.shape == (200, 2)
    assert part.tfidf.n_rows < 100
    assert model.score(NEW_X, NEW_K) > 0.95


def test_a_class_learns_the_other_rows_that_its_first_solution_gets_wrong(monkeypatch):
    monkeypatch.setattr("sklattn._supervised.svm._NEGATIVES", 3)
    monkeypatch.setattr("sklattn._supervised.svm._NEGATIVES_PER_POSITIVE", 0)
    assert tiny("classifier", **IDLE).fit(*planted(600)).score(NEW_X, NEW_K) > 0.95


def test_it_is_saved(tmp_path):
    model = tiny("classifier", **IDLE).fit(TEXTS, WHICH)
    sklattn.save(model, tmp_path)
    assert_same_output(model, sklattn.load(tmp_path), NEW_X)
    assert sklattn.load(tmp_path).linear_share_ == model.linear_share_ > 0


def test_training_cannot_continue_with_another_choice():
    model = tiny("classifier", warm_start=True).fit(TEXTS, WHICH)
    with pytest.raises(ValueError, match="another linear"):
        model.set_params(linear=False).fit(TEXTS, WHICH)


def test_a_model_of_format_1_stays_the_network_alone():
    model = pickle.loads((ROOT / "tests/saved/format1/regressor.pickle").read_bytes())
    assert model.linear is False
    assert model.partial_fit(TEXTS, model.predict(TEXTS)).linear_share_ == 0


def many_classes(n_classes, n_each, seed):
    """Return texts of four of their class's six words, which it shares with other classes."""
    own = np.random.default_rng(0).integers(2000, size=(n_classes, 6))
    random, labels = np.random.default_rng(seed), np.arange(n_classes).repeat(n_each)
    return [" ".join(f"w{w}x" for w in random.choice(own[k], 4, False)) for k in labels], labels


def test_many_classes_keep_every_ngram_in_sparse_weights(monkeypatch, tmp_path):
    monkeypatch.setattr(linear, "_MAX_WEIGHTS", 60_000)  # dense, it would hold 400 n-grams
    monkeypatch.setattr("sklattn._supervised.training.update._MAX_HELD", 100)
    sklattn.save(tiny("classifier", **IDLE).fit(*many_classes(150, 5, 1)), tmp_path)
    model, (X, y) = sklattn.load(tmp_path), many_classes(150, 1, 2)
    assert model._fitted.linear.weights.nnz <= 60_000
    assert model.score(X, y) > 0.95
    np.testing.assert_allclose(model.predict_proba(X[:3]), model.predict_proba(X)[:3], atol=1e-5)
    totals = model.explain(X, target=7).groupby("row")["contribution"].sum() + model.intercept_[7]
    logits = np.log(model.predict_proba(X))
    np.testing.assert_allclose(totals, logits[:, 7] - logits.mean(axis=1), atol=1e-3)
    model.partial_fit(["zebra giraffe"], [3]).update(["comet moon"], [999])
    assert model.predict(["zebra giraffe", "moon comet"]).tolist() == [3, 999]
    assert model.score(X, y) > 0.95


def test_many_classes_are_learned_chunk_by_chunk():
    model = tiny("classifier", **IDLE)
    for seed in range(3):
        model.partial_fit(*many_classes(150, 2, seed))
    assert model.score(*many_classes(150, 1, 9)) > 0.95
