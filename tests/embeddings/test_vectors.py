import bz2
import gzip
import io
import json
import lzma
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from sklattn._embeddings import vectors
from sklattn._embeddings.vectors import load_vectors
from sklattn._text.words import split_words
from tests.encoders import tokenizer
from tests.helpers import KINDS, ROOT, TEXTS, WHICH, assert_same_output, targets, tiny

WORDS = {"violin": [1, 0, 0.5], "Harbour": [0, 1, -2], "école": [3, 2, 1], "1984": [0, 0, 1]}
GLOVE = "".join(f"{word} {' '.join(map(str, v))}\n" for word, v in WORDS.items()).encode()
BINARY = b"4 3\n" + b"".join(
    w.encode() + b" " + np.array(v, "<f4").tobytes() + b"\n" for w, v in WORDS.items()
)
FILES = {
    "glove.txt": GLOVE,
    "word2vec.txt": b"4 3\n" + GLOVE,
    "fasttext.vec": b"4 3\n" + GLOVE.replace(b"\n", b" \n"),
    "word2vec.bin": BINARY,
    "text.bin": GLOVE,
    "text-with-a-header.bin": b"4 3\n" + GLOVE,
    "binary.txt": BINARY,
    "blank-line.vec": b"\n4 3\n" + GLOVE,
    "binary-without-a-suffix": BINARY,
    "windows.txt": b"\xef\xbb\xbf4 3\r\n" + GLOVE.replace(b"\n", b"\r\n\r\n").replace(b" ", b"\t"),
}
HUB = "hf://sentence-transformers/all-MiniLM-L6-v2"
REAL = ROOT.parent / "shared" / "data" / "vectors"


def write(path, data):
    path.write_bytes(data)
    return path


def zipped(*contents):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.txt", content)
    return buffer.getvalue()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress, zipped])
def test_every_format_gives_the_same_table(tmp_path, name, pack):
    loaded = load_vectors(write(tmp_path / name, pack(FILES[name])))
    assert loaded.index.words == ["violin", "harbour", "école", "1984"]
    np.testing.assert_array_equal(loaded.table[1:], list(WORDS.values()))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", GLOVE + b"short 1 2\n", "line 5.*ragged"),
        ("a.txt", GLOVE + b"long 1 2 3 4\n", "line 5.*ragged"),
        ("a.txt", GLOVE.replace(b"0.5", b"0,5"), "line 1.*not a number"),
        ("a.txt", GLOVE + b"bad nan 1 2\n", "line 5.*NaN"),
        ("a.txt", GLOVE + b"caf\xe9 1 2 3\n", "line 5.*UTF-8"),
        ("a.vec", b"9 3\n" + GLOVE, "truncated after line 5"),
        ("a.bin", BINARY[:-6], "line 5.*truncated"),
        ("a.txt.gz", gzip.compress(GLOVE)[:-12], "truncated"),
        ("a.bin", b"99999999 99999999\n", "limit"),
        ("a.txt", b"", "no vectors"),
        ("a.txt", b"0.1 0.2 0.3\n-1 2e-3 4\n", "numbers without words"),
        ("a.txt", b"2 2\n0.1 0.2 0.3\n0.5 1 4\n", "numbers without words"),
        ("a.bin", (793712314).to_bytes(4, "little") + bytes(99), "fastText.*[.]vec"),
        ("a.kv", pickle.dumps(WORDS), "gensim.*KeyedVectors.load"),
        ("a.zip", zipped(GLOVE, GLOVE), "0.txt.*1.txt.*Unzip"),
        ("a.zip", zipped(GLOVE)[:-30], "damaged"),
        ("a.bz2", bz2.compress(GLOVE)[:-9], "truncated"),
        ("a.txt", GLOVE.decode().encode("utf-16"), "UTF-16"),
    ],
    ids=range(18),
)
def test_a_broken_file_names_the_line(tmp_path, name, data, message):
    with pytest.raises(ValueError, match=message):
        load_vectors(write(tmp_path / name, data))


@pytest.mark.parametrize("word", [b"caf\xe9", b"", b" "])
@pytest.mark.parametrize("binary", [False, True])
def test_one_odd_entry_costs_only_itself(tmp_path, word, binary):
    numbers = np.ones(3, "<f4").tobytes() if binary else b"1 1 1"
    if binary and word == b" ":
        word, numbers = b"nan", np.full(3, np.nan, "<f4").tobytes()
    content = b"5 3\n" + word + b" " + numbers + b"\n" + (BINARY[4:] if binary else GLOVE)
    with pytest.warns(UserWarning, match="left out 1 entries"):
        loaded = load_vectors(write(tmp_path / "v", content))
    np.testing.assert_array_equal(loaded.table[1:], list(WORDS.values()))


def test_words_with_spaces_as_glove_has_them(tmp_path):
    content = GLOVE + "at home 1 1 1\n. . . 2 2 2\n\xa0 3 3 3\n".encode()
    assert load_vectors(write(tmp_path / "v", content)).table[-3:, 0].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("written", "listed"),
    [
        ("l'école", "école"),
        ("dell'arte", "arte"),
        ("harbour's", "harbour"),
        ("İstanbul'da", "istanbul"),
        ("학교에서", "학교"),
        ("والكتاب", "كتاب"),
        ("ובבית", "בית"),
    ],
)
def test_a_word_finds_its_vector_without_the_small_words_on_it(written, listed):
    index = load_vectors({"l": [1], "s": [2], "da": [3], "dell": [4], listed: [5]}).index
    assert index.rows(["", "", *split_words(written), "other"])[2:, 0].tolist() == [5, 0]


@pytest.mark.filterwarnings("ignore:.*left out")
@given(st.sampled_from(list(FILES)), st.integers(0, 90), st.integers(0, 9), st.binary(max_size=9))
def test_a_mutated_file_loads_or_gets_our_error(tmp_path_factory, name, at, cut, noise):
    path = write(
        tmp_path_factory.mktemp("fuzz") / name, FILES[name][:at] + noise + FILES[name][at + cut :]
    )
    try:
        loaded = load_vectors(path)
    except ValueError as error:
        assert str(error).startswith(name)
    else:
        assert np.isfinite(loaded.table).all()
        assert len(loaded.table) == len(loaded.index.words) + 1


def test_a_file_is_parsed_once_until_it_changes(tmp_path):
    path = write(tmp_path / "glove.txt", GLOVE)
    assert load_vectors(path).table is load_vectors(str(path)).table
    assert "new" in load_vectors(write(path, GLOVE + b"new 1 1 1\n")).index.words


def test_keyed_vectors_of_gensim():
    keyed = pytest.importorskip("gensim.models").KeyedVectors(3)
    keyed.add_vectors(list(WORDS), list(WORDS.values()))
    model = tiny("classifier", embeddings=keyed).fit(TEXTS, WHICH)
    assert b"gensim" not in pickle.dumps(model)
    assert_same_output(pickle.loads(pickle.dumps(model)).fit(TEXTS, WHICH), model, TEXTS)


@pytest.mark.parametrize(("kind", "freeze"), list(zip(KINDS, [True, False] * 2, strict=True)))
def test_every_estimator_takes_vectors_and_saves_them(kind, freeze, tmp_path):
    path = write(tmp_path / "glove.txt", GLOVE)
    model = tiny(kind, embeddings=path, freeze_embeddings=freeze).fit(TEXTS, targets(kind))
    assert model.embedding_coverage_ == pytest.approx(len(TEXTS) / len(" ".join(TEXTS).split()))
    table = model.model_.embedding.vectors.numpy()
    assert np.array_equal(table[1:], list(WORDS.values())) == freeze
    path.unlink()
    assert_same_output(model, pickle.loads(pickle.dumps(model)), [*TEXTS, "ÉCOLE"])


def test_a_word_unseen_in_training_uses_its_vector():
    mapping = {"violin": [9, 0], "cello": [9, 0], "harbour": [0, 9], "port": [0, 9], "the": [1, 1]}
    model = tiny("classifier", embeddings=mapping, epochs=25, linear=False).fit(TEXTS, WHICH)
    cello, port = model.predict_proba(["the slow cello", "the slow port"])[:, 1]
    assert port > cello + 0.2


EYE = np.eye(3, dtype=np.float16)
SHARED_ROWS = {
    "embeddings": EYE[1:] / 2,
    "mapping": np.array([0, 0, 1]),
    "weights": np.full(3, 2.0),
}


@pytest.mark.parametrize(
    "tensors",
    [{"wte.weight": EYE}, {"model.embeddings.tok_embeddings.weight": EYE}, SHARED_ROWS],
    ids=["gpt2", "modernbert", "model2vec"],
)
def test_hub_pieces_ignore_padding_truncation_and_unknowns(tmp_path, monkeypatch, tensors):
    pieces = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    pieces |= {"max_input_chars_per_word": 99, "vocab": {"[UNK]": 0, "violin": 1, "##s": 2}}
    padding = {"strategy": {"Fixed": 4}, "direction": "Right", "pad_to_multiple_of": None}
    definition = {
        "version": "1.0",
        "added_tokens": [],
        "model": pieces,
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "truncation": {"max_length": 1, "strategy": "LongestFirst", "stride": 0},
        "padding": padding | {"pad_id": 1, "pad_type_id": 0, "pad_token": "violin"},
    }
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    save_file(tensors, tmp_path / "model.safetensors")
    asked = set()

    def download(repository, name, revision, tqdm_class):
        asked.add((repository, revision))
        return tmp_path / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    loaded = load_vectors(f"hf://test/three-pieces@refs/pr/{tmp_path.name}")
    assert asked == {("test/three-pieces", f"refs/pr/{tmp_path.name}")}
    rows = loaded.index.rows(["", "", "violin", "violins", "harbour"])[2:]
    assert loaded.table[rows].sum(axis=1).tolist() == [[0, 1, 0], [0, 1, 1], [0, 0, 0]]


def test_an_added_token_of_spaces_counts_once(tmp_path):
    """ModernBERT has those."""
    definition = tokenizer("roberta")
    vocabulary = definition["model"]["vocab"]
    vocabulary["  "] = last = len(vocabulary)
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "special"], False)
    definition["added_tokens"].append({"id": last, "content": "  ", "normalized": True} | flags)
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    save_file({"embeddings": np.ones((last + 1, 2), np.float32)}, tmp_path / "model.safetensors")
    assert len(load_vectors(tmp_path).table) == last + 2


def test_hub_model(monkeypatch):
    try:
        table = load_vectors(HUB).table
    except OSError as error:
        pytest.skip(f"the hub cannot be reached: {error}")
    assert table.shape == (30523, 384)
    model = tiny("classifier", embeddings=HUB).fit(TEXTS, WHICH)
    assert model.embedding_coverage_ == 1
    pieces = (model._fitted.embedder.index.rows(["", "", "harbour", "unharbourable"]) > 0).sum(
        axis=1
    )
    assert pieces[2] == 1 < pieces[3]
    monkeypatch.setattr(vectors, "_load_model", None)
    read = pickle.loads(pickle.dumps(model)).explain(["Unharbourable violins"])
    assert read["token"].tolist() == ["Unharbourable", "violins"]


@pytest.mark.skipif(not REAL.exists(), reason="the benchmark data is absent")
def test_real_files():
    files = [
        "crime-and-punishment.vec",
        "euclidean_vectors.bin",
        "word2vec_pre_kv_c",
        "glove.6B.50d.top100k.txt.gz",
    ]
    assert [load_vectors(Path(REAL, name)).table.shape[1] for name in files] == [5, 10, 10, 50]
    with pytest.warns(UserWarning, match="left out.*UTF-8"):
        assert len(load_vectors(REAL / "pang_lee_polarity_fasttext.vec").table) > 1600
