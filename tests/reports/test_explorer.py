"""The explorer's search and hierarchy, and rows that lack a column."""

import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from sklattn import cluster
from sklattn._clustering import column_dropout
from sklattn._reports.columns import read_columns, shown
from sklattn._text.inputs import read_documents
from sklattn.baselines import lsa
from tests.helpers import library, tiny

BOOKS = library()
X = BOOKS[["Title", "Subjects"]]


def explored(X, *steps, **options):
    steps = steps or (lsa(8), KMeans(4, n_init=3, random_state=0))
    return cluster.explore(make_pipeline(*steps).fit(X), X, **options)


@pytest.fixture(scope="module")
def explorer():
    return explored(X)


def test_a_name_in_one_row_is_found_though_the_vectors_ignore_it(explorer):
    found = explorer.similar(["NAME17", "  ", None, "by name3"], n=4)
    assert found.columns.tolist() == ["query", "rank", "row", "score"]
    assert found["query"].tolist() == [0] * 4 + [3] * 4
    assert found["rank"].tolist() == [1, 2, 3, 4] * 2
    assert found.query("rank == 1")["row"].tolist() == [17, 3]
    assert found.groupby("query")["score"].is_monotonic_decreasing.all()


def test_the_vectors_find_rows_that_share_no_word_with_the_query():
    found = explored(X, lsa(4), KMeans(4)).similar("violin", n=40)
    assert (BOOKS["Subjects"].iloc[found["row"]] == "Music").all()
    assert not BOOKS["Title"].iloc[found["row"]].str.contains("violin").all()


def test_poor_vectors_do_not_overrule_the_words_of_a_short_query():
    random = np.random.default_rng(0)
    rows = [[f"w{n}" for n in random.choice(300, 80)] for _ in range(200)]
    texts, queries = [" ".join(own) for own in rows], [" ".join(own[:5]) for own in rows]
    found = explored(texts, lsa(3), KMeans(2)).similar(queries, n=1)["row"]
    tfidf = TfidfVectorizer(sublinear_tf=True).fit(texts)
    plain = (tfidf.transform(queries) @ tfidf.transform(texts).T).toarray().argmax(axis=1)
    assert np.mean(found == plain) > 0.99


def test_rows_find_what_their_texts_find_but_themselves(explorer):
    by_row, by_text = explorer.similar_rows([9, 2], n=3), explorer.similar(X.iloc[[9, 2]], n=4)
    assert by_text.query("rank == 1")["row"].tolist() == [9, 2]
    np.testing.assert_allclose(by_text.query("rank == 1")["score"], 1, atol=1e-5)
    np.testing.assert_allclose(by_text.query("rank > 1")["score"], by_row["score"], atol=1e-5)
    everything = explorer.similar_rows(n=1000)
    assert len(everything) == len(X) * (len(X) - 1)
    assert (everything["query"] != everything["row"]).all()


def test_no_queries_give_an_empty_table(explorer):
    for found in (explorer.similar([]), explorer.similar_rows([]), explorer.similar([""])):
        assert found.empty
        assert found.dtypes.equals(explorer.similar("violin").dtypes)


@pytest.mark.parametrize("rows", [[-1], [len(X)], ["violin"], [1.5], [[1]], [True]], ids=str)
def test_rows_must_be_positions(explorer, rows):
    with pytest.raises(ValueError, match="positions in X"):
        explorer.similar_rows(rows)


def lowered(table):
    return (table["Title"] + " " + table["Subjects"]).str.lower()


def with_other_columns():
    parts = [(TfidfVectorizer(), "Title"), (OneHotEncoder(), ["Publisher"])]
    return make_column_transformer(*parts, (StandardScaler(), ["Year"]))


@pytest.mark.parametrize(
    ("rows", "steps"),
    [
        (X["Title"].tolist(), [TfidfVectorizer(), KMeans(3)]),
        (X["Title"], [lsa(4), AgglomerativeClustering(3)]),
        (X.to_numpy(), [lsa(4), DBSCAN(0.2)]),
        (pl.DataFrame(X.to_dict("list")), [lsa(4), KMeans(3)]),
        (X, [tiny("autoencoder"), cluster.AutoKMeans()]),
        (BOOKS[BOOKS.columns[::-1]], [with_other_columns(), KMeans(3)]),
        (BOOKS, [FunctionTransformer(lowered), TfidfVectorizer(), KMeans(3)]),
    ],
    ids=["list", "series", "array", "polars", "ours", "columns", "function"],
)
def test_a_typed_query_goes_through_any_pipeline(rows, steps):
    explorer = pickle.loads(pickle.dumps(explored(rows, *steps)))
    assert explorer.similar(["name17"], n=1)["row"].tolist() == [17]
    assert explorer.hierarchy().query("level == 'cluster'")["size"].sum() == len(X)


def test_search_reads_past_max_length_and_scripts_without_spaces():
    texts = ["北京大学的历史", "大京学北", "a " * 20 + "needle", "a a"] * 2
    explorer = explored(texts, tiny("autoencoder"), KMeans(2))
    assert explorer.similar(["北京大学", "needle"], n=1)["row"].tolist() == [0, 2]


def test_sub_clusters_are_named_by_no_function_word_and_a_nameless_one_stays_apart():
    kinds = ["violin sonata", "cello suite", "to {0}a to {0}b"]
    texts = [f"music , {kinds[n % 3].format(n)}" for n in range(120)]
    vectors = np.array([[0, 0], [9, 0], [7, 2]])[np.arange(120) % 3].tolist() + [[99, 99]] * 200
    texts += [f"harbour {n}x" for n in range(200)]
    kmeans = KMeans(2, random_state=0).fit(vectors)
    tree = cluster.explore(kmeans, texts, vectors=np.array(vectors), stop_words=[]).hierarchy()
    narrow = tree.query("level == 'narrow'")
    assert sorted(narrow["name"]) == ["Mixed: no typical words", "cello suite", "violin sonata"]
    assert narrow["size"].tolist() == [40] * 3


def test_a_large_cluster_has_parts_even_if_no_name_covers_them():
    random = np.random.default_rng(0)
    vectors = np.vstack([random.normal(size=(400, 2)), random.normal(99, size=(40, 2))])
    texts = [f"own{n} {'left' if x < 0 else 'right'}{n % 4}" for n, (x, _) in enumerate(vectors)]
    tree = cluster.explore(KMeans(2).fit(vectors), texts, vectors=vectors).hierarchy()
    sizes = tree.query("level == 'narrow'")["size"]
    assert sizes.sum() == 400
    assert sizes.max() < 200


def test_each_level_of_the_hierarchy_splits_the_one_above():
    # With one word for a title, the parts of a cluster have names too.
    tree = explored(
        X.assign(Title=X["Title"].str.split().str[0]), lsa(20), KMeans(4, n_init=20, random_state=0)
    )
    tree = tree.hierarchy().set_index("shelf")
    levels = tree["level"].value_counts()
    assert (levels["broad"], levels["cluster"]) == (2, 4)
    assert levels["narrow"] >= 4
    assert (tree["size"] == tree["rows"].map(len)).all()
    for parent, parts in tree.groupby("parent"):
        whole = range(len(X)) if parent == -1 else tree["rows"][parent]
        assert sorted(parts["rows"].sum()) == sorted(whole)
    for node in tree.query("level == 'cluster'").itertuples():
        assert BOOKS["Subjects"].iloc[node.rows[0]] in node.name.split(", ")


def test_equal_rows_are_not_split_and_noise_stands_alone():
    texts = ["red apple"] * 50 + ["blue sky"]
    tree = explored(texts, TfidfVectorizer(), DBSCAN(0.3)).hierarchy()
    assert tree[["parent", "name", "size"]].to_numpy().tolist() == [
        [-1, "red apple", 50],
        [0, "red apple", 50],
        [-1, "(noise)", 1],
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("Publisher", "names of columns of X"),
        (["Title", "Publisher"], "names of columns of X"),
        (BOOKS[1:], "159 rows, but X has 160"),
        (np.zeros((len(X), 21)), "limit is 20"),
    ],
    ids=range(4),
)
def test_wrong_columns_are_refused(columns, message):
    with pytest.raises(ValueError, match=message):
        explored(X, columns=columns)


def test_without_the_extra_only_the_page_is_missing(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "openTSNE", None)
    explorer, path = explored(X), tmp_path / "report.html"
    path.write_text("kept")
    with pytest.raises(ImportError, match="extra 'plot' or 'explore'"):
        explorer.save(path)
    assert path.read_text() == "kept"
    assert len(explorer.similar("violin")) == 10
    assert explorer._repr_html_() is None


def test_a_row_without_a_column_lands_where_the_whole_row_does(monkeypatch):
    def nearness():
        model = tiny("autoencoder", epochs=12).fit(X)
        whole = model.transform(X)
        return np.sum(whole * model.transform(X.assign(Subjects=None)), axis=1).mean()

    taught = nearness()
    monkeypatch.setattr(column_dropout, "_SHARE", 0)
    assert 1 - taught < 0.8 * (1 - nearness())  # seeds give 0.4 to 0.7


def test_a_query_without_words_is_like_no_row():
    X = [*library()["Title"], "", "---", ""]
    explorer = cluster.explore(make_pipeline(lsa(4), KMeans(4, random_state=0)).fit(X), X)
    assert explorer.similar(["***"])["score"].abs().max() == 0
    assert explorer.similar(["unheard"], n=3)["row"].max() < 160


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.float32([0.18, 7]), ["0.18", "7"]),
        (pd.Series([0.18, None], dtype="Float32"), ["0.18", ""]),
        (pd.DataFrame({"a": np.float16([0.1, 0.5])}), ["0.1", "0.5"]),
        (pl.DataFrame({"a": np.float32([0.18, 7]), "b": ["x", "y"]}), ["0.18", "7"]),
        (pl.Series([2**60 + 1, None]), [str(2**60 + 1), ""]),
        ([np.float32(0.18), "n/a"], ["0.18", "n/a"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([1e23, 0.5], ["1e+23", "0.5"]),
    ],
    ids=range(8),
)
def test_values_appear_as_they_were_given(values, expected):
    assert shown(read_columns(values, ["a", "b"])[0][1]) == expected


def test_a_float32_among_the_texts_is_read_as_it_prints():
    X = pd.DataFrame({"text": ["a"], "rate": np.float32([0.18])})
    assert read_documents(X).joined() == ["a 0.18"]
