import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection

from sklattn import baselines, metrics
from sklattn.baselines import lsa
from sklattn.datasets import load_docstrings
from tests.helpers import TEXTS, WHICH, fit_tiny, library, targets

ENGLISH = st.text("abC1 -_'.,+#")


@given(ENGLISH, ENGLISH)
def test_rouge_equals_rouge_score(true, predicted):
    theirs = RougeScorer(["rouge1", "rouge2", "rougeL"]).score(true, predicted)
    ours = [f([true], [predicted]) for f in (metrics.rouge_1, metrics.rouge_2, metrics.rouge_l)]
    assert ours == pytest.approx([score.fmeasure for score in theirs.values()])


@pytest.mark.parametrize(
    ("true", "predicted", "f1"),
    [("北京大学", "北京", 2 / 3), ("हिन्दी भाषा", "भाषा", 2 / 3), ("École Война", "ÉCOLE мир", 0.5)],
)
def test_rouge_in_other_scripts(true, predicted, f1):
    assert metrics.rouge_l([true], [predicted]) == pytest.approx(f1)


def test_bleu_and_chrf():
    true, predicted = ["a method of making tea at home"], ["a method of making good tea"]
    assert metrics.bleu(true, predicted) == pytest.approx(
        sacrebleu.corpus_bleu(predicted, [true]).score / 100
    )
    assert metrics.chrf(true, predicted) == pytest.approx(
        sacrebleu.corpus_chrf(predicted, [true]).score / 100
    )
    assert 0.3 < metrics.bleu(["北京大学的图书馆"], ["北京大学的食堂"]) < 1


@pytest.mark.parametrize("name", ["rouge_1", "rouge_2", "rouge_l", "bleu", "chrf"])
def test_title_scorers_pick_the_right_lead(name):
    titles = [" ".join(text.split()[:4]) for text in TEXTS]
    scorer = getattr(metrics, f"{name}_scorer")
    search = GridSearchCV(baselines.LeadK(), {"k": [1, 4, 8]}, scoring=scorer, cv=2).fit(
        TEXTS, titles
    )
    assert (search.best_params_, search.best_score_) == ({"k": 4}, pytest.approx(1))


def test_the_generators_score_is_rouge_l_of_its_titles():
    model, y = fit_tiny("generator"), targets("generator")
    assert model.score(TEXTS, y) == metrics.rouge_l_scorer(model, TEXTS, y)


@pytest.mark.parametrize("name", ["cohesion", "silhouette", "nmi", "matched_accuracy"])
def test_cluster_scorers_pick_the_right_number(name):
    X = [f"{'ab cd ef gh ij' if k else 'kl mn op qr st'} w{i % 5}" for i, k in enumerate(WHICH)]
    pipeline = make_pipeline(baselines.lsa(4), KMeans(random_state=0))
    search = GridSearchCV(
        pipeline,
        {"kmeans__n_clusters": [1, 2, 3]},
        scoring=getattr(metrics, f"{name}_scorer"),
        cv=2,
    )
    assert search.fit(X, None if name in ("cohesion", "silhouette") else WHICH).best_params_ == {
        "kmeans__n_clusters": 2
    }


def test_baselines_take_tables_gaps_and_chinese():
    X = [["北京大学", None], ["green river", "stone"]]
    assert baselines.tfidf_classifier().fit(X, ["zh", "en"]).predict(["大学"]).tolist() == ["zh"]
    assert baselines.tfidf_regressor().fit(X, [1, 0]).predict(["大学"])[0] > 0.5
    assert baselines.NearestTitle().fit(X, ["one", "two"]).predict(["a stone"]).tolist() == ["two"]


def test_docstrings():
    docs = load_docstrings(["sklearn", "joblib"])
    assert docs["label"].value_counts().min() > 50
    assert docs["title"].is_unique
    assert docs["text"].is_unique
    assert "K-Means clustering." in set(docs["title"])
    with pytest.raises(ValueError, match="not an installed package"):
        load_docstrings(["no_such_package"])


TITLE_METRICS = [metrics.rouge_1, metrics.rouge_l, metrics.bleu, metrics.chrf]


@pytest.mark.parametrize("metric", TITLE_METRICS)
@pytest.mark.parametrize(
    ("true", "predicted"),
    [
        ("Tea", "Tea"),
        ("green tea pot", "green tea pot"),
        ("a method of making tea", "a method of making tea"),
        ("İade talebi", "iade talebi"),
        ("Große Straße", "GROSSE STRASSE"),
        ("οδός", "ΟΔΟΣ"),
        ("北京", "北京"),
    ],
)
def test_equal_titles_in_any_case_score_exactly_one(metric, true, predicted):
    assert metric([true], [predicted]) == 1


def test_a_chinese_row_leaves_the_cutting_of_the_others():
    true, predicted = ["the café’s tea — hot, 3.5 g"], ["the café’s tea — cold, 3.5 g"]
    with_chinese = metrics.bleu([*true, "北京"], [*predicted, "北京"])
    assert with_chinese == metrics.bleu([*true, "x y"], [*predicted, "x y"])


@pytest.mark.parametrize("metric", TITLE_METRICS)
@pytest.mark.parametrize(
    "references", [[["a b", "c d"]], [["a b", "a c"], ["c d", "c e"]], [["a b"], ["c d", "c e"]]]
)
def test_lists_of_references_are_refused(metric, references):
    with pytest.raises(ValueError, match="one string per row"):
        metric(references, ["a b", "c d"])


@pytest.mark.parametrize("scorer", [metrics.cohesion_scorer, metrics.silhouette_scorer])
def test_a_smaller_space_does_not_win_by_being_small(scorer):
    X = library()[["Title", "Subjects"]]
    spaces = (GaussianRandomProjection(n, random_state=0) for n in (1, 20))
    small, large = (make_pipeline(lsa(20), own, KMeans(4, random_state=0)).fit(X) for own in spaces)
    assert metrics.nmi_scorer(small, X, X["Subjects"]) < metrics.nmi_scorer(large, X, X["Subjects"])
    assert scorer(small, X) < scorer(large, X)


def test_exact_match_and_cer_count_every_character():
    true, written = ["Ab c", "é", "1999"], ["ab c", "é", "19 "]
    assert metrics.exact_match(true, written) == pytest.approx(1 / 3)
    assert metrics.cer(true, written) == pytest.approx(3 / 9)
    assert metrics.cer_scorer(baselines.LeadK(1), ["abc d"], ["abd"]) == pytest.approx(-1 / 3)
    assert metrics.exact_match_scorer(baselines.LeadK(1), ["abc d", "x"], ["abc", "X"]) == 0.5
