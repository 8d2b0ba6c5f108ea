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

from tests.helpers import TEXTS, WHICH, fit_tiny, tiny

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


def test_a_threshold_that_cannot_be_used_warns():
    model = tiny("classifier").fit(TEXTS, np.arange(48) % 3)
    with pytest.warns(UserWarning, match="no effect"):
        model.threshold_ = 0.9
