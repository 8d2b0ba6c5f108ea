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
from sklattn._clustering import names
from sklattn._text.corpus import Corpus
from sklattn._text.topics import word_topics
from sklattn.baselines import lsa

NUMBERS = itertools.count()


def named(*groups):
    """Return the name of each group of texts."""
    clusters = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    namer = names.Namer([text for group in groups for text in group], clusters)
    return list(namer.of_clusters().values())[1:]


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
    assert mixed == ("Mixed: cookbook", 0.08, True)
    assert (pure.name, wordless) == ("atlas", ("Mixed: no typical words", 0, True))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("{}, adenosine, 2, 3", "adenosine"),
        ("{}, Spanish materials, yi", "Spanish materials"),
        ("{} author s transl, insulin", "insulin"),
        ("{}, New York N Y Fiction", "New York N Y Fiction"),
    ],
)
def test_a_name_holds_no_debris(text, name):
    assert named(rows(text), rows("{}, other"))[0].name == name


def test_a_name_does_not_start_inside_another():
    politics = rows("{}, United States Politics and government")
    others = rows("{}, United States History", 40) + rows("{}, Canada")
    assert not re.search("(?<!United )States", named(politics, others)[0].name)


def test_a_name_does_not_start_after_a_short_word_of_a_term():
    city = rows("{}, New York") + rows("{}, New York State") + rows("{}, York", 2)
    others = rows("{}, New Mexico", 60) + rows("{}, New Jersey", 60)
    assert named(city, others)[0].name == "New York"


def test_keywords_and_word_clouds_have_no_function_words_however_large_the_collection():
    X = rows("the comet of {} and its orbit", 6000) + rows("pasta soup {} curry bread", 6000)
    found = cluster.keywords(make_pipeline(lsa(2), KMeans(2, random_state=0)).fit(X), X, 4)
    assert set(found["word"]) >= {"comet", "orbit"}
    assert not set(found["word"]) & {"the", "of", "and", "its"}


def test_a_plural_has_the_topic_of_its_singular():
    texts = rows("font {}") + rows("fonts {}") + rows("soup {}") + rows("comet {}")
    vectors = word_topics(Corpus.build(map(str.split, texts)), np.arange(80), 3, seed=0)
    assert vectors[0] @ vectors[20] > 0.99 > 0.5 > vectors[0] @ vectors[40]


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
        pattern = "|".join(
            rf"\b{re.escape(phrase)}\b"
            for phrase in re.sub(r"^Mixed: | \(\d\)$", "", found.name).split(", ")
        )
        holds = [bool(re.search(pattern, text, re.IGNORECASE)) for text in group]
        assert found.coverage == pytest.approx(np.mean(holds))
        assert len({own.name.lower() for own in named(*groups)}) == len(groups)
        assert found.mixed == (found.coverage < 0.5) == found.name.startswith("Mixed: ")


def test_coverage_is_exact_when_the_phrases_come_from_a_sample(monkeypatch):
    monkeypatch.setattr(names, "_SAMPLE_WORDS", 100)
    found = named(rows("{} atlas", 701) + rows("{}", 299), rows("{} soup", 3))
    assert found == [("atlas", 0.701, False), ("soup", 1, False)]


def test_a_name_does_not_start_or_end_inside_a_term():
    lives = rows("{} United States Biography") + rows("{} United States History", 5)
    found = named(lives, rows("{}, United States Fiction", 60), rows("{}, soup, United States", 60))
    assert all(("States" in name) == ("United" in name) for name, *_ in found)
    assert "Biography" in found[0].name


def test_namesakes_get_what_sets_them_apart():
    lost, new = (rows("{}, card", 95) + rows(f"{{}}, card, {word}", 5) for word in ("lost", "new"))
    found = named(lost, new, rows("{} soup", 2000), rows("{}, card", 100))
    assert [name.name for name in found] == ["card, lost", "card, new", "soup", "card"]


def summary(X, embedder=None, **options):
    pipeline = make_pipeline(
        embedder or TfidfVectorizer(), KMeans(2, n_init=20, random_state=0)
    ).fit(X)
    table = cluster.summary(pipeline, X, **options)
    return set(", ".join(table["name"]).split(", ")), set(table["keywords"].sum())


def test_markup_is_no_part_of_a_name():
    X = rows('<p class="a">invoice<br>&nbsp;{} &amp;nbsp;<br/></p> https://example.org/x') + rows(
        "{}, soup"
    )
    found, keywords = summary(X)
    assert found == {"invoice", "soup"}
    assert not keywords & {"br", "nbsp", "p", "class", "amp", "https"}


@pytest.mark.parametrize("start", ["Is it that I am", "Ist es das was ich"])
def test_a_small_collection_is_not_named_by_its_languages_function_words(start):
    assert summary(rows(start + " {}, bill") + rows("{}, soup"))[0] == {"bill", "soup"}


def test_stop_words_come_from_the_vectorizer_or_the_argument():
    X = rows("{}, Acme, bill") + rows("{}, soup")
    for found in (
        summary(X, TfidfVectorizer(stop_words=["acme"])),
        summary(X, stop_words=["ACME"]),
    ):
        assert found[0] == {"bill", "soup"}
        assert "Acme" not in found[1]
    assert "Acme" in summary(X, stop_words="english")[0]
    with pytest.raises(ValueError, match="no language"):
        summary(X, stop_words="acme")
