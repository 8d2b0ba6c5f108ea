"""Numbers and categories beside the text."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context

import sklattn
from tests.helpers import assert_same_output, planted, tiny

SIDE = ["amount", "channel"]


def table(n, seed):
    random, (texts, which) = np.random.default_rng(seed), planted(n, seed)
    amount = np.where(random.random(n) < 0.1, np.nan, random.lognormal(4, 2, n).round(2))
    channel = random.choice(np.array(["web", "app", None]), n)
    X = pd.DataFrame({"amount": amount, "text": texts, "channel": channel})
    return X, which + 2 * (amount > 55) + 4 * (channel == "web")


X, Y = table(400, 0)
NEW_X, NEW_Y = table(200, 1)


@cache
def model():
    return tiny("regressor", side_columns=SIDE, epochs=6).fit(X, Y)


@pytest.mark.parametrize("linear", [True, False])
def test_both_parts_learn_from_them(linear):
    rate = 1e-9 if linear else 0.02
    fitted = tiny("classifier", side_columns=SIDE, linear=linear, learning_rate=rate, epochs=12)
    assert fitted.fit(X, Y).score(NEW_X, NEW_Y) > 0.75
    assert "web" not in fitted.tokenizer_.vocabulary_
    assert fitted.transform(NEW_X).shape[1] == len(fitted.get_feature_names_out())


@pytest.mark.parametrize(
    "untidy",
    [
        lambda X: X.assign(channel=X["channel"].str.upper() + " "),
        lambda X: X.assign(channel=X["channel"].fillna("").astype("category")),
        lambda X: X.assign(amount=X["amount"].map(lambda v: "" if np.isnan(v) else f" {v}")),
        lambda X: X.convert_dtypes(),
        lambda X: X.set_axis(np.zeros(len(X))),
    ],
)
def test_input_as_users_have_it_gives_the_same_model(untidy):
    other = tiny("regressor", side_columns=SIDE[::-1], epochs=6).fit(untidy(X), Y)
    assert_same_output(model(), other, NEW_X, untidy(NEW_X))


def test_positions_work_on_an_array():
    other = tiny("regressor", side_columns=[0, -1], epochs=6).fit(X.to_numpy(), Y)
    assert_same_output(model(), other, NEW_X, NEW_X.to_numpy().tolist())


def test_missing_unseen_and_far_values_give_sane_numbers():
    odd = pd.DataFrame({"amount": [None, 1e30], "text": [None, None], "channel": ["fax", np.nan]})
    with config_context(transform_output="pandas"):
        assert np.abs(model().predict(odd)).max() < 30
    assert model().explain(odd, target=0).query("token == 'fax'")["contribution"].tolist() == [0]
    assert model().score(NEW_X, NEW_Y) > 0.9


def test_they_are_saved_and_learn_on(tmp_path):
    sklattn.save(model(), tmp_path)
    loaded = sklattn.load(tmp_path)
    assert_same_output(model(), loaded, NEW_X)
    assert loaded.partial_fit(X[:9].assign(channel=None), Y[:9] % 4).score(NEW_X, NEW_Y) > 0.9
    with pytest.raises(ValueError, match="other side_columns"):
        loaded.set_params(side_columns=["amount"]).partial_fit(X, Y)


def test_a_flag_reads_the_same_in_any_spelling(tmp_path):
    flags = X.assign(channel=X["channel"] == "web")
    sklattn.save(tiny("regressor", side_columns=X.columns[::2]).fit(flags, Y), tmp_path)
    loaded, flag = sklattn.load(tmp_path), flags["channel"]
    for spelled in (flag.astype(int), flag.astype("boolean"), flag.astype(str).str.upper()):
        assert_same_output(loaded, loaded, flags, flags.assign(channel=spelled))


def test_a_matrix_of_real_numbers_is_side_columns_alone():
    numbers = np.random.default_rng(0).normal(size=(400, 3))
    y = np.abs(numbers[:, 1]) > 0.7
    fitted = tiny("classifier").fit(numbers[:300], y[:300])
    assert fitted.score(numbers[300:], y[300:]) > 0.85
    read = fitted.explain(numbers, target=True).dropna()
    assert read["contribution"].abs().groupby(read["column"]).mean().idxmax() == 1


@pytest.mark.parametrize(
    ("columns", "change", "message"),
    [
        (["Amount"], {}, r"'Amount'.*Its columns are \['amount'"),
        ([3], {}, "neither the name nor the position"),
        (SIDE, {"amount": ["1,200", *range(399)]}, "'amount' holds numbers, but also '1,200'"),
        (SIDE, {"amount": np.inf}, "'amount' holds infinity"),
        (SIDE, {"amount": pd.Timestamp("2020-01-01")}, "'amount' holds dates"),
    ],
)
def test_bad_columns_are_named(columns, change, message):
    with pytest.raises(ValueError, match=message):
        tiny("regressor", side_columns=columns).fit(X.assign(**change), Y)


def test_prediction_needs_the_same_columns():
    with pytest.raises(ValueError, match="X is one column"):
        model().predict(["violin"])
    with pytest.raises(ValueError, match="channel"):
        model().predict(X.drop(columns="channel"))


def test_too_many_columns_or_categories_are_reported():
    with pytest.raises(ValueError, match="limit is 1,000"):
        tiny("regressor").fit(np.full((4, 1001), 0.5), range(4))
    many, y = table(600, 0)
    with pytest.warns(UserWarning, match="'amount' has 600 categories"):
        tiny("regressor", side_columns=SIDE).fit(
            many.assign(amount=[f"{n},5" for n in range(600)]), y
        )
