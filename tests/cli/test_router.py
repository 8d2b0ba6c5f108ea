"""One router from month to month: checked rows, alarms, updates and comparisons."""

import datetime
import json
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

import sklattn
from sklattn._cli import tags
from sklattn._estimators.selective import trained_rows
from sklattn._tables.source import Source
from tests.cli.helpers import read, tickets
from tests.helpers import TEXTS, WHICH, fit_tiny, planted, targets, tiny
from tests.supervised.test_routing import INTENTS, _router, messages
from tests.supervised.test_selective import selective

COLUMNS = "--text text --label team"


def write(name, X, y):
    pd.DataFrame({"text": X, "team": y}).to_csv(name, index=False)


@pytest.fixture
def router(run):
    """Saves a promise that does not know the last intent, and has not met it either."""
    sklattn.save(
        sklattn.SelectiveClassifier(FrozenEstimator(_router()), 0.9).fit(*messages(400, seed=5)),
        "jan",
    )


def test_checked_rows_make_the_promise_and_nothing_trains_on_them(run):
    rows = tickets(300, 300)
    rows[:150].to_csv("a.csv")
    rows[100:].assign(Team=[*rows["Team"][100:-1], "of another kind"]).to_csv("checked.csv")
    printed = run(
        "train a.csv --checked checked.csv --text body --label team --precision 0.9 --epochs 2 -o m"
    )
    assert re.search(r"5\d rows are left out.*On 200 checked rows.*it accepts", printed, re.DOTALL)
    assert not re.search("Training again|batch size", printed)
    model = sklattn.load("m")
    assert not trained_rows(model, rows[["Body"]][100:].set_axis(["body"], axis=1)).any()
    record = rf"Trained on {datetime.date.today()} with \d+ labelled rows of a.csv"
    record += ". Its accuracy was 0.99"
    assert re.match(record, run("evaluate m checked.csv -o report.html"))
    assert re.search(record, Path("report.html").read_text("utf-8"))
    assert not hasattr(model.estimator_.update(pd.DataFrame({"body": ["a"]}), ["sea"]), "record_")


def test_suggested_rows_give_no_score_and_check_nothing(run):
    tickets(120).assign(guess="sea").to_csv("round.csv")
    command = "train round.csv --text body --label team --epochs 1 -o m"
    printed = run(command)
    assert "no score yet" in printed
    assert "Training again" not in printed
    assert "give them to --checked" in run(f"{command} --precision 0.9", True)
    assert "no random sample" in run(f"{command} --checked round.csv", True)


@pytest.mark.usefixtures("router")
def test_a_new_kind_of_message_raises_both_alarms_and_an_update_mends_it(run):
    write("same.csv", *messages(400, seed=11))
    write("feb.csv", *messages(400, INTENTS, seed=12))
    X, y = messages(400, INTENTS, seed=13)
    write("fixes.csv", np.array(X)[y == "loan"], "loan")
    with warnings.catch_warnings(action="always"):
        run("predict jan same.csv --text text -o out.csv")
        assert not run.warnings
        run("predict jan feb.csv --text text -o out.csv")
    assert re.search("unlike the checked ones.*update --checked", run.warnings)
    assert "promise of 90% is kept" in run(f"evaluate jan same.csv {COLUMNS}")
    X, y = messages(400, seed=14)
    write("merged.csv", X, np.where(np.isin(y, ["fee", "pin"]), "accounts", y))
    assert "promise of 90% is broken" in run(f"evaluate jan merged.csv {COLUMNS}", 3)
    write("few.csv", *messages(14, seed=15))
    assert "is undecided" in run(f"evaluate jan few.csv {COLUMNS}")

    before = Path("jan/model.json").read_bytes()
    assert "Give --checked" in run(f"update jan fixes.csv {COLUMNS} -o feb", True)
    assert "is an input" in run(f"update jan --checked feb.csv {COLUMNS} -o jan", True)
    printed = run(f"update jan fixes.csv --checked feb.csv {COLUMNS} -o feb")
    assert re.search("'loan' is a new class.*precision of 90%", printed, re.DOTALL)
    assert Path("jan/model.json").read_bytes() == before
    assert "so it is better" in run(f"evaluate feb feb.csv {COLUMNS} --beside jan")
    assert re.search(
        "it is worse.*finds less of 'loan'",
        run(f"evaluate jan feb.csv {COLUMNS} --beside feb").replace("\n", " "),
    )
    run(f"update feb --checked same.csv {COLUMNS} --precision 0.8 -o mar")
    renewed = sklattn.load("mar")
    assert [entry["action"] for entry in renewed.estimator_.record_] == ["updated", "checked"]
    assert renewed.precision == 0.8


def test_update_names_a_likely_typo_or_refuses_it(run):
    sklattn.save(fit_tiny("classifier"), "m")
    write("fixes.csv", TEXTS[:3], ["MUSIC", "musik", "sea"])
    assert "If you meant 'music'" in run(f"update m fixes.csv {COLUMNS} -o new")
    Path("teams.json").write_text(json.dumps(["Music", "sea"]))
    error = run(f"update m fixes.csv {COLUMNS} --descriptions teams.json -o other", True)
    assert "'musik' (fixes.csv, row 3; the nearest is 'music')" in error


@pytest.mark.parametrize(
    "listed", ["Team\nmusic\nharbour\n", "label,description\nmusic,a\nharbour,b\n"]
)
def test_a_label_that_is_not_on_the_list_is_refused(run, listed):
    Path("teams.csv").write_text(listed)
    error = run("train tickets.csv --text body --label team --descriptions teams.csv -o m", True)
    assert "'sea' (tickets.csv, rows 3, 5, 7, 9, 11 and 70 more; the nearest is" in error
    assert "usic'" not in error.split("nearest")[0]


def test_a_list_without_a_header_is_named(run):
    Path("teams.txt").write_text("music\nsea\n")
    command = "train tickets.csv --text body --label team --descriptions teams.txt -o m"
    assert "Put 'label' in a first row" in run(command, True)


def test_tags_in_every_form_are_read_alike(run):
    rows = tickets(120, 120)
    lists = [
        [team.strip().lower(), *["green"] * ("green" in text)]
        for text, team in rows[["Body", "Team"]].to_numpy()
    ]
    rows.assign(Tags=lists).to_json("a.jsonl", orient="records", lines=True)
    assert re.search(
        r"its F1 is (1|0\.9)", run("train a.jsonl --text body --label tags --epochs 3 -q -o m")
    )
    assert sklattn.load("m").target_names_ == ["green", "music", "sea"]
    rows["Body"] += " again"
    rows.assign(Tags=lists).to_json("a.jsonl", orient="records", lines=True)
    expected = run("evaluate m a.jsonl")
    rows.assign(Tags=lists).to_parquet("a.parquet")
    assert run("evaluate m a.parquet") == expected
    for form in (str, json.dumps, ", ".join, ";".join, lambda own: " | ".join(own).upper()):
        rows.assign(Tags=list(map(form, lists))).to_csv("a.csv")
        assert run("evaluate m a.csv") == expected
    rows.assign(Tags=["sea;new", "", *["music"] * 118]).to_csv("b.csv")
    assert "not learned the tags ['new']" in run("evaluate m b.csv")
    assert "'new' is a new class" in run("update m b.csv -o more")
    assert sklattn.load("more").target_names_[-1] == "new"
    pd.DataFrame({"body": ["a violin", "a harbour"], "tags": [[], None]}).to_parquet("c.parquet")
    run("suggest m c.parquet -o next.csv")
    assert read("next.csv")[["body", "guess"]].to_numpy().tolist() == [["a harbour", "sea"]]
    rows.assign(Tags=["a;b", *["a,b"] * 119]).to_csv("a.csv")
    assert "',' in row 3 and ';' in row 2" in run("train a.csv --text body --tags tags -o m", True)


@pytest.mark.parametrize("model", [_router, selective])
def test_the_runners_up(run, model):
    sklattn.save(model(), "m")
    write("new.csv", *(own[:8] for own in messages(14, seed=2)))
    run("predict m new.csv --text text --top 3 -o out.csv")
    found = pd.read_csv("out.csv")
    probabilities = model().predict_proba(found["text"])
    assert (
        found.filter(like="prediction").to_numpy().tolist()
        == model().classes_[np.argsort(-probabilities)[:, :3]].tolist()
    )
    np.testing.assert_allclose(
        found.filter(like="probability"), -np.sort(-probabilities)[:, :3], atol=1e-5
    )


def test_a_model_that_accepts_nothing_says_so(run):
    with pytest.warns(UserWarning, match="No row will be accepted"):
        closed = sklattn.SelectiveClassifier(FrozenEstimator(fit_tiny("classifier"))).fit(
            TEXTS, targets("classifier")
        )
    sklattn.save(closed, "m")
    for command in ("export m -o m.onnx", "predict m tickets.csv --text body -o out.csv"):
        with warnings.catch_warnings(action="always"):
            run(command)
        assert "accepts no row" in run.warnings


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (str(np.array(["billing", "log in"], dtype=object)), ("billing", "log in")),
        (str(np.array(["x" * 70, "it's"])), ("x" * 70, "it's")),
        (str(list(np.array(["a", "b"]))), ("a", "b")),
        (json.dumps(["a, b", "😀"]), ("a, b", "😀")),
        *((own, ("a", "b")) for own in ("('a', 'b')", "{a,b}", "[a, b]", 'c("a", "b")', "[a; b]")),
        ('{"log in",b}', ("log in", "b")),
        ("[log in, 2 factor (app)]", ("log in", "2 factor (app)")),
        ("('a',)", ("a",)),
        ("[1 22]", ("1", "22")),
        ("(a), (b)", ("(a)", "(b)")),
        *((own, ()) for own in ("[]", "()", "{}", "set()")),
    ],
)
def test_tags_in_brackets(cell, expected):
    assert tags.typed_tags(pd.Series([cell], name="tags"), Source(Path("a.csv")))[0] == expected


def test_labels_in_brackets_are_lists_only_if_they_cannot_be_names():
    assert tags.has_lists(pd.Series(["['a' 'b']", "", "('a',)", "[1, 2]"]))
    assert not tags.has_lists(pd.Series(["[deleted]", "[removed]"]))
    assert not tags.has_lists(pd.Series(["(0, 5)", "(5, 9)"]))


def test_train_counts_the_blank_cells(run):
    printed = run("train tickets.csv --text body --tags team --epochs 1 -q -o m")
    assert (
        "50 have a blank 'team', and count as unlabelled. To say that a row has no tag" in printed
    )


def test_a_later_file_corrects_an_earlier_one(run):
    X, y = messages(700)
    write("old.csv", X, y)
    write("fixes.csv", [text.upper() for text in np.array(X)[y == "fee"]], "refund")
    printed = run(f"train old.csv fixes.csv {COLUMNS} --epochs 2 -q -o m")
    assert "Replaced 100 values of 'team'" in printed
    assert "fee" not in sklattn.load("m").classes_
    assert "Replaced 100" in run(f"train fixes.csv old.csv {COLUMNS} --epochs 2 -q -o m")
    assert set(sklattn.load("m").predict(read("fixes.csv")[["text"]])) == {"fee"}


def test_update_loses_no_row_in_silence_and_no_model(run):
    sklattn.save(_router(), "m")
    X, y = messages(60, seed=3)
    write("fixes.csv", X[:20], y[:20])
    write("checked.csv", X[15:], y[15:])
    command = f"update m fixes.csv --checked checked.csv {COLUMNS} -o new"
    assert re.search("5 rows are left out.*Learned 15 rows", run(command), re.DOTALL)
    before = Path("new/model.json").read_bytes()
    assert "holds a model, which would be lost" in run(command, True)
    assert Path("new/model.json").read_bytes() == before


def test_a_model_of_whole_numbers_takes_a_new_one(run):
    sklattn.save(tiny("classifier").fit(TEXTS, WHICH), "m")
    write("fixes.csv", messages(6, ["loan"])[0], 7)
    assert "7 is a new class" in run(f"update m fixes.csv {COLUMNS} -o new")
    assert sklattn.load("new").classes_.tolist() == [0, 1, 7]
    write("checked.csv", ["a violin", "a harbour", "a loan", "a fee"], [0, 1, 7, "other"])
    assert "It cannot be on 2" in run(f"evaluate m checked.csv {COLUMNS}")


def test_training_rows_give_no_score(run):
    sklattn.save(_router(), "m")
    (X, y), new = messages(1400), messages(28, seed=8)
    write("old.csv", X[:100], y[:100])
    assert "trained on all 100" in run(f"update m --checked old.csv {COLUMNS} -o new", True)
    write("both.csv", X[:100] + new[0], [*y[:100], *["loan"] * 28])
    run(f"update m --checked both.csv {COLUMNS} -o new")
    assert sklattn.load("new").record_[-1]["score"]["value"] == 0
    assert "right on 0.0%" in run(f"evaluate m both.csv {COLUMNS}")


def test_two_taggers_are_compared_tag_by_tag(run):
    def tagged(X):
        return pd.DataFrame({tag: [int(tag in text) for text in X] for tag in ("violin", "green")})

    X, new = planted(300)[0], planted(100, seed=3)[0]
    y = tagged(X)
    sklattn.save(tiny("classifier", epochs=6).fit(X, y), "good")
    sklattn.save(tiny("classifier", epochs=6).fit(X, y.assign(green=0).iloc[:, ::-1]), "bad")
    write(
        "new.csv", new, [json.dumps(list(row.index[row > 0])) for _, row in tagged(new).iterrows()]
    )
    printed = run(f"evaluate bad new.csv {COLUMNS} --beside good")
    assert re.search(r"finds less of 'green' \(0% of \d+ rows, from 100%\)\.", printed)
