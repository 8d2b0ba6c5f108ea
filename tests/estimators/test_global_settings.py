"""Everything public works, with no warning, under scikit-learn's global settings."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.pipeline import make_pipeline

import sklattn
from sklattn import baselines, cluster, metrics, plot
from tests.helpers import KINDS, TEXTS, WHICH, library, planted, targets, tiny

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")

OTHERS = {"enable_metadata_routing": True, "assume_finite": True, "sparse_interface": "sparray"}
SETTINGS = {
    "pandas": {"transform_output": "pandas"},
    "polars": {"transform_output": "polars"},
    "others": {key: value for key, value in OTHERS.items() if key in sklearn.get_config()},
}


@pytest.fixture(params=SETTINGS, autouse=True)
def _settings(request):
    with sklearn.config_context(**SETTINGS[request.param]):
        yield


@pytest.mark.parametrize("name", KINDS)
def test_the_estimators(name, tmp_path):
    X, y, more = pd.DataFrame({"text": TEXTS}), targets(name), {}
    if name in ("classifier", "regressor"):
        X["amount"] = np.arange(48) / 7
        more["X_unlabeled"] = X.assign(text=planted(seed=1)[0])
    model = tiny(name).fit(X, y, **more)
    sklattn.save(model.partial_fit(X[:9], None if y is None else y[:9]), tmp_path)
    model = sklattn.load(tmp_path)
    assert len(model.predict(X)) == len(model.transform(X)) == model.explain(X)["row"].nunique()
    assert np.isfinite(model.score(X, y))
    assert "violin" in plot.highlight(model, X).to_html()
    if name == "classifier":
        assert model.score_samples(X).max() <= 1
    if name != "generator":
        assert np.isfinite(sklattn.distill(model, X, student=tiny(name)).teacher_agreement_)


def test_baselines_and_token_ids():
    ids = make_pipeline(sklattn.TextTokenizer(max_length=16), tiny("classifier", epochs=12))
    for model in (baselines.tfidf_classifier(), baselines.tfidf_regressor(), ids):
        assert model.fit(TEXTS, WHICH).score(TEXTS, WHICH) > 0.5
    assert ids[-1]._input_kind == "ids"
    assert baselines.NearestTitle().fit(TEXTS, TEXTS).score(TEXTS, TEXTS) > 0.9


@pytest.mark.parametrize("embedder", ["lsa", "autoencoder"])
def test_the_reports(embedder):
    books = library(80)
    X, step = books[["Title"]], baselines.lsa(70) if embedder == "lsa" else tiny("autoencoder")
    clustering = make_pipeline(step, cluster.AutoKMeans(max_clusters=4, random_state=0)).fit(X)
    assert cluster.summary(clustering, X)["size"].sum() == len(cluster.assignments(clustering, X))
    assert len(cluster.spread(clustering, X, books["Subjects"])) == 4
    assert metrics.silhouette_scorer(clustering, X) > 0
    explorer = cluster.explore(clustering, X, columns=books[["Year"]])
    assert explorer.similar("name7")["row"][0] == 7
    assert "name7" in explorer.to_html()
    assert plot.cluster_map(clustering, X).texts
    if embedder == "autoencoder":
        assert len(cluster.attended_words(clustering, X))
    plt.close("all")


def test_infinity_is_still_refused():
    with pytest.raises(ValueError, match="infinity"):
        tiny("regressor").fit(TEXTS, [*WHICH[1:], np.inf])
    with pytest.raises(ValueError, match="infinity"):
        tiny("classifier").fit(TEXTS, [*WHICH[1:], np.inf])
