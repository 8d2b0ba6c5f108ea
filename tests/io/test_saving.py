import io
import json
import pickle
import pickletools
import warnings

import joblib
import numpy as np
import pytest
from sklearn.exceptions import InconsistentVersionWarning

from sklattn._io import state as saving
from sklattn._keras.startup import IS_TENSORFLOW
from tests.helpers import (
    KINDS,
    ROOT,
    TEXTS,
    assert_same_output,
    fit_tiny,
    run_python,
    targets,
    tiny,
)
from tests.released import RELEASED, SELECTIVE, check, check_selective_classifier


def test_every_format_has_a_model_of_each_estimator():
    for version in range(1, saving.FORMAT + 1):
        assert set(KINDS) <= {
            path.stem for path in RELEASED if path.parent.name == f"format{version}"
        }


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_released_model_gives_its_recorded_output(path, tmp_path):
    check(path, tmp_path)


@pytest.mark.parametrize("path", SELECTIVE, ids=lambda path: path.name)
def test_a_released_selective_classifier_accepts_its_recorded_rows(path, tmp_path):
    check_selective_classifier(path, tmp_path)


@pytest.mark.parametrize("kind", ["classifier", "generator"])
def test_a_pickle_holds_weights_and_vocabulary_and_no_more(kind):
    model = KINDS[kind](epochs=1, random_state=0).fit(TEXTS, targets(kind))
    saved = pickle.dumps(model)
    assert len(saved) < 1.2 * 4 * model.model_.count_params()
    strings = " ".join(arg for _, arg, _ in pickletools.genops(saved) if isinstance(arg, str))
    assert not any(name in strings for name in ("keras", "tensorflow", "pandas"))
    assert not any(text.encode() in saved for text in TEXTS)
    before = joblib.hash(model)
    model.predict(TEXTS)
    assert joblib.hash(model) == before


@pytest.mark.parametrize("kind", ["autoencoder"])
def test_joblib_and_unpicklable_callbacks(kind):
    import keras

    callback = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: None)
    file = io.BytesIO()
    fitted = tiny(kind, callbacks=[callback]).fit(TEXTS, targets(kind))
    joblib.dump(fitted, file)
    assert_same_output(joblib.load(io.BytesIO(file.getvalue())), fitted, TEXTS)


def test_a_newer_format_is_refused(fitted, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(saving, "FORMAT", saving.FORMAT + 1)
        saved = pickle.dumps(fitted)
    with pytest.raises(ValueError, match=r"newer sklattn.*Upgrade"):
        pickle.loads(saved)


ELSEWHERE = """
import pickle, sys
from pathlib import Path
from tests.helpers import *
folder = Path(sys.argv[1])
models = pickle.loads((folder / "models").read_bytes())
assert "keras" not in sys.modules
results = [(m.transform(TEXTS), m.predict(TEXTS)) for m in models]
import sklattn.layers, keras
for kind, model in zip(KINDS, models):
    plain = keras.saving.load_model(folder / f"{kind}.keras")
    inputs = model._read(TEXTS).inputs(np.arange(8), 16)
    np.testing.assert_allclose(plain.vector(inputs), model.transform(TEXTS[:8]), atol=1e-5)
(folder / "results").write_bytes(pickle.dumps(results))
"""


def test_models_load_in_a_new_process_under_the_other_back_end(tmp_path):
    models = [fit_tiny(kind) for kind in KINDS]
    (tmp_path / "models").write_bytes(pickle.dumps(models))
    for kind, model in zip(KINDS, models, strict=True):
        model.model_.save(tmp_path / f"{kind}.keras")
    run_python("-c", ELSEWHERE, tmp_path, KERAS_BACKEND="jax" if IS_TENSORFLOW else "tensorflow")
    results = pickle.loads((tmp_path / "results").read_bytes())
    for model, (vectors, predicted) in zip(models, results, strict=True):
        np.testing.assert_allclose(vectors, model.transform(TEXTS), atol=1e-4)
        assert predicted == pytest.approx(model.predict(TEXTS), abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_keras_file_gives_its_recorded_output(kind):
    import sklattn.layers  # noqa: F401

    # isort: split
    import keras

    path = ROOT / "tests" / "saved" / "keras1" / f"{kind}.keras"
    recorded = json.loads(path.with_suffix(".json").read_text())
    inputs = {
        name: np.array(values, dtype="float32" if name == "statistics" else "int32")
        for name, values in recorded["inputs"].items()
    }
    vector = keras.saving.load_model(path).vector(inputs)
    np.testing.assert_allclose(vector, recorded["vector"], atol=1e-5)


@pytest.mark.parametrize("version", [1, 2])
def test_a_pickled_baseline_cuts_words_as_it_did(version):
    path = ROOT / "tests" / "saved" / "pipelines" / f"lsa-format{version}.pickle"
    recorded = json.loads(path.with_suffix(".json").read_text())
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        vectors = pickle.loads(path.read_bytes()).transform(recorded["X"])
    np.testing.assert_allclose(vectors, recorded["transform"], atol=1e-6)
    assert np.allclose(vectors[0], vectors[1]) == (version > 1)  # İade and iade
