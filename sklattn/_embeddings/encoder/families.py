"""How the supported architectures differ. Each is BERT's transformer under other names."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sklattn._nn.spec import TransformerSpec

SUPPORTED = (
    "An encoder is a BERT, DistilBERT, RoBERTa, XLM-RoBERTa, CamemBERT or MPNet model, with the "
    "files config.json, tokenizer.json and model.safetensors."
)


@dataclass(frozen=True)
class Family:
    """The names of a family's settings and weights."""

    #: The key in config.json for each field of `TransformerSpec`.
    settings: Mapping[str, str]
    #: What the names of a layer's weights start with.
    layer: str
    #: For each part of our layer, the published parts whose outputs it puts side by side.
    parts: Mapping[str, tuple[str, ...]]
    #: The row of the position table that a text starts at.
    first_position: int = 0
    #: Whether that row is instead the one after ``pad_token_id``, if config.json has that.
    starts_after_padding: bool = False
    has_token_types: bool = False
    #: The name of the table of attention biases by distance, if there is one.
    distances: str | None = None
    defaults: Mapping[str, Any] = field(default_factory=lambda: {"layer_norm_eps": 1e-12})


_BERT = Family(
    settings={
        "state_width": "hidden_size",
        "inner_width": "intermediate_size",
        "n_layers": "num_hidden_layers",
        "n_heads": "num_attention_heads",
        "activation": "hidden_act",
        "epsilon": "layer_norm_eps",
    },
    layer="encoder.layer",
    parts={
        "attend": ("attention.self.query", "attention.self.key", "attention.self.value"),
        "merge": ("attention.output.dense",),
        "first_norm": ("attention.output.LayerNorm",),
        "expand": ("intermediate.dense",),
        "shrink": ("output.dense",),
        "second_norm": ("output.LayerNorm",),
    },
    has_token_types=True,
)
_DISTILBERT = Family(
    settings={
        "state_width": "dim",
        "inner_width": "hidden_dim",
        "n_layers": "n_layers",
        "n_heads": "n_heads",
        "activation": "activation",
        "epsilon": "layer_norm_eps",
    },
    layer="transformer.layer",
    parts={
        "attend": ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        "merge": ("attention.out_lin",),
        "first_norm": ("sa_layer_norm",),
        "expand": ("ffn.lin1",),
        "shrink": ("ffn.lin2",),
        "second_norm": ("output_layer_norm",),
    },
)
_ROBERTA = replace(_BERT, first_position=2, starts_after_padding=True)
_MPNET = replace(
    _ROBERTA,
    parts={
        **_BERT.parts,
        "attend": ("attention.attn.q", "attention.attn.k", "attention.attn.v"),
        "merge": ("attention.attn.o",),
        "first_norm": ("attention.LayerNorm",),
    },
    starts_after_padding=False,
    has_token_types=False,
    distances="encoder.relative_attention_bias.weight",
)
#: By the ``model_type`` in config.json.
FAMILIES = {"bert": _BERT, "distilbert": _DISTILBERT, "mpnet": _MPNET}
FAMILIES |= dict.fromkeys(["roberta", "xlm-roberta", "camembert"], _ROBERTA)
#: The values that the transformer can compute, for settings that every family shares.
_CHOICES = {
    "model_type": tuple(FAMILIES),
    "position_embedding_type": ("absolute", None),
    "is_decoder": (False, None),
    "auto_map": (None,),  # names code in the model's repository
    "hidden_act": ("gelu", "relu", None),
    "activation": ("gelu", "relu", None),
}


def read_config(config: Mapping[str, Any]) -> tuple[Family, TransformerSpec]:
    """Return the family and the shape that a config.json describes."""
    for key, choices in _CHOICES.items():
        if config.get(key) not in choices:
            raise ValueError(f"its config.json has {key}={config.get(key)!r}")
    family = FAMILIES[config["model_type"]]
    if family.starts_after_padding and (padding := config.get("pad_token_id")) is not None:
        if type(padding) is not int or padding < 0:
            raise ValueError(f"its config.json has pad_token_id={padding!r}")
        family = replace(family, first_position=padding + 1)
    values = {**family.defaults, **config}
    fields: dict[str, Any] = {name: values.get(key) for name, key in family.settings.items()}
    for name, value in fields.items():
        kind: Any = {"activation": str, "epsilon": float}.get(name, int)
        valid = type(value) is kind and (kind is str or value > 0)
        if not valid or (name == "n_heads" and fields["state_width"] % value):
            raise ValueError(f"its config.json has {family.settings[name]}={value!r}")
    return family, TransformerSpec(**fields, by_distance=family.distances is not None)
