import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from tests.helpers import TEXTS, assert_same_output, planted, targets, tiny

pytestmark = pytest.mark.filterwarnings("ignore:The model is no better than guessing")
#: Enough for a network to learn its rows by heart.
THOROUGH = {"epochs": 12, "early_stopping": False, "dropout": 0.0}


def noise(n, seed):
    """Texts that tell nothing of their labels, and a number that tells something."""
    random = np.random.default_rng(seed)
    words, y = [f"w{chr(97 + i // 26)}{chr(97 + i % 26)}" for i in range(200)], np.arange(n) % 2
    texts = [" ".join(random.choice(words, 6)) for _ in y]
    return pd.DataFrame({"text": texts, "number": y + random.normal(0, 0.5, n)}), y


@pytest.mark.parametrize("kind", ["classifier", "regressor"])
def test_a_useless_text_does_not_mislead_the_next_step(kind):
    columns = ColumnTransformer([("text", tiny(kind, **THOROUGH), "text")], remainder="passthrough")
    new, losses = noise(400, 9), []
    for X, y in (noise(400, seed) for seed in range(3)):  # one draw loses 0.02 to 0.08
        alone = LinearRegression().fit(X[["number"]], y).score(new[0][["number"]], new[1])
        losses.append(alone - make_pipeline(columns, LinearRegression()).fit(X, y).score(*new))
    assert np.mean(losses) < 0.08  # any 17 useless features would cost 0.03
    misled = LinearRegression().fit(columns.transform(X), y)
    assert misled.score(columns.transform(new[0]), new[1]) < alone - 0.15


def test_the_vectors_serve_for_new_rows_and_the_model_is_that_of_fit():
    (X, y), (new_X, new_y) = planted(150), planted(100, seed=1)
    model, plain = tiny("classifier", **THOROUGH), tiny("classifier", **THOROUGH).fit(X, y)
    vectors = model.fit_transform(X, y)
    assert_same_output(model, plain, X)
    pd.testing.assert_frame_equal(model.history_, plain.history_)
    assert vectors.dtype == np.float32
    assert not np.allclose(vectors, plain.transform(X), atol=1e-3)
    assert LinearRegression().fit(vectors, y).score(model.transform(new_X), new_y) > 0.9


def test_few_rows_get_their_plain_vectors_and_a_table_its_index():
    model, X = tiny("classifier").set_output(transform="pandas"), pd.Series(TEXTS)[29::-1]
    with pytest.warns(UserWarning, match="seen their own labels"):
        vectors = model.fit_transform(X, targets("classifier")[29::-1])
    pd.testing.assert_frame_equal(vectors, model.transform(X))
    assert vectors.index.equals(X.index)


def test_rows_of_no_weight_and_unlabelled_ones_are_taken_as_by_fit():
    (X, y), weights = planted(150), np.arange(150) % 10 > 0
    model = tiny("classifier")
    options = {"sample_weight": weights, "X_unlabeled": planted(60, 2)[0]}
    assert model.fit_transform(X, y, **options).shape == model.transform(X).shape
    assert_same_output(model, tiny("classifier").fit(X, y, **options), X)


@pytest.mark.parametrize("n_rows", [40, 99])
def test_few_rows_with_random_labels_show_the_next_step_nothing(n_rows):
    found = []
    for seed in range(3):
        X, y = noise(n_rows, seed)
        vectors = tiny("classifier", **THOROUGH).fit_transform(X["text"], y)
        found += list(cross_val_score(LogisticRegression(), vectors, y, scoring="roc_auc"))
    assert np.mean(found) < 0.7


def test_wide_vectors_of_few_rows_do_not_spoil_a_good_column():
    (X, y), (new_X, new_y) = noise(200, 0), noise(1000, 1)
    text = tiny("classifier", hidden_size=64, embed_size=64, epochs=4)
    columns = ColumnTransformer([("text", text, "text")], remainder="passthrough")
    alone = LinearRegression().fit(X[["number"]], y).score(new_X[["number"]], new_y)
    assert make_pipeline(columns, LinearRegression()).fit(X, y).score(new_X, new_y) > alone - 0.1
