"""Renaming and merging clusters, and taking the result away."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from sklattn import cluster, plot
from sklattn._reports.columns import read_columns
from sklattn._reports.values import Values
from sklattn.baselines import lsa, tfidf_classifier
from tests.helpers import library

BOOKS = library()
X = BOOKS[["Title", "Subjects"]]
PIPELINE = make_pipeline(lsa(8), KMeans(4, n_init=3, random_state=0)).fit(X)
CLUSTERS = PIPELINE.predict(X)


@pytest.fixture(scope="module")
def explorer():
    return cluster.explore(PIPELINE, X, columns=BOOKS[["Publisher", "Year"]])


def test_merged_and_renamed_clusters_are_a_classifiers_labels(explorer):
    before = explorer.labels()
    curated = explorer.rename({3: "Kept", 0: " Old "}).merge([1, 0]).rename({2: "<Sky>"})
    labels = curated.labels()
    assert labels.tolist() == np.array(["Old", "Old", "<Sky>", "Kept"])[CLUSTERS].tolist()
    assert labels.index.equals(X.index)
    assert tfidf_classifier().fit(X, labels).score(X, labels) == 1
    tree = curated.hierarchy().query("level == 'cluster'").set_index("cluster")
    assert tree["size"].to_dict() == {1: 80, 2: 40, 3: 40}
    assert '"name":"\\u003cSky>"' in curated.to_html()
    pd.testing.assert_series_equal(explorer.labels(), before)


def test_a_merged_cluster_is_named_for_all_its_rows(explorer):
    name = explorer.merge([0, 1]).labels()[CLUSTERS == 0].iloc[0]
    assert set(X["Subjects"][CLUSTERS < 2]) <= set(name.split(", "))


def test_a_function_names_each_cluster(explorer):
    def name(keywords, rows):
        assert len(rows) == 5
        assert all(row.endswith(keywords[0]) for row in rows)
        return keywords[0].upper()

    assert explorer.rename(name).labels().tolist() == X["Subjects"].str.upper().tolist()
    assert explorer.rename(lambda *_: "Same").labels().nunique() == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda e: e.rename({7: "a"}), r"no cluster 7.*\[0, 1, 2, 3\]"),
        (lambda e: e.rename({0: "a", 1: "A"}), "share the name.*merge"),
        (lambda e: e.rename({0: " "}), "must be some text"),
        (lambda e: e.merge([0, 0]), "two or more"),
        (lambda e: e.merge([0, 1]).merge([1, 2]), "no cluster 1"),
        (lambda e: e.counts("Author"), "no column 'Author'.*Publisher"),
    ],
)
def test_a_mistake_is_named(explorer, change, message):
    with pytest.raises(ValueError, match=message):
        change(explorer)


def test_counts(explorer):
    table = explorer.counts("Publisher")
    assert [name.lower() for name in table] == ["ace", "orbit", "(missing)"]
    assert table.index.tolist() == [explorer.labels()[n == CLUSTERS].iloc[0] for n in range(4)]
    assert table["Orbit"].tolist() == np.bincount(CLUSTERS[BOOKS["Publisher"] == "Orbit"]).tolist()
    assert explorer.counts("Year").columns.tolist() == list(map(str, range(1800, 1960)))
    assert explorer.counts("Subjects").max(axis=1).tolist() == [40] * 4


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (
            ["[2016]", "2016.", "c2016.", "©2009", "[1999?]", "2015, c2014", ""],
            ["2016"] * 3 + ["2009", "1999", "2015", None],
        ),
        (["03/04/2020", "25/12/2020", None], ["2020-04", "2020-12", None]),
        (["03/04/2020", "12/25/2020"], ["2020-03", "2020-12"]),
        (["2020-01-05T23:00:00+02:00", "Jan 7, 2020"], ["2020-01-05", "2020-01-07"]),
        (pd.to_datetime(["2001-05-05", "2020-01-01"]), ["2001", "2020"]),
        (
            ["Ace Books,", "[ace books]", "Ace Books,", "C", "C#", "C++"],
            ["Ace Books"] * 3 + ["C", "C#", "C++"],
        ),
        (["-5", "5", "?"], ["-5", "5", "?"]),
        ([1500.5, 1600.25, None], ["1500.5", "1600.25", None]),
        ([None, ""], [None, None]),
    ],
    ids=lambda value: str(value[0]),
)
def test_values_as_people_type_them(cells, expected):
    values = Values.of(read_columns(pd.Series(cells), list(cells))[0][1])
    assert [values.labels[place] if place >= 0 else None for place in values.places] == expected
    assert not values.steps or values.labels == sorted(values.labels)


def test_vectors_that_were_made_elsewhere(explorer):
    vectors, kmeans = PIPELINE[0].transform(X), PIPELINE[1]
    for table in (cluster.summary, cluster.keywords, cluster.assignments):
        pd.testing.assert_frame_equal(table(kmeans, X, vectors=vectors), table(PIPELINE, X))
    own = cluster.explore(kmeans, X, vectors=vectors)
    pd.testing.assert_series_equal(own.labels(), explorer.labels())
    assert own.similar("name7")["row"][0] == 7
    assert "name7" in own.to_html()
    assert len(plot.word_clouds(kmeans, X, vectors=vectors)) == 4
    with pytest.raises(ValueError, match=r"KMeans takes vectors.*vectors="):
        cluster.summary(kmeans, X)
    with pytest.raises(ValueError, match="vectors has 9 rows"):
        cluster.explore(kmeans, X, vectors=vectors[:9])
