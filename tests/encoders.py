"""Tiny encoders with random weights, written as each family publishes its own."""

import json
import string
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy import special

from tests.helpers import FILLER, KEYWORDS

WIDTH, INNER, HEADS, LAYERS, POSITIONS = 16, 24, 2, 3, 24
FAMILIES = ["bert", "distilbert", "roberta", "xlm-roberta", "mpnet"]
WORDS = [*dict.fromkeys(FILLER), *KEYWORDS, "Violin", "query"]
#: The query, key, value, output, first norm, two linear layers and second norm.
_BERT = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm"
)
_LAYER = {
    "distilbert": "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
    "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    "mpnet": "attention.attn.q attention.attn.k attention.attn.v attention.attn.o "
    "attention.LayerNorm intermediate.dense output.dense output.LayerNorm",
}
_folder = tempfile.TemporaryDirectory(prefix="encoders-")


def tokenizer(family):
    """Return a tokenizer.json of the kind that the family uses. It keeps letter case."""
    specials, letters = ["<s>", "<pad>", "</s>", "<unk>"], [*string.printable[:94], "é", "中"]
    definition = {"version": "1.0", "added_tokens": [], "normalizer": None}
    if family == "roberta":
        shown = [*range(33, 127), *range(161, 173), *range(174, 256), *range(256, 324)]
        merges = [["Ġ", "v"], ["Ġv", "i"], ["o", "l"], ["i", "n"], ["Ã", "©"], [")", "."]]
        tokens = [*specials, *map(chr, shown), *map("".join, merges)]
        model = {"type": "BPE", "merges": merges}
        splitter = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    elif family == "xlm-roberta":
        tokens = [*specials, "▁", *letters, *(f"▁{word}" for word in WORDS), "中中"]
        model = {"type": "Unigram", "unk_id": 3, "vocab": [[token, -1.0] for token in tokens]}
        splitter = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
        definition["normalizer"] = {"type": "NFKC"}
    else:
        tokens = [*dict.fromkeys([*specials, *letters, *WORDS, *(f"##{c}" for c in letters)])]
        model = {"type": "WordPiece", "unk_token": "<unk>", "continuing_subword_prefix": "##"}
        model["max_input_chars_per_word"] = 100
        splitter = {"type": "BertPreTokenizer"}
    model.setdefault("vocab", {token: number for number, token in enumerate(tokens)})
    ends = {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]}
    definition["decoder"] = (
        {"type": "WordPiece", "prefix": "##", "cleanup": True}
        if "robert" not in family
        else splitter
    )
    return definition | {"model": model, "pre_tokenizer": splitter, "post_processor": ends}


def config(family):
    names = "hidden_size intermediate_size num_attention_heads num_hidden_layers hidden_act"
    if family == "distilbert":
        names = "dim hidden_dim n_heads n_layers activation"
    values = dict(zip(names.split(), [WIDTH, INNER, HEADS, LAYERS, "gelu"], strict=True))
    return values | {"model_type": family} | ({"layer_norm_eps": 0.1} if "robert" in family else {})


def _layers(family):
    start = "transformer" if family == "distilbert" else "encoder"
    parts = _LAYER.get(family, _BERT).split()
    return [[f"{start}.layer.{number}.{part}" for part in parts] for number in range(LAYERS)]


def weights(family, seed=0):
    skipped = 0 if family in ("bert", "distilbert") else 2
    shapes = {
        "embeddings.word_embeddings.weight": (len(tokenizer(family)["model"]["vocab"]), WIDTH),
        "embeddings.position_embeddings.weight": (POSITIONS + skipped, WIDTH),
    }
    if family == "mpnet":
        shapes["encoder.relative_attention_bias.weight"] = (32, HEADS)
    elif family != "distilbert":
        shapes["embeddings.token_type_embeddings.weight"] = (2, WIDTH)
    own = [*[(WIDTH, WIDTH)] * 4, (WIDTH,), (INNER, WIDTH), (WIDTH, INNER), (WIDTH,)]
    parts = [pair for layer in _layers(family) for pair in zip(layer, own, strict=True)]
    for part, shape in [("embeddings.LayerNorm", (WIDTH,)), *parts]:
        shapes |= {f"{part}.weight": shape, f"{part}.bias": shape[:1]}
    random = np.random.default_rng(seed)
    return {
        name: random.normal(name.endswith("orm.weight"), 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def write(folder, family="bert", tensors=None, **settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config(family) | settings))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer(family)))
    save_file(tensors or weights(family), folder / "model.safetensors")
    return str(folder)


@cache
def encoder(family="bert"):
    """Return the folder of a tiny encoder. Do not change it."""
    return write(Path(_folder.name, family), family)


def expected_states(family, ids):
    """Return one text's states after each layer, by the formulas of the papers, in float64."""
    w = {name: values.astype(float) for name, values in weights(family).items()}
    epsilon, n = config(family).get("layer_norm_eps", 1e-12), len(ids)

    def linear(x, part):
        return x @ w[f"{part}.weight"].T + w[f"{part}.bias"]

    def norm(x, part):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + epsilon)
        return x * w[f"{part}.weight"] + w[f"{part}.bias"]

    x = w["embeddings.word_embeddings.weight"][ids]
    x = x + w["embeddings.position_embeddings.weight"][-POSITIONS:][:n]
    x = norm(x + w.get("embeddings.token_type_embeddings.weight", [0])[0], "embeddings.LayerNorm")
    bias = np.zeros((n, n, HEADS))
    if family == "mpnet":
        ahead = np.arange(n) - np.arange(n)[:, None]
        rows = np.digitize(abs(ahead), [1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23]) + 16 * (ahead > 0)
        bias = w["encoder.relative_attention_bias.weight"][rows]
    states = []
    for *projections, merge, first_norm, expand, shrink, second_norm in _layers(family):
        q, k, v = (linear(x, part).reshape(n, HEADS, -1) for part in projections)
        shares = special.softmax(np.einsum("qhf,khf->qkh", q, k) / q.shape[2] ** 0.5 + bias, axis=1)
        x = norm(x + linear(np.einsum("qkh,khf->qhf", shares, v).reshape(n, -1), merge), first_norm)
        inner = linear(x, expand)
        x = norm(x + linear(inner * special.ndtr(inner), shrink), second_norm)
        states.append(x)
    return np.array(states)
