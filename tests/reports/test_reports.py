"""Cluster tables, plots and highlighted text."""

from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from sklattn import cluster, metrics, plot
from sklattn.baselines import lsa
from tests.helpers import KEYWORDS, TEXTS, WHICH, fit_tiny, library, tiny

BOOKS = pd.DataFrame(
    {
        "Title": [
            f"The pasta book {i // 8}" if i % 2 else f"The star atlas {i // 8}" for i in range(40)
        ],
        "Subjects": ["Astronomy", "Cooking", "Astronomy", None] * 10,
    },
    index=range(40, 0, -1),
)
NOT_MATH = r"$\oops$"


@pytest.fixture(scope="module")
def clustering():
    return make_pipeline(lsa(4), KMeans(2, n_init=3, random_state=0)).fit(BOOKS)


def test_assignments(clustering):
    table = cluster.assignments(clustering, BOOKS)
    assert table.sort_values("row")["cluster"].tolist() == clustering.predict(BOOKS).tolist()
    assert table.groupby("cluster")["distance"].is_monotonic_increasing.all()
    with pytest.raises(ValueError, match="ends in KMeans"):
        cluster.assignments(clustering[0], BOOKS)


def test_summary(clustering):
    stars = cluster.summary(clustering, BOOKS, n_words=3).iloc[clustering.predict(BOOKS)[0]]
    assert stars["size"] == 20
    assert set(stars["keywords"]) == {"star", "atlas", "Astronomy"}
    assert len(set(stars["exemplars"])) == 3


@pytest.mark.filterwarnings("ignore:.*`copy`:FutureWarning")
@pytest.mark.parametrize(
    "clusterer",
    [AgglomerativeClustering(2), HDBSCAN(15), DBSCAN(0.9), GaussianMixture(2, random_state=0)],
    ids=lambda clusterer: type(clusterer).__name__,
)
def test_any_clusterer_gets_every_report(clusterer):
    pipeline = make_pipeline(make_pipeline(lsa(2)), make_pipeline(clusterer)).fit(BOOKS)
    table = cluster.summary(pipeline, BOOKS, n_words=3)
    assert table["size"].tolist() == [20, 20]
    assert {"star" in words for words in table["keywords"]} == {True, False}
    # It is measured among the reference's vectors, where random clusters get about 0.
    assert metrics.silhouette_scorer(pipeline, BOOKS[:36]) > 0.35
    assert metrics.nmi_scorer(pipeline, BOOKS, np.arange(40) % 2) == pytest.approx(1)
    assert cluster.spread(pipeline, BOOKS, ["a", "b"] * 20)["n_clusters"].tolist() == [1, 1]
    assert len(plot.word_clouds(pipeline, BOOKS)) == len(plot.cluster_map(pipeline, BOOKS).texts)
    plt.close("all")


def test_noise_is_a_cluster_of_its_own_name():
    X = [*BOOKS["Title"], "the 4"]
    pipeline = make_pipeline(TfidfVectorizer(token_pattern=r"\w+"), DBSCAN(0.3, min_samples=3))
    assert cluster.assignments(pipeline.fit(X), X).iloc[0][["row", "cluster"]].tolist() == [40, -1]
    assert plot.word_clouds(pipeline, X)[0].get_title() == "noise"
    plt.close("all")


@pytest.mark.parametrize("embedder", [TfidfVectorizer(), lsa(2), tiny("autoencoder")], ids=range(3))
def test_reports_describe_only_the_columns_that_were_read(embedder):
    X = BOOKS.assign(Shelf=["north", "south"] * 20, Year=[1, 2] * 20)
    columns = make_column_transformer(
        (embedder, "Title"), (OneHotEncoder(), ["Shelf"]), (StandardScaler(), ["Year"])
    )
    pipeline = make_pipeline(columns, KMeans(2, random_state=0)).fit(X)
    table = cluster.summary(pipeline, X)
    assert set(table["keywords"].sum()) == {"star", "atlas", "pasta", "book"}
    assert set(table["exemplars"].sum()) <= set(X["Title"])


def test_reports_describe_only_the_words_that_were_read():
    X = [f"{text} {'so ' * 16} {'unread' * k}" for text, k in zip(TEXTS, WHICH, strict=True)]
    with pytest.warns(UserWarning, match="max_length"):
        pipeline = make_pipeline(tiny("autoencoder"), KMeans(2, random_state=0)).fit(X)
        assert "unread" not in cluster.summary(pipeline, X, n_words=50).to_csv()


def test_attention_is_found_inside_a_column_transformer():
    X = pd.DataFrame({"note": "unread", "text": TEXTS})
    columns = make_column_transformer((tiny("autoencoder"), ["text"]))
    pipeline = make_pipeline(columns, AgglomerativeClustering(2)).fit(X)
    assert set(cluster.attended_words(pipeline, X)["word"]) <= set(" ".join(TEXTS).split())
    page = Page(plot.highlight(pipeline, X).to_html())
    assert TEXTS[0] in page.text
    assert "unread" not in page.text
    assert plot.loss_curves(pipeline).lines
    plt.close("all")


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("Maße ΟΔΌΣ", "İade iPhone", {"Maße", "ΟΔΌΣ", "İade", "iPhone"}),
        ("北京大学", "足球比赛", {"北京", "大学", "足球", "比赛"}),
        ("กินข้าว", "ภาษาไทย", {"กิน", "ข้าว", "ภาษา", "ไทย"}),
    ],
)
def test_keywords_are_words_as_they_were_written(first, second, words):
    X = [first, second] * 5
    pipeline = make_pipeline(lsa(2), KMeans(2, random_state=0)).fit(X)
    assert set(cluster.keywords(pipeline, X)["word"]) == words
    model = tiny("classifier").fit(X, [0, 1] * 5)
    assert set(cluster.attended_words(model, X)["word"]) == words


def test_reports_that_cannot_be_made_say_why(clustering):
    numbers = np.random.default_rng(0).random((9, 2))
    with pytest.raises(ValueError, match="reads no text"):
        cluster.summary(make_pipeline(StandardScaler(), KMeans(2)).fit(numbers), numbers)
    with pytest.raises(ValueError, match="at least two rows"):
        plot.cluster_map(clustering, BOOKS[:1])


def test_spread_against_chance(clustering):
    authors = ["Stars", "both", "STARS ", None] * 5 + ["Both", ""] * 10
    table = cluster.spread(clustering, BOOKS, authors).set_index("value")
    assert table["n_rows"].to_dict() == {"both": 15, "Stars": 10}
    assert table["n_clusters"].to_dict() == {"both": 2, "Stars": 1}
    assert table["concentration"]["Stars"] == 1
    random, pool = np.random.default_rng(0), np.repeat([0, 1], [20, 5])
    simulated = np.mean([len(set(random.permutation(pool)[:10])) for _ in range(4000)])
    assert table["expected_clusters"]["Stars"] == pytest.approx(simulated, abs=0.02)


def test_attended_words():
    table = cluster.attended_words(fit_tiny("classifier", epochs=30, dropout=0.1), TEXTS, n_words=1)
    assert table[["group", "word"]].to_numpy().tolist() == [["music", "violin"], ["sea", "harbour"]]


def test_plots_draw_on_given_axes_and_keep_text_literal(clustering):
    _, axes = plt.subplots(1, 6)
    generator = fit_tiny("generator")
    assert plot.loss_curves({NOT_MATH: generator}, ax=axes[0]) is axes[0]
    np.testing.assert_array_equal(axes[0].lines[1].get_ydata(), generator.history_["val_loss"])
    assert all(ax.images for ax in plot.word_clouds(clustering, BOOKS, ax=axes[1:3]))
    assert any(
        "pasta" in text.get_text() for text in plot.cluster_map(clustering, BOOKS, ax=axes[3]).texts
    )
    spread = plot.cluster_spread(clustering, BOOKS, [NOT_MATH] * 40, ax=axes[4])
    assert spread.get_yticklabels()[0].get_text() == f"{NOT_MATH} (40)"
    heat = plot.alignment(generator, f"the {NOT_MATH} violin", "On violin", max_words=4, ax=axes[5])
    assert heat.images[0].get_array().shape == (2, 4)
    axes[0].figure.canvas.draw()  # raises if anything is read as math
    plt.close("all")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_highlight_keeps_text_as_text(fitted, tmp_path):
    text = "<script>a&b</script> $x$ 小提琴"
    shown = plot.highlight(fitted, [text, None, "violin \x1b[2J"])
    shown.save(tmp_path / "page.html")
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert text in page.text
    assert page.tags == {"html", "meta", "title", "body", "div", "span"}
    assert "\x1b[30;48" in str(shown)
    assert "\x1b[2J" not in str(shown)


def test_highlight_shows_the_prediction():
    model = fit_tiny("classifier")
    assert model.predict(TEXTS[:1])[0] in plot.highlight(model, TEXTS[:1])._repr_html_()


@pytest.mark.filterwarnings("ignore:.*`copy`:FutureWarning")
@pytest.mark.parametrize("clusterer", [HDBSCAN(8), DBSCAN(0.3)], ids=["HDBSCAN", "DBSCAN"])
def test_some_of_the_training_rows_keep_their_clusters(clusterer):
    X = library()[["Title", "Subjects"]]
    pipeline = make_pipeline(lsa(5), clusterer).fit(X)
    assert clusterer.labels_.max() >= 3
    for rows in (np.arange(159, -1, -1), np.flatnonzero(X["Subjects"] > "D"), np.array([7])):
        found = cluster.assignments(pipeline, X.iloc[rows]).sort_values("row")
        assert found["cluster"].tolist() == clusterer.labels_[rows].tolist()
    strange = pd.DataFrame({"Title": ["unheard of"], "Subjects": [""]})
    assert cluster.assignments(pipeline, strange)["cluster"].tolist() == [-1]


def test_clusters_that_are_found_anew_take_no_known_number():
    pipeline = make_pipeline(lsa(2), AgglomerativeClustering(2)).fit(BOOKS)
    assert set(cluster.assignments(pipeline, BOOKS[1:20])["cluster"]) == {2, 3}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("X", [TEXTS[:40] + TEXTS[:50], ["a b", "a c", "a d"], TEXTS[:3]], ids=len)
def test_lsa_takes_fewer_rows_or_words_than_components(X):
    model = lsa()
    vectors = model.fit_transform(X)
    assert vectors.shape == (len(X), 100)
    np.testing.assert_allclose(model.transform(X), vectors, atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1)


def test_a_single_cluster_has_keywords():
    X = library()[["Title", "Subjects"]]
    words = cluster.keywords(make_pipeline(lsa(4), KMeans(1)).fit(X), X, n_words=4)["word"]
    assert set(words) == set(X["Subjects"])


def test_reports_read_long_texts_whole():
    X = ["so " * 1300 + text for text in TEXTS]
    pipeline = make_pipeline(TfidfVectorizer(vocabulary=KEYWORDS), KMeans(2)).fit(X)
    assert set(cluster.keywords(pipeline, X, n_words=1)["word"]) == set(KEYWORDS)


def test_a_summary_embeds_the_rows_once():
    sizes = []

    def embed(texts):
        sizes.append(len(texts))
        return np.array([["violin" in text, 1] for text in texts], dtype=float)

    pipeline = make_pipeline(FunctionTransformer(embed), KMeans(2, random_state=0)).fit(TEXTS)
    sizes.clear()
    assert cluster.summary(pipeline, TEXTS)["size"].tolist() == [24, 24]
    assert sizes.count(len(TEXTS)) == 1
