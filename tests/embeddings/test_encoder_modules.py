"""An encoder is read as its makers specify, or refused by name."""

import json

import ml_dtypes
import numpy as np
import pytest
from huggingface_hub import errors
from safetensors.numpy import save_file

import sklattn
from sklattn._embeddings.encoder.loading import load_encoder
from sklattn._embeddings.encoder.subwords import subword_tokenizer
from tests import encoders
from tests.encoders import POSITIONS, write
from tests.helpers import TEXTS, WHICH, assert_same_output, run_python, tiny

MEAN = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": False}
PROMPTS = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}


def with_modules(folder, pooling=MEAN, more=(), transformer=None, general=None):
    """Write a tiny BERT as sentence-transformers does."""
    modules = [
        {
            "path": f"{number}_{kind}" if number else "",
            "type": f"sentence_transformers.models.{kind}",
        }
        for number, kind in enumerate(["Transformer", "Pooling", *more])
    ]
    files = {
        "modules.json": modules,
        "1_Pooling/config.json": pooling,
        "sentence_bert_config.json": transformer or {},
        "config_sentence_transformers.json": general or {},
    }
    (folder / "1_Pooling").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return write(folder)


def last_states(text):
    ids = subword_tokenizer(json.dumps(encoders.tokenizer("bert")))._ids(text, True)
    return encoders.expected_states("bert", ids)[-1]


def unit(vector):
    return vector / np.sqrt(np.mean(vector**2))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, lambda: last_states("Violin river").mean(axis=0)),
        ({"pooling": {"pooling_mode_cls_token": True}}, lambda: last_states("Violin river")[0]),
        ({"pooling": {"pooling_mode": "max"}}, lambda: last_states("Violin river").max(axis=0)),
        ({"more": ["Normalize"]}, lambda: unit(last_states("Violin river").mean(axis=0))),
        (
            {"transformer": {"do_lower_case": True}},
            lambda: last_states("violin river").mean(axis=0),
        ),
        ({"general": PROMPTS}, lambda: last_states("query: Violin river").mean(axis=0)),
    ],
    ids=["mean", "cls", "max", "normalize", "lower case", "prompt"],
)
def test_each_setting_is_applied_and_saved(settings, expected, tmp_path):
    model = tiny("classifier", encoder=with_modules(tmp_path / "encoder", **settings), epochs=1)
    sklattn.save(model.fit(TEXTS, WHICH), tmp_path / "model")
    loaded = sklattn.load(tmp_path / "model")
    np.testing.assert_allclose(
        loaded._read(["Violin river"]).sentence_embeddings()[0], expected(), atol=3e-3
    )
    assert_same_output(model, loaded, TEXTS, atol=1e-3)


@pytest.mark.parametrize("pooling", ["cls", "max"])
def test_fine_tuning_pools_as_a_frozen_encoder_does(pooling, tmp_path):
    folder = with_modules(tmp_path, {"pooling_mode": pooling}, ["Normalize"])
    model = tiny("classifier", encoder=folder, freeze_encoder=False, max_length=None, epochs=1)
    text = model.fit(TEXTS, WHICH)._read([TEXTS[0], " ".join(TEXTS[:9]), ""])
    inputs = text.inputs(np.arange(3), int(text.corpus.lengths.max()))
    inside = model.model_.embedding._run_encoder(inputs, False)["sentence_embedding"]
    np.testing.assert_allclose(np.asarray(inside)[:, 0], text.sentence_embeddings(), atol=3e-3)
    assert np.isfinite(model.predict_proba([" ".join(TEXTS[:9]), ""])).all()


def test_no_window_is_longer_than_max_seq_length(tmp_path):
    model = tiny("classifier", encoder=with_modules(tmp_path, transformer={"max_seq_length": 10}))
    windows = model.fit(TEXTS, WHICH)._read(["river " * 14]).encoder_pass.pieces(0).windows
    assert windows.shape == (2, 10)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"more": ["Dense", "Normalize"]}, "Dense"),
        ({"pooling": {"pooling_mode_lasttoken": True}}, "lasttoken"),
        ({"pooling": MEAN | {"pooling_mode_max_tokens": True}}, r"\['mean', 'max'\]"),
        ({"pooling": MEAN | {"include_prompt": False}, "general": PROMPTS}, "include_prompt"),
        ({"transformer": {"model_args": {"torch_dtype": "int8"}}}, "model_args"),
        ({"general": {"truncate_dim": 8}}, "truncate_dim"),
    ],
)
def test_what_is_not_applied_is_refused_by_name(settings, cause, tmp_path):
    with pytest.raises(ValueError, match=f"{tmp_path.name}.*{cause}"):
        tiny("classifier", encoder=with_modules(tmp_path, **settings)).fit(TEXTS, WHICH)


@pytest.mark.parametrize("model_type", ["roberta", "camembert"])
@pytest.mark.parametrize("padding", [0, 1, 3])
def test_robertas_positions_start_after_its_padding(model_type, padding, tmp_path):
    folder = write(tmp_path, "roberta", model_type=model_type, pad_token_id=padding)
    table, weights = load_encoder(folder)[0].position_table, encoders.weights("roberta")
    assert len(table) == POSITIONS + 1 - padding
    first = weights["embeddings.position_embeddings.weight"][padding + 1]
    np.testing.assert_allclose(
        table[0], first + weights["embeddings.token_type_embeddings.weight"][0]
    )


IN_A_FRESH_PROCESS = """
import sys
from sklattn._embeddings.vectors import load_vectors
vectors = load_vectors(sys.argv[1])
print(vectors.table[vectors.index.rows(["", "", "violin"])[2, 0]].tolist())
"""


def test_embeddings_take_a_model2vec_folder_in_bfloat16(tmp_path):
    definition = encoders.tokenizer("bert")
    ids = definition["model"]["vocab"]
    (tmp_path / "tokenizer.json").write_text(json.dumps(definition))
    table = np.c_[np.arange(len(ids)) % 7, np.ones(len(ids))].astype(ml_dtypes.bfloat16)
    save_file({"embeddings": table}, tmp_path / "model.safetensors")
    printed = run_python("-c", IN_A_FRESH_PROCESS, tmp_path).stdout
    assert json.loads(printed) == [ids["violin"] % 7, 1]
    assert tiny("classifier", embeddings=tmp_path).fit(TEXTS, WHICH).embedding_coverage_ == 1


@pytest.mark.parametrize("parameter", ["encoder", "embeddings"])
@pytest.mark.parametrize("fault", ["model.safetensors", "tokenizer.json", "connection"])
def test_a_broken_download_names_the_model(parameter, fault, tmp_path, monkeypatch):
    def download(repository, name, **options):
        if fault == "connection":
            raise RuntimeError("peer closed connection")
        if not (tmp_path / name).exists():
            raise errors.EntryNotFoundError(name)
        return tmp_path / name

    write(tmp_path)
    if fault != "connection":
        (tmp_path / fault).write_bytes((tmp_path / fault).read_bytes()[:100])
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    with pytest.raises((OSError, ValueError), match="hf://owner/broken"):
        tiny("classifier", **{parameter: "hf://owner/broken"}).fit(TEXTS, WHICH)
