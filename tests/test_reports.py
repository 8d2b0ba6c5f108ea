"""Cluster tables, plots and highlighted text."""

from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from sklattn import cluster, plot
from sklattn.baselines import lsa
from tests.helpers import TEXTS, fit_tiny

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
def shelves():
    return make_pipeline(lsa(4), KMeans(2, n_init=3, random_state=0)).fit(BOOKS)


def test_assignments(shelves):
    table = cluster.assignments(shelves, BOOKS)
    assert table.sort_values("row")["cluster"].tolist() == shelves.predict(BOOKS).tolist()
    assert table.groupby("cluster")["distance"].is_monotonic_increasing.all()
    with pytest.raises(ValueError, match="ends in KMeans"):
        cluster.assignments(shelves[0], BOOKS)


def test_summary(shelves):
    stars = cluster.summary(shelves, BOOKS, n_words=3).iloc[shelves.predict(BOOKS)[0]]
    assert stars["size"] == 20
    assert set(stars["keywords"]) == {"star", "atlas", "astronomy"}
    assert len(set(stars["exemplars"])) == 3


def test_spread_against_chance(shelves):
    authors = ["Stars", "both", "STARS ", None] * 5 + ["Both", ""] * 10
    table = cluster.spread(shelves, BOOKS, authors).set_index("value")
    assert table["n_rows"].to_dict() == {"both": 15, "Stars": 10}
    assert table["n_clusters"].to_dict() == {"both": 2, "Stars": 1}
    assert table["concentration"]["Stars"] == 1
    random, pool = np.random.default_rng(0), np.repeat([0, 1], [20, 5])
    simulated = np.mean([len(set(random.permutation(pool)[:10])) for _ in range(4000)])
    assert table["expected_clusters"]["Stars"] == pytest.approx(simulated, abs=0.02)


def test_attended_words():
    table = cluster.attended_words(fit_tiny("classifier", epochs=30, dropout=0.1), TEXTS, n_words=1)
    assert table[["group", "word"]].to_numpy().tolist() == [["music", "violin"], ["sea", "harbour"]]


def test_plots_draw_on_given_axes_and_keep_text_literal(shelves):
    _, axes = plt.subplots(1, 6)
    generator = fit_tiny("generator")
    assert plot.loss_curves({NOT_MATH: generator}, ax=axes[0]) is axes[0]
    np.testing.assert_array_equal(axes[0].lines[1].get_ydata(), generator.history_["val_loss"])
    assert all(ax.images for ax in plot.word_clouds(shelves, BOOKS, ax=axes[1:3]))
    assert any(
        "pasta" in text.get_text() for text in plot.cluster_map(shelves, BOOKS, ax=axes[3]).texts
    )
    spread = plot.cluster_spread(shelves, BOOKS, [NOT_MATH] * 40, ax=axes[4])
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
    assert page.tags == {"meta", "title", "body", "div", "span"}
    assert "\x1b[30;48" in str(shown)
    assert "\x1b[2J" not in str(shown)


def test_highlight_shows_the_prediction():
    model = fit_tiny("classifier")
    assert model.predict(TEXTS[:1])[0] in plot.highlight(model, TEXTS[:1])._repr_html_()
