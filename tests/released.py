"""The saved models of every format, and what each must still do. It needs no pytest.

Never remake these files: a failure here means that users' models have changed.
"""

import json
import pickle
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import sklattn

RELEASED = sorted(
    path for path in Path(__file__).parent.glob("saved/format*/*") if path.suffix != ".json"
)
SELECTIVE = sorted(
    path for path in Path(__file__).parent.glob("saved/gates/*") if path.suffix != ".json"
)

#: A generator's search may change, so it is held to what its network makes of some titles.
PERPLEXITIES = json.loads((Path(__file__).parent / "saved/perplexities.json").read_text())


def open_saved(path):
    return sklattn.load(path) if path.is_dir() else pickle.loads(path.read_bytes())


def check_selective_classifier(path, scratch):
    opened, recorded = open_saved(path), json.loads(path.with_suffix(".json").read_text())
    sklattn.save(opened, scratch)
    for selective in (opened, sklattn.load(scratch)):
        routed, expected = selective.route(recorded["X"]), recorded["route"]
        assert (selective.threshold_, selective.coverage_) == (
            recorded["threshold"],
            recorded["coverage"],
        )
        assert "drift" not in recorded or selective.drift(recorded["X"]) == recorded["drift"]
        assert routed["label"].tolist() == expected["label"]
        assert routed["accepted"].tolist() == expected["accepted"]
        np.testing.assert_allclose(routed["probability"], expected["probability"], atol=1e-4)


def check(path, scratch):
    opened = open_saved(path)
    sklattn.save(opened, scratch)
    recorded = json.loads(path.with_suffix(".json").read_text())
    X = recorded["X"]
    for model in (opened, sklattn.load(scratch)):
        np.testing.assert_allclose(model.transform(X), recorded["transform"], atol=1e-4)
        predicted = getattr(model, "predict_proba", model.predict)(X)
        if predicted.dtype.kind == "f":
            np.testing.assert_allclose(predicted, recorded["predict"], atol=1e-4, rtol=1e-4)
        else:
            assert [bool(title) for title in predicted] == [bool(text) for text in X]
            name = f"{path.parent.name}/{path.name}"
            for own in recorded.get("perplexities") or PERPLEXITIES[name]:
                found = model.perplexity([own["X"]], [own["y"]])
                np.testing.assert_allclose(found, own["perplexity"], rtol=1e-4)
        if "score_samples" in recorded:
            np.testing.assert_allclose(model.score_samples(X), recorded["score_samples"], atol=1e-3)
        if getattr(model, "linear", False):
            assert model.explain(X, target="predicted")["contribution"].any()
        assert type(model).__name__ in model._repr_html_()  # as a notebook shows it
        assert len(model.history_) == model.n_iter_ == len(model.history_["phase"])
        if model.attention:
            writes = hasattr(model, "generate")  # an empty title has no word to explain
            rows = {row for row, text in enumerate(X) if text or not writes}
            assert set(model.explain(X)["row"]) == rows
        y = ["on violin"] * len(X) if hasattr(model, "generate") else model.predict(X)
        assert np.isfinite(model.score(X, y))
        if hasattr(model, "generate"):
            for request, _ in recorded.get("generate", ()):
                assert set(model.generate(X, **request)["row"]) == set(range(len(X)))
            assert len(model.generate(X, 2, temperature=1.0)) >= len(X)
    return opened


if __name__ == "__main__":
    for path in RELEASED:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                check(path, scratch)
            except ImportError as error:
                if find_spec("tokenizers") or "extra 'hub'" not in str(error):
                    raise
                RELEASED = [other for other in RELEASED if other != path]
    for path in SELECTIVE:
        with tempfile.TemporaryDirectory() as scratch:
            check_selective_classifier(path, scratch)
    assert not {"jax", "keras", "scikeras", "tensorflow"} & set(sys.modules)
    print(f"{len(RELEASED)} saved models ran without Keras, from {Path(sklattn.__file__).parent}")
