"""y as users have it."""

import copy
import datetime
import decimal
import enum

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import MultiLabelBinarizer

import sklattn
from tests.helpers import TEXTS, WHICH, fit_tiny, tiny
from tests.traffic import Traffic

LEARNS = {"epochs": 12, "dropout": 0.1, "early_stopping": False}
Colour = enum.Enum("Colour", "RED GREEN")
Size = enum.StrEnum("Size", "SMALL LARGE")
LABELS = {
    "bool": [False, True],
    "float": [-1.0, 7.0],
    "object": np.array([3, 4], object),
    "mixed": np.array([1, "a"], object),
    "dates": pd.to_datetime(["2020", "2021"]),
    "zoned": pd.to_datetime(["2020", "2021"], utc=True),
    "intervals": pd.cut([1, 9], 2),
    "enum": list(Colour),
    "text enum": list(Size),
    "bytes": [b"b", b"a\xff"],
    "tuples": [("a", 1), ("b", 2)],
    "decimals": [decimal.Decimal("0.5"), decimal.Decimal("1.5")],
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_of_any_type_are_learned_and_scored(name):
    y = pd.Series(LABELS[name]).iloc[WHICH]
    model = tiny("classifier", **LEARNS).fit(TEXTS, y)
    assert pd.Series(model.predict(TEXTS)).tolist() == y.tolist()
    assert model.score(TEXTS, y) == 1
    assert model.score(TEXTS, y.iloc[::-1]) == 0


@pytest.mark.parametrize("name", ["mixed", "enum", "text enum", "bytes", "intervals"])
def test_a_list_of_labels_keeps_their_type(name):
    y = [LABELS[name][k] for k in WHICH]
    model = tiny("classifier", **LEARNS).fit(TEXTS, y)
    assert model.predict(TEXTS).tolist() == y
    assert model.score(TEXTS, y) == 1


@pytest.mark.parametrize("make", [pd.Series, list, pl.Series])
def test_lists_of_labels_name_the_cure(make):
    lists = [["a"], ["a", "b"]] * 24
    with pytest.raises(ValueError, match="MultiLabelBinarizer"):
        tiny("classifier").fit(TEXTS, make(lists))
    assert MultiLabelBinarizer().fit_transform(lists).shape == (48, 2)


@pytest.mark.parametrize(
    "y",
    [
        pd.Series(pd.to_timedelta([1, None], unit="D")),
        pd.Series(pd.to_datetime(["2020", None])),
        pd.Series(pd.to_datetime(["2020", None], utc=True)),
        pd.Series([1, None], dtype="Int64"),
        pd.Series([1, None], dtype="category"),
        pd.Series([datetime.timedelta(1), None], dtype=object),
        pd.Series([decimal.Decimal(1), decimal.Decimal("NaN")]),
        np.ma.masked_equal([1, -9], -9),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("name", ["classifier", "regressor"])
def test_a_missing_target_of_any_type_is_refused(name, y):
    y = y.take([0] * 47 + [1])
    with pytest.raises(ValueError, match=r"NaN.*row 47"):
        tiny(name).fit(TEXTS, y)
    with pytest.raises(ValueError, match=r"NaN.*row 47"):
        fit_tiny(name).score(TEXTS, y)


def test_durations_keep_their_unit_between_calls():
    days = WHICH.astype("m8[D]")
    model = tiny("regressor", **LEARNS).fit(TEXTS, days.astype("m8[s]"))
    assert model.score(TEXTS, days.astype("m8[ns]")) == pytest.approx(
        model.score(TEXTS, WHICH * 86400)
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("scale", [1e160, 1e300, 1e-160, 1e-300])
def test_targets_of_any_magnitude_give_the_same_model(scale):
    plain = tiny("regressor").fit(TEXTS, 1.0 + WHICH)
    y = scale * (1.0 + WHICH)
    model = tiny("regressor").fit(TEXTS, y)
    np.testing.assert_allclose(model.predict(TEXTS) / scale, plain.predict(TEXTS), rtol=1e-4)
    assert model.score(TEXTS, y) == pytest.approx(plain.score(TEXTS, 1.0 + WHICH), abs=1e-3)


def test_a_binary_classifier_uses_its_threshold():
    model = copy.deepcopy(fit_tiny("classifier"))
    second = model.predict_proba(TEXTS)[:, 1]
    for share in (0.25, 0.75):
        model.threshold_ = np.quantile(second, share)
        assert (model.predict(TEXTS) == "sea").tolist() == (second > model.threshold_).tolist()


def test_a_threshold_that_cannot_be_used_is_refused():
    model = tiny("classifier").fit(TEXTS, np.arange(48) % 3)
    with pytest.raises(ValueError, match="three or more"):
        model.threshold_ = 0.9
    assert model.threshold_ == 0.5
    model = copy.deepcopy(fit_tiny("classifier")).set_params(warm_start=True)
    for value in (80, np.nan, "0.8", [0.1, 0.2]):
        with pytest.raises(ValueError, match="from 0 to 1"):
            model.threshold_ = value
    model.threshold_ = 0.9
    with pytest.raises(ValueError, match=r"third class.*threshold_=0\.9"):
        model.fit(["a text"], ["other"])


@pytest.mark.parametrize("blank", ["", " ", "\t", b""])
def test_an_empty_label_is_missing(blank):
    y = [b"a", b"b"] if isinstance(blank, bytes) else ["a", "b"]
    with pytest.raises(ValueError, match=r"empty string.*row 47"):
        tiny("classifier").fit(TEXTS, [*(y * 24)[:47], blank])


@pytest.mark.parametrize("twins", [["fee", "Fee"], ["a fee", "a  fee "], [1, "1"]])
def test_two_spellings_of_one_label_are_refused_in_any_call(twins):
    with pytest.raises(ValueError, match="differ only in letter case, spaces or type"):
        tiny("classifier").fit(TEXTS, [*twins, "other"] * 16)
    with pytest.raises(ValueError, match="differ only"):
        tiny("classifier").partial_fit(TEXTS, [twins[0]] * 48, classes=[*twins, "other"])
    if isinstance(twins[0], str):
        with pytest.raises(ValueError, match="differ only"):
            copy.deepcopy(fit_tiny("classifier")).update(TEXTS[:2], twins)


TAGS = pd.DataFrame({"music": 1 - WHICH, "sea": WHICH, "river": ["river" in t for t in TEXTS]}) * 1


@pytest.mark.parametrize("name", ["classifier", "regressor"])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_named_columns_of_y_are_matched_by_name(name, frame, tmp_path):
    sklattn.save(tiny(name, **LEARNS).fit(TEXTS, frame(TAGS)), tmp_path)
    straight, shuffled = sklattn.load(tmp_path), sklattn.load(tmp_path)
    reordered = frame(TAGS[["sea", "river", "music"]])
    straight.partial_fit(TEXTS[:12], TAGS[:12])
    shuffled.partial_fit(TEXTS[:12], reordered[:12])
    assert shuffled.target_names_ == ["music", "sea", "river"]
    np.testing.assert_array_equal(shuffled.predict(TEXTS), straight.predict(TEXTS))
    assert shuffled.score(TEXTS, reordered) == straight.score(TEXTS, TAGS) > 0.7
    with pytest.raises(ValueError, match=r"lacks the columns \['sea'\]"):
        shuffled.partial_fit(TEXTS, TAGS.rename(columns={"sea": "ocean"}))


@pytest.mark.filterwarnings("error")
def test_a_new_named_label_may_come_first():
    model = tiny("classifier", **LEARNS).fit(TEXTS, TAGS)
    X = [*(f"{text} loan" for text in TEXTS[:8]), *TEXTS[8:16]]
    model.update(X, pd.concat([pd.Series([1] * 8 + [0] * 8, name="loan"), TAGS[:16]], axis=1))
    assert model.target_names_ == ["music", "sea", "river", "loan"]
    assert (model.predict(TEXTS)[:, :2] == TAGS[["music", "sea"]]).all(axis=None)
    assert model.predict(X)[:, 3].tolist() == [1] * 8 + [0] * 8


@pytest.mark.parametrize("dtype", [bool, np.float32])
def test_one_hot_classes_are_learned_as_classes(dtype, tmp_path):
    (X, y), new = Traffic(0).rows(200), Traffic(1).rows(200)[0]
    plain, table = (
        tiny("classifier").fit(X, np.unique(y, return_inverse=True)[1]),
        pd.get_dummies(y, dtype=dtype),
    )
    sklattn.save(tiny("classifier").fit(X, table), tmp_path)
    model = sklattn.load(tmp_path)
    np.testing.assert_allclose(model.predict_proba(new), plain.predict_proba(new), atol=1e-6)
    student = sklattn.distill(model, new, student=tiny("classifier"))
    for predicted in (model.predict(new), student.predict(new)):
        assert predicted.dtype == dtype
        assert (predicted.sum(axis=1) == 1).all()
    assert model.score(X, table) == plain.score(X, table.to_numpy().argmax(axis=1))
    with pytest.raises(ValueError, match="exactly one label"):
        model.update(X[:1], table[:1] * 0)
