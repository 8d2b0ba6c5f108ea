"""Numbers and categories beside the text."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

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


@pytest.mark.parametrize("linear", ["auto", False])
def test_a_matrix_of_real_numbers_is_side_columns_alone(
    linear,
):
    numbers = np.random.default_rng(0).normal(size=(400, 3))
    y = np.abs(numbers[:, 1]) > 0.7
    fitted = tiny("classifier", linear=linear, epochs=8).fit(numbers[:300], y[:300])
    assert fitted.score(numbers[300:], y[300:]) > 0.85
    read = fitted.explain(numbers, target=True).dropna()
    assert read["contribution"].abs().groupby(read["column"]).mean().idxmax() == 1


@pytest.mark.parametrize(
    ("columns", "change", "message"),
    [
        (["Amount"], {}, r"'Amount'.*Its columns are \['amount'"),
        ([3], {}, "neither the name nor the position"),
        (SIDE, {"amount": ["1,200", *range(399)]}, "'amount' holds numbers, but also '1,200'"),
        (SIDE, {"amount": "2020-01-01"}, "'amount' holds dates"),
        (SIDE, {"amount": np.inf}, "infinity.*'amount'"),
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
    many = pd.DataFrame({"id": [f"n{n}" for n in range(10_001)]})
    with pytest.raises(ValueError, match="'id' has 10,001 categories"):
        tiny("regressor", side_columns="id").fit(many, range(10_001))


@pytest.mark.parametrize("linear", ["auto", False])
def test_every_category_counts(
    linear,
):
    def rows(n, seed):
        shop = np.arange(n) % 450
        return pd.DataFrame(
            {"text": planted(n, seed)[0], "shop": [f"s{k}" for k in shop]}
        ), shop * 7 % 11 % 3

    model = tiny("classifier", side_columns="shop", linear=linear)
    assert model.fit(*rows(2700, 0)).score(*rows(450, 1)) > 0.97


@pytest.mark.parametrize("with_text", [False, True])
def test_named_numbers_are_numbers_whatever_their_values(with_text):
    random = np.random.default_rng(0)
    whole = pd.DataFrame(random.integers(0, 5000, (400, 2)), columns=["price", "count"])
    y = whole["price"] - 2 * whole["count"]
    if with_text:
        whole["text"] = planted(400)[0]
    fitted = tiny("regressor").fit(whole[:300], y[:300])
    assert fitted.score(whole[300:], y[300:]) > 0.97
    as_floats = whole.astype({"price": float})
    assert_same_output(fitted, tiny("regressor").fit(as_floats[:300], y[:300]), whole, as_floats)
    assert fitted.partial_fit(whole[:9], y[:9]).score(whole, y) > 0.97


@pytest.mark.parametrize("name", ["autoencoder", "generator"])
def test_a_model_of_text_alone_refuses_named_numbers(name):
    with pytest.raises(ValueError, match=r"named columns of numbers.*to_numpy"):
        tiny(name).fit(pd.DataFrame({"price": [1, 2], "count": [3, 4]}), ["a", "b"])


@pytest.mark.parametrize("spell", ["{:.2f}", "{:,.2f}", "${:.0f}", "{:.1f} %"])
def test_formatted_amounts_never_become_categories(spell):
    amounts = [spell.format(1000 * n + 0.77).translate({44: ".", 46: ","}) for n in range(400)]
    with pytest.raises(ValueError, match=r"'amount' holds numbers, but also.*plain numbers"):
        tiny("regressor", side_columns=SIDE).fit(X.assign(amount=amounts), Y)


def test_a_missing_number_may_be_spelled_out():
    spelled = NEW_X.assign(amount=NEW_X["amount"].astype(object).fillna("N/A"))
    assert_same_output(model(), model(), NEW_X, spelled)


@pytest.mark.parametrize("column", SIDE)
def test_a_column_that_was_empty_takes_any_type_later_and_is_learned(column, tmp_path):
    y, new_y = (
        np.where(t[column].isin(["web"]) | t["amount"].gt(55) * (column == "amount"), 1, 0)
        for t in (X, NEW_X)
    )
    empty = X.assign(text=planted(400, 5)[0], **{column: np.nan})
    with pytest.warns(UserWarning, match="no better than guessing"):
        sklattn.save(tiny("classifier", side_columns=SIDE, epochs=8).fit(empty, y), tmp_path)
    loaded = sklattn.load(tmp_path)
    assert_same_output(loaded, loaded, NEW_X, NEW_X.assign(**{column: None}))
    assert loaded.score(NEW_X, new_y) < 0.75
    assert loaded.set_params(warm_start=True).fit(X, y).score(NEW_X, new_y) > 0.85


def test_an_update_learns_a_new_category_and_keeps_the_others():
    fitted = copy.deepcopy(model())
    fitted.partial_fit(X[:60].assign(channel="fax"), Y[:60] % 4 + 8)
    shifts = fitted.predict(NEW_X.assign(channel="fax")) - fitted.predict(
        NEW_X.assign(channel="app")
    )
    assert shifts.mean() > 5
    assert fitted.score(NEW_X, NEW_Y) > 0.85


@pytest.mark.parametrize("typed_first", [True, False])
def test_codes_match_when_a_file_reads_them_as_numbers(typed_first):
    codes = X["channel"].map({"web": "02134", "app": "10001"})
    forms = [X.assign(channel=codes), X.assign(channel=codes.astype(float))]
    first = forms[typed_first].astype({"channel": "category"})
    fitted = tiny("regressor", side_columns=SIDE).fit(first, Y)
    assert_same_output(fitted, fitted, *forms)


@pytest.mark.parametrize(
    "wrap", [lambda teacher: teacher, lambda teacher: make_pipeline(FunctionTransformer(), teacher)]
)
def test_a_given_student_gets_its_teachers_side_columns(wrap):
    student = sklattn.distill(wrap(copy.deepcopy(model())), X, student=tiny("regressor", epochs=6))
    assert "web" not in student.tokenizer_.vocabulary_
    assert student.teacher_agreement_ > 0.9
