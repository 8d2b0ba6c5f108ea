"""sklattn.save and sklattn.load."""

import datetime
import enum
import json
import os
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import sklattn
from sklattn._io import folder, typed_json
from tests.helpers import FILLER, ROOT, TEXTS, WHICH, assert_same_output, fit_tiny, targets, tiny


@pytest.fixture
def saved(tmp_path):
    sklattn.save(fit_tiny("classifier"), tmp_path / "model")
    return tmp_path / "model"


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def edit(path, change):
    """Change the JSON, with its checksum, as someone would who meant to."""
    manifest = json.loads((path / "model.json").read_text())
    change(manifest)
    manifest["state_sha256"] = folder._checksum(manifest["state"])
    (path / "model.json").write_text(json.dumps(manifest))


def test_a_model_comes_back_whole_and_learns_on(kind, tmp_path):
    X = pd.DataFrame({"title": TEXTS, "body": TEXTS[::-1]})
    vectors = dict(zip(FILLER, np.eye(len(FILLER)), strict=True))
    model = tiny(kind, embeddings=vectors, random_state=np.random.RandomState(0), l2=np.float32(0))
    model.set_output(transform="pandas").fit(X, targets(kind))
    sklattn.save(model, str(tmp_path))
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors"]
    loaded = sklattn.load(str(tmp_path))
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.history_.equals(model.history_)
    assert loaded.transform(X).equals(model.transform(X))
    assert loaded.explain(X).equals(model.explain(X))
    assert_same_output(loaded, model, X)
    assert_same_output(loaded.fit(X, targets(kind)), model.fit(X, targets(kind)), X)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([3, 250], np.uint8),
        np.array([-1, 7], np.float32),
        np.array(["1", "NaN"]),
        np.array([b"a", b"\xff"]),
        np.array([1, "2"], object),
        pd.to_datetime(["2020", "2021"]).to_numpy(),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        np.array(pd.cut([1, 2], 2)),
    ],
    ids=lambda labels: f"{labels.dtype}-{type(labels[0]).__name__}",
)
def test_labels_keep_their_type(labels, tmp_path):
    weights = {labels.tolist()[0]: 2}
    model = tiny("classifier", class_weight=weights).fit(TEXTS, labels[WHICH])
    sklattn.save(model, tmp_path)
    loaded = sklattn.load(tmp_path)
    assert loaded.classes_.dtype == labels.dtype
    assert [(type(x), x) for x in loaded.classes_] == [(type(x), x) for x in model.classes_]
    assert loaded.class_weight == weights


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a$é\ud800") | st.binary(),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.sampled_from(["a", "$tuple", 1, None]), inner)
    ),
)


@given(VALUES)
def test_json_keeps_any_plain_value(value):
    written = json.dumps(typed_json.encode(value, "", {}), allow_nan=False)
    assert repr(typed_json.decode(json.loads(written), None)) == repr(value)


def test_what_cannot_be_written_points_to_joblib(saved):
    class Mine(sklattn.AttentionClassifier):
        pass

    before, topics = contents(saved), list(enum.Enum("Topic", "MUSIC SEA"))
    with_enums = tiny("classifier").fit(TEXTS, [topics[k] for k in WHICH])
    for model in (with_enums, make_pipeline(fit_tiny("classifier")), Mine()):
        with pytest.raises(TypeError, match=r"(Topic|Pipeline|Mine).*joblib"):
            sklattn.save(model, saved)
    with pytest.raises(NotFittedError):
        sklattn.save(tiny("classifier"), saved)
    assert contents(saved) == before


@pytest.mark.parametrize("successes", [0, 1])
def test_a_failed_save_leaves_things_as_they_were(saved, successes, monkeypatch):
    before, real, other = contents(saved), os.replace, fit_tiny("regressor")
    for path in (saved, saved.with_name("new")):
        calls = []

        def fail(*arguments, calls=calls):
            calls.append(arguments)
            if len(calls) > successes:
                raise OSError("No space left on device")
            return real(*arguments)

        monkeypatch.setattr(os, "replace", fail)
        with pytest.raises(OSError, match="No space"):
            sklattn.save(other, path)
    assert contents(saved) == before
    assert contents(saved.with_name("new")) == {}


def test_a_save_replaces_a_model_and_nothing_else(saved, tmp_path):
    (saved / "notes.txt").write_text("mine")
    for _ in range(2):
        sklattn.save(fit_tiny("regressor"), saved)
        assert len(contents(saved)) == 3
        assert_same_output(sklattn.load(saved), fit_tiny("regressor"), TEXTS)
    assert len({path.stat().st_mode for path in saved.iterdir()}) == 1
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "model.json").write_text('{"layers": []}')
    for path in (tmp_path, tmp_path / "other", saved / "notes.txt"):
        with pytest.raises(FileExistsError, match="not a sklattn model"):
            sklattn.save(fit_tiny("regressor"), path)
    assert contents(tmp_path / "other") == {"model.json": b'{"layers": []}'}


@pytest.mark.parametrize("pattern", ["*.json", "*.safetensors"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: None,
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: b"[" * 100_000,
        lambda data: data.replace(b"violin", b"viola") if b"violin" in data else data[:-1] + b"\1",
    ],
    ids=["missing", "empty", "cut", "nested", "changed"],
)
def test_a_damaged_part_is_named(saved, pattern, damage):
    [path] = saved.glob(pattern)
    damaged = damage(path.read_bytes())
    path.unlink() if damaged is None else path.write_bytes(damaged)
    with pytest.raises((ValueError, FileNotFoundError), match=path.name):
        sklattn.load(saved)


def test_a_missing_weight_is_named(saved):
    [path] = saved.glob("*.safetensors")
    tensors = safetensors.numpy.load_file(path)
    safetensors.numpy.save_file({k: v for k, v in tensors.items() if "head/bias" not in k}, path)
    with pytest.raises(ValueError, match="'head/bias' is missing"):
        sklattn.load(saved)


@pytest.mark.parametrize("size", ["max_length", "n_words", "n_buckets", "hidden_size", "n_outputs"])
def test_sizes_are_held_to_the_limits(saved, size):
    edit(saved, lambda manifest: manifest["state"]["_fitted"]["spec"].update({size: 10**12}))
    with pytest.raises(ValueError, match=r"model\.json.*limit"):
        sklattn.load(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest.update(estimator="this.s"),
        lambda manifest: manifest.update(estimator="AttentionGenerator"),
        lambda manifest: manifest.update(weights_sha256="../weights"),
        lambda manifest: manifest["state"].update(l2={"$this": []}),
        lambda manifest: manifest["state"].update(l2={"$array": ["U400000000", [1], ["a"]]}),
        lambda manifest: manifest["state"]["_fitted"]["spec"].update(reader="this"),
        lambda manifest: manifest["state"]["_fitted"]["task"].update(kind="this"),
    ],
)
def test_nothing_that_the_file_names_is_used(saved, change):
    edit(saved, change)
    with pytest.raises(ValueError, match=r"model\.json is damaged"):
        sklattn.load(saved)
    assert "this" not in sys.modules


def test_a_newer_format_and_a_pickle_get_their_own_advice(saved):
    edit(saved, lambda manifest: manifest["state"].update(format_version=99))
    with pytest.raises(ValueError, match="Upgrade"):
        sklattn.load(saved)
    with pytest.raises(NotADirectoryError, match=r"joblib\.load"):
        sklattn.load(ROOT / "tests" / "saved" / "format1" / "classifier.pickle")
