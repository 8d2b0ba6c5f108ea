"""The classifier, the regressor and the autoencoder with ``analyzer="char"``."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import sklattn
from tests.helpers import assert_same_output, targets, tiny

WHICH = np.arange(200) % 2


def codes(marks):
    digits = np.random.default_rng(0).integers(10**5, size=len(WHICH))
    return [f"{n}{marks[k]}{n % 7}" for n, k in zip(digits, WHICH, strict=True)]


@pytest.mark.parametrize("kind", ["classifier", "regressor"])
@pytest.mark.parametrize("linear", [True, False])
def test_the_case_of_one_letter_is_learned(kind, linear, tmp_path):
    X, y = codes("xX"), targets(kind, WHICH)
    model = tiny(kind, analyzer="char", linear=linear, epochs=10).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.9
    assert "".join(model.explain(X[:1], target="predicted")["token"]) == X[0]
    sklattn.save(model, tmp_path)
    assert_same_output(model, sklattn.load(tmp_path), X)
    many, one = model.transform(X), model.transform(X[:1])
    np.testing.assert_allclose(many[:1], one, atol=1e-5)
    with pytest.raises(ValueError, match='analyzer="char"'):
        sklattn.to_onnx(model, tmp_path / "model.onnx")


def test_codes_are_clustered_by_their_parts():
    X = codes(["abcab", "cbacb"])
    vectors = tiny("autoencoder", analyzer="char", epochs=8).fit_transform(X)
    assert adjusted_rand_score(WHICH, KMeans(2, random_state=0).fit_predict(vectors)) > 0.9
