"""An exported file answers as the model does, from raw text, or is not written."""

import json
import pickle
import re
import subprocess
import sys
import unicodedata
from functools import cache

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import spox
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.cluster import DBSCAN, KMeans
from sklearn.pipeline import make_pipeline

import sklattn
from sklattn._onnx import compression
from sklattn._onnx.characters import Cells
from sklattn._onnx.exportable import Exportable
from sklattn._onnx.hashes import Crc, Hashes, keys_of
from sklattn._onnx.tensor import Tensor
from sklattn._onnx.words import Words
from sklattn._text.documents import Tokenization
from sklattn._text.hashes import hash_table
from sklattn._text.inputs import as_text
from sklattn._text.words import split_words
from sklattn.baselines import tfidf_classifier
from sklattn.cluster import AutoKMeans
from tests.encoders import encoder
from tests.helpers import TEXTS, WHICH, fit_tiny, planted, run_python, targets, tiny, two_tags
from tests.released import RELEASED
from tests.supervised.test_routing import INTENTS, messages
from tests.supervised.test_selective import selective

NEW = [*planted(9, 4)[0], "", "Hi, the VIOLIN. Bye", "harbour's isn't l'harbour", "green " * 40]


def as_bytes(texts):
    rows = np.array([t if isinstance(t, bytes) else t.encode() for t in texts])
    return rows.view(np.uint8).reshape(len(rows), -1)


@pytest.fixture
def export(tmp_path):
    def exported(model, **options):
        sklattn.to_onnx(model, tmp_path / "model.onnx", **options)
        threads = onnxruntime.SessionOptions()
        threads.intra_op_num_threads = 4
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx", threads)

        def run(X):
            feeds = (
                Exportable.of(model).feeds(X) if hasattr(X, "columns") else {"text": as_bytes(X)}
            )
            names = [output.name for output in session.get_outputs()]
            found = dict(zip(names, session.run(None, feeds), strict=True))
            assert json.loads(found.pop("model_metadata")[0]) == run.metadata
            return found

        run.metadata = {
            k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()
        }
        run.session = session
        return run

    return exported


@cache
def tokenizer():
    text = spox.argument(spox.Tensor(np.uint8, (None, None)))
    words = Words.of(Cells.decode([Tensor(text)]), Tokenization(), 100_000)
    hashes = Hashes.of(Crc(), words.points, words.starts, words.lengths)
    built = spox.build({"text": text}, {k: v.var for k, v in (vars(words) | vars(hashes)).items()})
    built.ir_version = 8
    return onnxruntime.InferenceSession(built.SerializeToString())


def cut(text):
    points, starts, lengths, _, *hashes = tokenizer().run(None, {"text": as_bytes([text])})
    words = ["".join(map(chr, points[a : a + n])) for a, n in zip(starts, lengths, strict=True)]
    return words[:-1], *(own[:-1] for own in hashes)


#: What docs/serving.md lists as able to differ is a mark or an invisible sign in an odd place.
ANY = st.characters(exclude_categories=["Cs", "Cn", "M", "Cf"], exclude_characters="ำຳﾞﾟ")
PIECES = [
    *"aZ19 .,'-+#_\n\0ßİΣςé…½ﬁ™中カー한",
    "हिन्दी",
    "ที่น้ำ",
    "ខ្មែរ",
    "🇩🇪",
    "👍🏽",
    "❤️",
    "👨\u200d👩\u200d👧",
    "1️⃣",
    "\u00ad",
    "می\u200cخواهم",
]


@settings(max_examples=600)
@given(st.lists(st.one_of(st.sampled_from(PIECES), st.sampled_from(PIECES[:13]), ANY), max_size=30))
@example(["1.2.3.4.5.6.7.8.9.10.11.12 ", "a" * 200, " c++ c+++ c#d --a---b-"])
def test_the_graph_cuts_and_hashes_words_as_python_does(pieces):
    text = unicodedata.normalize("NFC", "".join(pieces))
    (words, hashes, keys, ngrams), expected = cut(text), split_words(text)
    assert words == expected
    np.testing.assert_array_equal(np.c_[hashes, ngrams], hash_table(expected))
    assert keys.tolist() == keys_of(expected)


@settings(max_examples=200)
@given(st.binary(max_size=12))
def test_bytes_that_are_not_utf_8_lose_no_word_around_them(data):
    words = cut(b"ab " + data + b" cd")[0]
    assert (words[0], words[-1]) == ("ab", "cd")


@pytest.mark.parametrize(
    "text",
    [
        "ｶﾞｷﾞ ﾊﾟｽﾜｰﾄﾞを忘れた ｳﾞｧ ｱﾞ",
        "go 🏴\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f a\U000e0067b",
        "İstanbul".lower() + " ﬁ\u0301ne e\u0301 Ϊ\u0301",
        "☀\ufe0e ✔\ufe0e a\ufe0e \ufe0e 🏳️\u200d🌈 🤷\u200d♀️ 🧑🏽\u200d💻",
        "v1.2" + "a" * 140 + " 3." + "1" * 200 + " " + "x" * 70 + "'s 1.2中 1.2.",
    ],
)
def test_rarer_spellings_are_cut_as_python_cuts_them(text):
    assert cut(text)[0] == split_words(text)


def test_a_broken_character_is_the_replacement_character():
    assert cut(b"ab\xffcd\xe4\xb8 \x80e\xc0\x80")[0] == "ab \ufffd cd \ufffd e \ufffd".split()


VECTORS = {
    word: np.random.default_rng(n).normal(size=5) for n, word in enumerate(["harbour", "is", "the"])
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"attention": False, "linear": False, "rnn_type": "gru", "bidirectional": False},
        {"attention": "featurewise", "embeddings": VECTORS},
        {"attention": "featurewise_shared", "attention_position": "before", "rnn_type": "gru"},
    ],
    ids=lambda options: str(list(options.values())[:1]),
)
def test_a_classifier(options, export, tmp_path):
    model = tiny("classifier", **options).fit(TEXTS, targets("classifier"))
    run = export(model)
    for X in (NEW, NEW[:1], [""]):
        np.testing.assert_allclose(run(X)["probabilities"], model.predict_proba(X), atol=1e-5)
        np.testing.assert_allclose(run(X)["score"], model.score_samples(X), atol=1e-4)
    assert run.metadata["classes"] == ["music", "sea"]
    assert "UTF-8" in run.metadata["inputs"]["text"]
    no_bytes = run.session.run(None, {"text": np.zeros((2, 0), np.uint8)})[0]
    np.testing.assert_allclose(no_bytes, model.predict_proba(["", ""]), atol=1e-5)
    assert np.isfinite(run([b"\xff\xf0\x80", bytes(range(256))])["probabilities"]).all()
    file = onnx.load(tmp_path / "model.onnx")
    assert {own.domain for own in file.opset_import} <= {"", "ai.onnx.ml"}
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_a_selective_classifier_whole_and_compressed(export, monkeypatch, tmp_path):
    X, sizes = messages(400, INTENTS, seed=8)[0], []
    monkeypatch.setattr(compression, "_FEWEST_ROWS", 100)
    monkeypatch.setattr(compression, "_FEWEST_WEIGHTS", 100)
    for compress, least in ((False, 1), (True, 0.9)):
        found = export(selective(), compress=compress)(X)
        assert np.mean(found["accepted"] == selective().route(X)["accepted"]) >= least
        assert (
            np.mean(
                selective().classes_[found["probabilities"].argmax(1)] == selective().predict(X)
            )
            >= least
        )
        sizes.append((tmp_path / "model.onnx").stat().st_size)
    assert 0 < found["accepted"].mean() < 1
    assert sizes[1] < sizes[0]


def test_short_clauses_are_not_padded_to_a_long_one(tmp_path):
    """Padded, these 2,500 clauses would take over a gigabyte even in this tiny network."""
    sklattn.to_onnx(model := fit_tiny("classifier", max_length=None), tmp_path / "a.onnx")
    text = "violin, " * 2500 + "green " * 5000
    code = """if True:
        import numpy, onnxruntime, sys
        session = onnxruntime.InferenceSession(sys.argv[1])
        found = session.run(["score"], {"text": numpy.uint8([list(sys.argv[2].encode())])})
        print(found[0][0], open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""
    if sys.platform != "linux":
        pytest.skip("only Linux reports a peak that is not inherited")
    score, kilobytes = run_python("-c", code, tmp_path / "a.onnx", text).stdout.split()
    assert float(score) == pytest.approx(model.score_samples([text])[0], abs=1e-4)
    assert int(kilobytes) < 400_000


def test_several_threads_give_one_answer(export):
    texts = [f"{text} w{n % 77} x{n % 60}" for n, text in enumerate(planted(231)[0])]
    model = tiny("classifier", max_length=None).fit(texts, np.arange(231) % 77)
    run, X = export(model), [" ".join(texts)]
    answers = np.array([run(X)["probabilities"] for _ in range(100)])
    assert (answers == answers[0]).all()
    np.testing.assert_allclose(answers[0], model.predict_proba(X), atol=1e-5)


@pytest.mark.parametrize("limit", [1_000, 100_000])  # under the weights, and under the whole file
def test_a_file_past_the_limit_is_refused(limit, monkeypatch, tmp_path):
    monkeypatch.setattr("sklattn._onnx.export._MAX_BYTES", limit)
    with pytest.raises(ValueError, match="2 GB"):
        sklattn.to_onnx(fit_tiny("classifier"), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_tags_with_their_names_and_thresholds(export):
    model = tiny("classifier").fit(TEXTS, two_tags(1 - WHICH, "ab"))
    model.threshold_ = [0.2, 0.7]
    run = export(model)
    np.testing.assert_allclose(
        run(NEW[:12])["probabilities"], model.predict_proba(NEW[:12]), atol=1e-5
    )
    assert (run.metadata["classes"], run.metadata["thresholds"]) == (["a", "b"], [0.2, 0.7])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_several_columns_with_numbers_and_categories(export):
    shops = np.array(["Straße 1", "", "東京", "b"])
    X = pd.DataFrame(
        {
            "a": TEXTS,
            "score": np.arange(48.0) // 9,
            "b": TEXTS[::-1],
            "shop": shops[np.arange(48) % 4],
        }
    )
    model = tiny("regressor", side_columns="shop").fit(X, np.c_[np.arange(48) % 4, X["score"]])
    new = pd.DataFrame({"a": NEW, "score": [np.nan, -5, 0, 1e9, *np.arange(9) / 2], "b": NEW[::-1]})
    new["shop"] = [" STRASSE 1\t", "東京", "", " ", "new", "B", "x" * 300, *shops, "b", "b"]
    run = export(model)
    assert list(run.metadata["inputs"]) == ["a", "score_column", "b", "shop"]
    np.testing.assert_allclose(run(new)["prediction"], model.predict(new), atol=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_long_categories_and_those_that_are_numbers(export):
    trained = ["я" * 82, "я" * 83, "x" * 128, "x" * 129, "é" * 200, "07", "1", "0", "-2.50", "100"]
    X = pd.DataFrame({"text": TEXTS, "shop": pd.Categorical(np.resize(trained, 48))})
    model = tiny("regressor", side_columns="shop").fit(X, np.arange(48) % 10)
    others = ["7.0", "7", " +007. ", "True", "false", "-0.0", "-02.5", "2.5", "100.00", "10", "1.."]
    new = pd.DataFrame({"text": "violin", "shop": [*trained, *others, "Я" * 82, "", ".0", "7 .0"]})
    expected = model.predict(new)
    assert expected[10] == expected[5] != expected[-1]
    np.testing.assert_allclose(export(model)(new)["prediction"], expected, atol=1e-4)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_vectors_of_stems(export):
    listed = "violin the كتاب بيت يته لد ولد ספר בית 학교 학교에 iphone".split()
    vectors = {word: np.random.default_rng(n).normal(size=5) for n, word in enumerate(listed)}
    model = tiny("regressor", embeddings=vectors).fit(TEXTS, WHICH)
    X = "والكتاب كتابهما وبالبيت بيته وولد ولده ובספר כשהבית 학교에서 학교는 iphone을 학 ב".split()
    X += ["l'학교는", "", "violin's"]
    np.testing.assert_allclose(export(model)(X)["prediction"], model.predict(X), atol=1e-5)


@pytest.mark.parametrize("clusterer", [KMeans(3, random_state=0), AutoKMeans(random_state=0)])
def test_vectors_and_clusters(clusterer, export):
    autoencoder = fit_tiny("autoencoder")
    pipeline = make_pipeline(autoencoder, clusterer.fit(autoencoder.transform(TEXTS)))
    found = export(pipeline)(TEXTS)
    np.testing.assert_allclose(found["vector"], autoencoder.transform(TEXTS), atol=1e-5)
    assert found["cluster"].tolist() == pipeline.predict(TEXTS).tolist()


def as_table(rows, model):
    table = pd.DataFrame(rows, dtype=object)
    for index, column in zip(table, Exportable.of(model).columns, strict=True):
        if column.kind != "number":
            table[index] = [as_text(cell, "X") for cell in table[index]]
    return table


SAVED = [
    p
    for p in RELEASED
    if not re.search("generator|encoder$|-ids|-characters", p.stem) or "auto" in p.stem
]


@pytest.mark.parametrize(
    "path",
    [p for p in SAVED if p.is_dir() or "format1" in str(p)],
    ids=lambda p: f"{p.parent.name}-{p.stem}",
)
def test_saved_models_give_their_recorded_answers(path, export):
    model = sklattn.load(path) if path.is_dir() else pickle.loads(path.read_bytes())
    recorded = json.loads(path.with_suffix(".json").read_text())
    X = recorded["X"]
    found = export(model)(
        as_table(X, model) if model.n_features_in_ > 1 else [text or "" for text in X]
    )
    names = {
        "probabilities": "predict",
        "prediction": "predict",
        "vector": "transform",
        "score": "score_samples",
    }
    for name, values in found.items():
        if names[name] in recorded:
            np.testing.assert_allclose(values, recorded[names[name]], atol=1e-3, rtol=1e-4)


class Doubling(sklattn.AttentionRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fit_tiny("generator"), "generator cannot be exported"),
        (lambda: fit_tiny("classifier", encoder=encoder()), "encoder.*distill"),
        (lambda: tfidf_classifier().fit(TEXTS, WHICH), "FunctionTransformer.*distill"),
        (lambda: make_pipeline(fit_tiny("autoencoder"), DBSCAN().fit([[0] * 4])), "Only KMeans"),
        (lambda: tiny("classifier").fit(np.eye(2, dtype=int)[WHICH], WHICH), "token ids"),
        (lambda: tiny("classifier"), "not fitted"),
        (
            lambda: Doubling(**tiny("regressor").get_params()).fit(TEXTS, WHICH),
            "prediction differs",
        ),
    ],
)
def test_what_cannot_be_exported_says_why_and_writes_nothing(make, message, tmp_path):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        sklattn.to_onnx(make(), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_it_exports_without_keras(tmp_path):
    code = "import sklattn, sys; sklattn.to_onnx(sklattn.load(sys.argv[1]), sys.argv[2]); "
    code += "assert 'keras' not in sys.modules"
    sklattn.save(selective(), tmp_path / "selective")
    subprocess.run(
        [sys.executable, "-c", code, tmp_path / "selective", tmp_path / "a.onnx"], check=True
    )
