"""An encoder's files are read right, or refused with the cause."""

import json
import os

import ml_dtypes
import numpy as np
import pytest
from huggingface_hub import errors
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from sklattn._embeddings.encoder.loading import load_encoder
from sklattn._embeddings.encoder.states import EncoderPass
from sklattn._embeddings.encoder.subwords import subword_tokenizer
from sklattn._keras.engine import block_engine
from sklattn._model.runner import Runner
from sklattn._nn.numpy import ops
from sklattn._nn.transformer import Transformer
from sklattn._text.words import word_spans
from tests import encoders
from tests.encoders import FAMILIES, POSITIONS, encoder, write
from tests.helpers import TEXTS, WHICH, fit_tiny, tiny

TOKENIZERS = ["bert", "roberta", "xlm-roberta"]


def cutter(family):
    return subword_tokenizer(json.dumps(encoders.tokenizer(family)))


def tokens_of_words(family, text, prefix="", size=999):
    pieces = cutter(family).cut(text, word_spans(text), prefix, size)
    ids = pieces.windows[pieces.window, pieces.step].tolist()
    tokens = list(map(cutter(family)._tokenizer.id_to_token, ids))
    return [" ".join(tokens[a:b]) for a, b in zip(pieces.starts, pieces.ends, strict=True)]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_its_formulas_states_with_padding(family):
    loaded, stack = load_encoder(encoder(family))
    spec = fit_tiny("classifier", encoder=encoder())._fitted.spec.updated(vars(stack))
    windows = [np.random.default_rng(n).integers(4, 90, n) for n in (POSITIONS, 3, 11)]
    inputs = EncoderPass(loaded, "", None, spec).inputs(windows, POSITIONS)
    in_numpy = Runner(spec, {}).block_engine(Transformer, "encoder", loaded.weights, 0)
    for engine in (in_numpy, block_engine(Transformer, spec, loaded.weights)):
        found = np.asarray(engine.function("states")(inputs)["last"])
        for states, ids in zip(found, windows, strict=True):
            expected = encoders.expected_states(family, ids)[-1]
            np.testing.assert_allclose(states[: len(ids)], expected, atol=2e-5)


def test_the_quick_gelu_is_the_exact_one():
    x = np.concatenate([np.linspace(-12, 12, 200_001), [-1e4, 1e4]]).astype(np.float32)
    np.testing.assert_allclose(ops.gelu(x.copy()), x * special.ndtr(x), atol=1e-6)


@pytest.mark.parametrize(
    ("family", "text", "expected"),
    [
        ("bert", "Violin violins, don't", ["Violin", "violin ##s", ",", "d ##o ##n ' t"]),
        ("bert", "😀 the жa--river", ["<unk>", "the", "<unk>", "river"]),
        ("bert", "the\ud800 river", ["the", "?", "river"]),
        ("roberta", "a  violin).", ["a", "Ġvi ol in", ").", ")."]),
        ("roberta", "é中x", ["Ã©", "ä ¸ Ń", "x"]),
        ("xlm-roberta", "ｔｈｅ 中中 ж river", ["▁the", "中中", "中中", "<unk>", "▁river"]),
    ],
)
def test_a_word_gets_its_own_tokens(family, text, expected):
    assert tokens_of_words(family, text) == expected
    if family == "bert":
        assert tokens_of_words(family, text, prefix="query: ") == expected


@pytest.mark.parametrize("family", TOKENIZERS)
@given(text=st.text(max_size=60), prefix=st.sampled_from(["", "q: "]))
def test_any_text_has_tokens_for_each_word(family, text, prefix):
    spans = word_spans(text)
    pieces = cutter(family).cut(text, spans, prefix, POSITIONS)
    assert len(pieces.starts) == max(len(spans), 1)
    assert (pieces.starts < pieces.ends).all() and pieces.ends.max() <= len(pieces.step)
    assert (np.diff(pieces.starts) >= 0).all()
    own = cutter(family)._tokenizer.encode(prefix + text).ids
    assert pieces.windows[pieces.window, pieces.step].tolist() == list(own)


@given(n_words=st.integers(21, 200))
def test_a_long_text_is_read_in_overlapping_windows(n_words):
    text = " ".join(np.resize(encoders.WORDS, n_words))
    pieces = cutter("bert").cut(text, word_spans(text), "query: ", POSITIONS)
    assert tokens_of_words("bert", text, "query: ", POSITIONS) == text.split()
    assert pieces.windows.shape[1] == POSITIONS
    assert (pieces.windows[:, :3] == pieces.windows[0, :3]).all()  # the start, and the prefix
    assert (pieces.windows[:, -1] == 2).all()
    inner = pieces.step[5:-3]  # away from the text's ends, a token has context on both sides
    assert inner.min() >= 5 and inner.max() <= POSITIONS - 4


def test_weights_under_a_head_in_bfloat16_with_old_names(tmp_path):
    def renamed(name):
        return "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    tensors = {
        renamed(k): v.astype(ml_dtypes.bfloat16) for k, v in encoders.weights("bert").items()
    }
    found = load_encoder(write(tmp_path, tensors=tensors | {"cls.bias": np.zeros(3)}))[0]
    for name, values in load_encoder(encoder())[0].weights.items():
        np.testing.assert_allclose(found.weights[name], values, rtol=0.01)


def test_a_changed_folder_is_read_again(tmp_path):
    first = load_encoder(write(tmp_path))[0]
    assert load_encoder(tmp_path)[0] is first
    write(tmp_path, tensors=encoders.weights("bert", seed=1))
    os.utime(tmp_path / "model.safetensors", (0, 0))
    assert load_encoder(tmp_path)[0].digest != first.digest


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model_type": "t5"}, "model_type='t5'"),
        ({"position_embedding_type": "alibi"}, "alibi"),
        ({"auto_map": {"AutoModel": "model.Own"}}, "auto_map"),
        ({"hidden_act": "swish"}, "swish"),
        ({"num_hidden_layers": 4}, "lacks the weight encoder.layer.3"),
        ({"num_hidden_layers": 10**12}, "lacks the weight encoder.layer.3"),
        ({"intermediate_size": 5}, "has the shape"),
        ({"num_attention_heads": 3}, "num_attention_heads"),
        ({"hidden_size": "16"}, "hidden_size"),
    ],
)
def test_another_architecture_is_refused(tmp_path, settings, message):
    with pytest.raises(ValueError, match=f"{message}.*BERT, DistilBERT"):
        tiny("classifier", encoder=write(tmp_path, **settings)).fit(TEXTS, WHICH)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_missing_or_damaged_file_is_named(tmp_path, name):
    write(tmp_path)
    whole = (tmp_path / name).read_bytes()
    for content in (whole[:-9], b"", b"[1]", b"\xff\xfe{}"):
        (tmp_path / name).write_bytes(content)
        with pytest.raises(ValueError, match=f"its {name}"):
            load_encoder(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(FileNotFoundError, match=f"lacks {name}"):
        load_encoder(tmp_path)


@pytest.mark.parametrize("name", ["owner/model", ""])
def test_a_name_without_the_prefix_is_explained(name):
    with pytest.raises(FileNotFoundError, match=r"not a folder.*hf://owner/model"):
        load_encoder(name)


@pytest.mark.parametrize(
    ("error", "message"),
    [(errors.LocalEntryNotFoundError, "network"), (errors.EntryNotFoundError, "no config.json")],
)
def test_a_failed_download_names_the_cause(monkeypatch, error, message):
    def download(*args, **options):
        raise error("")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises(OSError, match=f"hf://owner/absent.*{message}.*MPNet"):
        load_encoder("hf://owner/absent")


def test_a_revision_is_downloaded_quietly(monkeypatch, capfd):
    asked = []

    def download(repository, name, revision, tqdm_class):
        asked.append((repository, name, revision))
        tqdm_class(total=1, name="download").close()
        return f"{encoder()}/{name}"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    load_encoder("hf://owner/tiny@v1")
    files = ["modules.json", "config.json", "tokenizer.json", "model.safetensors"]
    assert asked == [("owner/tiny", name, "v1") for name in files]
    assert capfd.readouterr() == ("", "")
