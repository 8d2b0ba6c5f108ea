"""What occurs in one training row only is stored in clear nowhere."""

import pickle

import numpy as np
import pandas as pd
import pytest

import sklattn
from tests.helpers import ROOT, TEXTS, WHICH, planted, targets, tiny

SECRET = "card 4556737586899855 4556737586899855 hunter2pass , Zanzibar zanzibar Zanzibar zanzibar"
PARTS = [b"4556737586899855", b"hunter2pass", b"anzibar"]


def stored(model, folder):
    sklattn.save(model, folder)
    return b"".join([pickle.dumps(model), *(path.read_bytes() for path in folder.iterdir())])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_secret_is_in_no_saved_form(kind, method, tmp_path):
    X, y = [*TEXTS[:-1], SECRET], targets(kind)
    if kind == "generator":
        y = [*y[:-1], "Zanzibar hunter2pass hunter2pass hunter2pass"]
    model = tiny(kind, vocab_size=200)
    if method == "partial_fit":
        model.fit(TEXTS, targets(kind))
        X, y = X[-3:], None if y is None else y[-3:]
    weights = {"sample_weight": [1] * (len(X) - 1) + [50]} if hasattr(model, "linear") else {}
    content = stored(getattr(model, method)(X, y, **weights), tmp_path)
    assert b"violin" in content
    assert not [part for part in PARTS if part in content]


def test_an_unlabelled_copy_does_not_make_a_second_row(tmp_path):
    X = [*TEXTS[:-1], SECRET]
    content = stored(tiny("classifier").fit(X, WHICH, X_unlabeled=[*X, SECRET.upper()]), tmp_path)
    assert not [part for part in PARTS if part in content]


def test_no_stored_order_gives_a_sentence_away(kind):
    sentence = "Why Meet Behind Old Factory Tonight"
    X = [*TEXTS[:-2], f"so {sentence}", f"and {sentence}"]
    model = tiny(kind, vocab_size=200).fit(X, targets(kind))
    words = sentence.lower().split()
    for listed in (model.tokenizer_.vocabulary_, getattr(model._fitted.task, "spellings", words)):
        assert listed is words or [word for word in listed if word in words] == sorted(words)


def test_side_columns_keep_no_rows_value_and_still_count(tmp_path):
    random = np.random.default_rng(0)
    salaries = random.uniform(1e4, 1e5, 48).round(2)
    X = pd.DataFrame({"mail": [f"user{n}@example.org" for n in range(48)], "salary": salaries})
    model = tiny("classifier", side_columns="mail", early_stopping=False).fit(X, WHICH)
    assert b"example.org" not in stored(model, tmp_path)
    assert not np.isin(salaries, model._fitted.side.quantiles).any()
    assert sklattn.load(tmp_path).score(X, WHICH) > 0.9


def test_an_older_model_loses_its_categories_in_clear(tmp_path):
    older = ROOT / "tests/saved/format2/regressor"
    assert b'"web"' in (older / "model.json").read_bytes()
    assert b'"web"' not in stored(sklattn.load(older), tmp_path)


def test_a_generator_writes_a_rare_name_only_where_its_source_has_it():
    X, which = planted(200)
    X = [f"{text} by name{row}" for row, text in enumerate(X)]
    y = [f"{title} by name{row}" for row, title in enumerate(targets("generator", which))]
    y[0] = "Norvik on violin"
    model = tiny("generator", vocab_size=1000, epochs=8).fit(X, y)
    titles = model.generate(X[:20], 50, temperature=2.0, random_state=0)
    names = titles["title"].str.lower().str.findall(r"norvik|name\d+").explode().dropna()
    assert len(names) > 20
    assert names.tolist() == [f"name{row}" for row in titles.loc[names.index, "row"]]
