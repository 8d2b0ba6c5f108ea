"""The names of clusters, and the share of the rows that they cover."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN, KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from sklattn import cluster
from sklattn._reports import names
from sklattn.baselines import lsa

NUMBERS = itertools.count()


def named(*groups):
    """Return the name of each group of texts."""
    clusters = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    namer = names.Namer([text for group in groups for text in group], clusters)
    return [namer.of_cluster(number) for number in range(len(groups))]


def rows(pattern, n=20):
    """Return texts that each have a word of their own in the braces."""
    return [pattern.format(f"w{next(NUMBERS)}") for _ in range(n)]


def test_a_phrase_is_whole_even_if_a_word_of_it_is_everywhere():
    found = named(rows("{}: Science fiction"), rows("{}: Historical fiction"))
    assert found == [("Science fiction", 1, False), ("Historical fiction", 1, False)]


@pytest.mark.parametrize(
    "phrase", ["sci-fi", "ASP.NET MVC", "Ölçü birimi", "足球比赛", "كرة القدم"]
)
def test_a_phrase_is_as_it_was_written(phrase):
    assert named(rows("{}, " + phrase), rows("{}, other"))[0].name == phrase


@pytest.mark.parametrize("between", [", ", " / ", "\n", " | "])
def test_a_phrase_does_not_cross_a_break(between):
    assert named(rows("{} Mars" + between + "Rockets"), rows("{} soup"))[0].name == "Mars, Rockets"


def test_a_phrase_does_not_cross_columns():
    X = pd.DataFrame({"a": rows("{} Mars") + rows("{} soup"), "b": ["Rockets"] * 20 + [""] * 20})
    pipeline = make_pipeline(lsa(2), KMeans(2, random_state=0)).fit(X)
    assert set(cluster.summary(pipeline, X)["name"]) == {"Mars, Rockets", "soup"}


def test_a_name_has_no_near_duplicates_and_no_dangling_word():
    cooking = rows("Cookbooks of {}. Cookbook. COOKBOOKS") + rows("The baking of {}. baking.")
    found = named(cooking, rows("The stars of {}. The stars", 40))[0]
    assert sorted(found.name.lower().rstrip("s").replace("s,", ",").split(", ")) == [
        "baking",
        "cookbook",
    ]


def test_a_cluster_that_few_of_its_rows_name_is_mixed():
    mixed, pure, wordless = named(
        rows("{} cookbook", 8) + rows("{}", 92), rows("{} atlas"), ["?", ""]
    )
    assert mixed == ("cookbook", 0.08, True)
    assert mixed.label() == "cookbook (mixed)"
    assert (pure.label(), wordless) == ("atlas", ("(no typical words)", 0, True))


def test_noise_gets_no_phrases():
    X = ["red apple"] * 5 + ["blue sky"] * 5 + ["red sky", "blue apple"]
    table = cluster.summary(make_pipeline(TfidfVectorizer(), DBSCAN(0.3)).fit(X), X)
    assert table["name"].tolist() == ["(noise)", "red apple", "blue sky"]
    assert table["coverage"].isna().tolist() == table["mixed"].tolist() == [True, False, False]


WORDS = st.sampled_from(["red", "Red", "apple", "sky", "of", "the", "sci-fi", ",", "."])
GROUP = st.lists(st.lists(WORDS, max_size=6).map(" ".join), min_size=1, max_size=12)


@given(st.lists(GROUP, min_size=1, max_size=4))
def test_coverage_is_the_share_of_rows_that_hold_a_phrase(groups):
    for found, group in zip(named(*groups), groups, strict=True):
        pattern = "|".join(rf"\b{re.escape(phrase)}\b" for phrase in found.name.split(", "))
        holds = [bool(re.search(pattern, text, re.IGNORECASE)) for text in group]
        assert found.coverage == pytest.approx(np.mean(holds))
        assert found.mixed == (found.coverage < 0.5)


def test_coverage_is_exact_when_the_phrases_come_from_a_sample(monkeypatch):
    monkeypatch.setattr(names, "_SAMPLE_WORDS", 100)
    found = named(rows("{} atlas", 701) + rows("{}", 299), rows("{} soup", 3))
    assert found == [("atlas", 0.701, False), ("soup", 1, False)]
