"""Read an encoder from the hub or from a folder. Only data is read, never code."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from sklattn._embeddings.encoder.families import SUPPORTED, Family, read_config
from sklattn._embeddings.encoder.modules import read_modules
from sklattn._embeddings.encoder.subwords import subword_tokenizer
from sklattn._embeddings.vectors import count_tokens
from sklattn._hub import ModelFiles
from sklattn._limits import MAX_VALUES
from sklattn._nn.spec import TransformerSpec

_TOKEN_TABLE = "embeddings.word_embeddings.weight"
_OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}


@dataclass(frozen=True)
class Encoder:
    """What never trains in an encoder. Models of one source share these arrays."""

    #: The content of tokenizer.json.
    tokenizer: str
    token_table: np.ndarray
    #: What is added to the token at each position.
    position_table: np.ndarray
    #: The weights of the transformer, unless they train as a part of the network.
    weights: dict[str, np.ndarray]
    #: A hash of the files.
    digest: str
    lowercases: bool = False
    #: What is read before each text if the user gives no prefix, and whether either is pooled.
    prompt: str = ""
    pools_prompt: bool = True


def load_encoder(
    source: str | os.PathLike[str], verbose: bool = False
) -> tuple[Encoder, TransformerSpec]:
    """Load what a user gave as ``encoder``. The last two are kept."""
    name = os.fspath(source)
    try:
        return _read(ModelFiles.at(name, verbose))
    except (OSError, ValueError) as error:
        kind = type(error) if type(error) in (FileNotFoundError, OSError) else ValueError
        cause = str(error).rstrip(".")
        raise kind(f"encoder={name!r} cannot be used: {cause}. {SUPPORTED}") from error


@lru_cache(maxsize=2)
def _read(files: ModelFiles) -> tuple[Encoder, TransformerSpec]:
    """The small files come first, so that a model is refused before its weights are fetched."""
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

    modules = read_modules(files)
    config = files.json(f"{modules.folder}config.json")
    family, transformer = read_config(config)
    transformer = replace(transformer, pooling=modules.pooling, normalizes=modules.normalizes)
    tokenizer = _tokenizer(files, modules.folder)
    subword_tokenizer(tokenizer)  # which refuses one that it cannot use
    n_tokens, path = count_tokens(tokenizer), files.path(f"{modules.folder}model.safetensors")
    if path.stat().st_size > 4 * MAX_VALUES:
        raise ValueError(f"its weights are past the limit of {4 * MAX_VALUES:,} bytes")
    try:
        with safe_open(path, "numpy") as tensors:
            tables, weights = _weights(_finder(tensors), family, transformer)
    except SafetensorError as error:
        raise ValueError(f"its model.safetensors is damaged ({error})") from None
    if n_tokens > len(tables[0]):
        raise ValueError(f"its tokenizer has {n_tokens:,} tokens, its weights {len(tables[0]):,}")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(ascii([config, tokenizer, modules]).encode())
    tokens, positions = tables[0], tables[1][: modules.max_tokens]
    own = modules.lowercases, modules.prompt, modules.pools_prompt
    return Encoder(tokenizer, tokens, positions, weights, digest.hexdigest(), *own), transformer


def _tokenizer(files: ModelFiles, folder: str) -> str:
    """Return tokenizer.json. As in transformers, tokenizer_config.json decides on letter case."""
    definition = files.json(f"{folder}tokenizer.json")
    normalizer = definition.get("normalizer")
    if isinstance(normalizer, dict) and normalizer.get("type") == "BertNormalizer":
        config = files.json(f"{folder}tokenizer_config.json", required=False)
        normalizer["lowercase"] = config.get("do_lower_case", normalizer.get("lowercase", True))
    return json.dumps(definition, ensure_ascii=False)


def _finder(tensors: Any) -> Callable[..., np.ndarray]:
    """Return what gives a weight by its name in the bare model, whatever head was saved with it."""
    names = {name: name for name in tensors.keys()}  # noqa: SIM118  (it is no mapping)
    for old, new in _OLD_NAMES.items():
        names |= {name.replace(old, new): stored for name, stored in names.items()}
    start = next((n.removesuffix(_TOKEN_TABLE) for n in names if n.endswith(_TOKEN_TABLE)), "")

    def find(name: str, *shape: int | None) -> np.ndarray:
        if start + name not in names:
            raise ValueError(f"its model.safetensors lacks the weight {name}")
        found = tensors.get_tensor(names[start + name])
        sizes = zip(shape, found.shape, strict=False)
        if found.ndim != len(shape) or any(size not in (None, real) for size, real in sizes):
            raise ValueError(f"its weight {name} has the shape {found.shape}, unlike config.json")
        if found.dtype.kind in "iub" or not np.isfinite(found).all():
            raise ValueError(f"its weight {name} is quantised, or holds NaN")
        return found.astype(np.float32, copy=False)

    return find


def _weights(
    find: Callable[..., np.ndarray], family: Family, transformer: TransformerSpec
) -> tuple[tuple[np.ndarray, np.ndarray], dict[str, np.ndarray]]:
    """Return the tables of tokens and of positions, and the transformer's weights by our names."""
    width, inner = transformer.state_width, transformer.inner_width
    tokens = find(_TOKEN_TABLE, None, width)
    positions = find("embeddings.position_embeddings.weight", None, width)[family.first_position :]
    if family.has_token_types:
        positions = positions + find("embeddings.token_type_embeddings.weight", None, width)[0]
    weights = {}
    if family.distances:
        weights["distances"] = find(family.distances, transformer.N_DISTANCES, transformer.n_heads)
    layers = (
        (f"layer{number}/{ours}", [f"{family.layer}.{number}.{part}" for part in theirs])
        for number in range(transformer.n_layers)
        for ours, theirs in family.parts.items()
    )
    for ours, theirs in chain([("norm", ["embeddings.LayerNorm"])], layers):
        n_in = inner if ours.endswith("shrink") else width
        n_out = inner if ours.endswith("expand") else width
        shape = (width,) if ours.endswith("norm") else (n_out, n_in)
        kernel = np.concatenate([find(f"{part}.weight", *shape) for part in theirs])
        weights[f"{ours}/kernel"] = np.ascontiguousarray(kernel.T)
        weights[f"{ours}/bias"] = np.concatenate([find(f"{part}.bias", n_out) for part in theirs])
    return (tokens, positions), weights
