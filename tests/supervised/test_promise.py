"""The promised precision holds on traffic with repeated texts and rare labels."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import sklattn
from sklattn import SelectiveClassifier
from sklattn._cli.main import main
from sklattn._estimators.selective import trained_rows
from sklattn.inspection import report
from tests.helpers import TEXTS, WHICH, fit_tiny, planted, targets, tiny
from tests.traffic import LABELS, REWORDINGS, Traffic

pytestmark = pytest.mark.filterwarnings(
    "ignore:No row will be accepted|The number of unique|The model is no"
)


def canned(traffic, n):
    texts, labels = traffic.rows(n, clear=0.9)
    own = traffic.random.choice(LABELS[:2], n // 3, p=[0.7, 0.3])
    return texts + ["please call me back"] * len(own), np.append(labels, own)


def rare_labels(traffic, n):
    texts, labels = traffic.rows(n, clear=0.7)
    is_rare = np.array([len(text.split()) == 8 and traffic.random.random() < 0.5 for text in texts])
    labels[is_rare] = [traffic.name() for _ in range(is_rare.sum())]
    return texts, labels


def thrice(rewording):
    def rows(traffic, n):
        texts, labels = traffic.rows(n)
        return [REWORDINGS[rewording](t, traffic) for t in np.repeat(texts, 3)], labels.repeat(3)

    return rows


SIMULATIONS = {"canned": (canned, 0.93), "rare labels": (rare_labels, 0.85)}
SIMULATIONS |= {name: (thrice(name), 0.9) for name in REWORDINGS}


def assert_kept(classifiers, X, y, least_accepted=0.4):
    """A draw may miss with a chance of a tenth, so a fifth of a few draws are let pass."""
    found = [selective.route(X).query("accepted") for selective in classifiers]
    right = np.array([np.sum(own["label"] == y[own.index]) for own in found])
    sizes = np.array(list(map(len, found)))
    assert np.mean(right < classifiers[0].precision * sizes) <= 0.2
    assert sizes.mean() > least_accepted * len(y)


@pytest.mark.parametrize("name", SIMULATIONS)
def test_a_selective_classifier_that_fits_its_own_model(name):
    (rows, precision), model = SIMULATIONS[name], make_pipeline(TfidfVectorizer(), LinearSVC())
    classifiers = [
        SelectiveClassifier(model, precision, random_state=seed).fit(*rows(Traffic(seed), 600))
        for seed in range(20)
    ]
    assert_kept(classifiers, *rows(Traffic(99), 1500))


@pytest.mark.parametrize("name", ["canned", "rare labels", "greeting"])
def test_the_command(name, tmp_path):
    rows, precision = SIMULATIONS[name]
    texts, labels = rows(Traffic(0), 800)
    pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / "a.csv", index=False)
    flags = f"--text text --label label --epochs 2 -q --precision {precision} -o {tmp_path}/m"
    assert not main(["train", str(tmp_path / "a.csv"), *flags.split()])
    assert_kept([sklattn.load(tmp_path / "m")], *rows(Traffic(99), 1500))


def with_numbers(texts, traffic):
    return [REWORDINGS["number"](text, traffic) for text in texts]


@cache
def model():
    texts, labels = (traffic := Traffic(0)).rows(600)
    own = tiny("classifier", vocab_size=2000, max_length=None)
    return own.fit(with_numbers(texts, traffic), labels)


@pytest.mark.parametrize("has_other_numbers", [False, True])
def test_training_rows_among_the_checked_ones_are_no_evidence(has_other_numbers):
    classifiers, (texts, labels) = [], (first := Traffic(0)).rows(600)
    trained = with_numbers(texts, Traffic(50) if has_other_numbers else first)[:380]
    for traffic in map(Traffic, range(1, 6)):
        X, y = traffic.rows(420)
        X = with_numbers(X, traffic)
        selective = SelectiveClassifier(FrozenEstimator(model()), 0.9)
        classifiers.append(selective.fit(X + trained, np.append(y, labels[:380])))
    X, y = (traffic := Traffic(99)).rows(1500)
    assert_kept(classifiers, with_numbers(X, traffic), y)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_row_that_is_exported_ten_times_counts_once(is_sparse):
    own = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(*Traffic(0).rows(600))
    frozen, prepare = FrozenEstimator(own[-1] if is_sparse else own), list
    if is_sparse:
        prepare = own[0].transform
    for X, y in (Traffic(seed).rows(200) for seed in range(1, 4)):
        once = SelectiveClassifier(frozen, 0.9).fit(prepare(X), y)
        often = SelectiveClassifier(frozen, 0.9).fit(prepare(X * 10), np.tile(y, 10))
        assert often.coverage_ == pytest.approx(once.coverage_)
        assert once.coverage_ > 0.5


def test_a_frequent_training_text_counts_by_its_share():
    X, y = canned(Traffic(0), 600)
    own = FrozenEstimator(tiny("classifier", vocab_size=2000, max_length=None).fit(X, y))
    classifiers = [
        SelectiveClassifier(own, 0.93).fit(*canned(Traffic(n), 600)) for n in range(1, 6)
    ]
    assert_kept(classifiers, *canned(Traffic(99), 1500))


def test_rows_that_share_a_text_are_told_apart_by_their_side_columns():
    def rows(seed):
        amounts = np.random.default_rng(seed).normal(size=300)
        return pd.DataFrame({"text": "a payment", "amount": amounts}), amounts > 0

    own = FrozenEstimator(tiny("classifier").fit(*rows(0)))
    assert SelectiveClassifier(own, 0.9).fit(*rows(1)).coverage_ > 0.8
    assert SelectiveClassifier(own, 0.9).fit(*rows(0)).coverage_ == 0


def test_an_unreachable_precision_leaves_the_old_model(tmp_path, capsys):
    texts, labels = Traffic(0).rows(200)
    pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / "a.csv", index=False)
    sklattn.save(model(), folder := tmp_path / "m")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    flags = f"--text text --label label --epochs 1 -q --precision 0.99 -o {folder}"
    assert main(["train", str(tmp_path / "a.csv"), *flags.split()]) == 1
    assert "Nothing was saved, as precision=0.99 cannot" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


WRAPPERS = {
    "threshold": lambda own: FixedThresholdClassifier(own, threshold=0.4),
    "calibrated": lambda own: CalibratedClassifierCV(own, cv=2),
    "voting": lambda own: VotingClassifier([("a", own)], voting="soft"),
    "one against the rest": OneVsRestClassifier,
    "after ids": lambda own: make_pipeline(
        sklattn.TextTokenizer(), CalibratedClassifierCV(own, cv=2)
    ),
}


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_a_wrapped_model_knows_its_training_rows(wrap):
    (X, y), new = Traffic(0).rows(200), Traffic(1).rows(50)[0]
    own = WRAPPERS[wrap](tiny("classifier", epochs=1)).fit(X, y == "fee")
    assert trained_rows(own, X + new).tolist() == [True] * 200 + [False] * 50
    assert SelectiveClassifier(FrozenEstimator(own), 0.6).fit(X, y == "fee").coverage_ == 0


@pytest.mark.parametrize("kind", ["classifier", "regressor", "generator"])
def test_a_report_leaves_out_what_the_model_has_learned(kind):
    own, (X, which) = fit_tiny(kind), planted(20, seed=7)
    plain = report(own, X, targets(kind, which))
    mixed = report(own, TEXTS + X, targets(kind, np.append(1 - WHICH, which)))
    pd.testing.assert_frame_equal(mixed.scores, plain.scores)
    assert mixed.suspects["row"].tolist() == (plain.suspects["row"] + len(TEXTS)).tolist()
    assert "48 further rows do not count" in mixed.summary
    with pytest.raises(ValueError, match="trained on all 48"):
        report(own, TEXTS, targets(kind))
