"""Copies of a text are found though they differ in small things, and no split parts them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from sklattn._data.near_copies import near_copies_in
from tests.helpers import tiny
from tests.traffic import REWORDINGS, Traffic


def thrice(rewording, n=300):
    traffic = Traffic(seed=0)
    texts, labels = traffic.rows(n)
    return [REWORDINGS[rewording](t, traffic) for t in np.repeat(texts, 3)], np.repeat(labels, 3)


@pytest.mark.parametrize("rewording", REWORDINGS)
@pytest.mark.parametrize("form", [list, TfidfVectorizer(ngram_range=(1, 2)).fit_transform])
def test_copies_share_a_group_and_other_texts_do_not(rewording, form):
    groups = near_copies_in(form(thrice(rewording)[0])).reshape(-1, 3)
    assert np.mean(groups == groups[:, :1]) > 0.97
    assert len(set(groups[:, 0])) > 295


def test_a_column_of_ids_or_dates_hides_no_copy():
    texts = Traffic(seed=0).rows(150)[0] * 2
    table = pd.DataFrame({"id": range(300), "day": pd.date_range("2020", periods=300), "t": texts})
    assert near_copies_in(table).tolist() == [*range(150)] * 2


def test_a_few_templates_are_no_copies():
    texts = [f"order {n} is {word}" for n in range(50) for word in ("late", "lost")]
    assert near_copies_in(texts * 2).tolist() == [*range(100)] * 2


@given(st.lists(st.text("ab1 ", max_size=8), min_size=1, max_size=30))
def test_equal_rows_are_always_together(texts):
    groups = near_copies_in(texts * 2)
    assert groups[: len(texts)].tolist() == groups[len(texts) :].tolist()
    assert set(groups) == set(range(groups.max() + 1))


@pytest.mark.parametrize("rewording", ["number", "greeting"])
def test_copies_do_not_make_a_classifier_too_sure(rewording):
    model = tiny("classifier", vocab_size=2000, max_length=None).fit(*thrice(rewording, 600))
    texts, y = (traffic := Traffic(seed=1)).rows(1000)
    X = [REWORDINGS[rewording](text, traffic) for text in texts]
    # Twenty messages are held out, which leaves it 0.04 to 0.06 too sure, by the seed.
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.08)
    assert np.mean(model.score_samples(X) < 0.05) < 0.2
