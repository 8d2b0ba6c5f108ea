"""How a sentence-transformers model is to be read. Each of its settings is applied or refused."""

from dataclasses import dataclass
from typing import Any

from sklattn._hub import ModelFiles

#: The poolings that are applied, by their keys in older files. Newer ones name the pooling itself.
_POOLINGS = {
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
}
#: Settings that are applied at these values only, beside being empty or absent.
_TRANSFORMER_DEFAULTS = {
    "transformer_task": "feature-extraction",
    "module_output_name": "token_embeddings",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
}


@dataclass(frozen=True)
class Modules:
    """The defaults are those of a bare transformer."""

    #: Where the transformer's files are: "" or a subfolder with its slash.
    folder: str = ""
    pooling: str = "mean"
    normalizes: bool = False
    max_tokens: int | None = None
    lowercases: bool = False
    #: What is read before each text, unless the user gives a prefix.
    prompt: str = ""
    #: Whether the tokens of a prompt or a prefix are pooled with the text's.
    pools_prompt: bool = True


def read_modules(files: ModelFiles) -> Modules:
    """Return the settings in modules.json and in the files of the modules that it lists."""
    if not (listed := _list_modules(files)):
        return Modules()
    kinds = [kind for kind, _ in listed]
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        raise ValueError(
            f"its modules are {', '.join(kinds)}, but only a Transformer, a Pooling and a "
            "Normalize can be applied"
        )
    folder, pooling = listed[0][1], files.json(f"{listed[1][1]}config.json")
    transformer = files.json(f"{folder}sentence_bert_config.json", required=False)
    lowercases = bool(transformer.pop("do_lower_case", False))
    max_tokens = transformer.pop("max_seq_length", None)
    if max_tokens is None:
        tokenizer = files.json(f"{folder}tokenizer_config.json", required=False)
        max_tokens = tokenizer.get("model_max_length")
    if max_tokens is not None and not (isinstance(max_tokens, int | float) and max_tokens >= 8):
        raise ValueError(f"it has max_seq_length={max_tokens!r}")
    for key, value in transformer.items():
        if value and value != _TRANSFORMER_DEFAULTS.get(key):
            raise ValueError(f"its sentence_bert_config.json has {key}={value!r}")
    return Modules(
        folder,
        _pooling_mode(pooling),
        normalizes=kinds[-1] == "Normalize",
        max_tokens=None if max_tokens is None else int(max_tokens),
        lowercases=lowercases,
        prompt=_default_prompt(files),
        pools_prompt=bool(pooling.get("include_prompt", True)),
    )


def _list_modules(files: ModelFiles) -> list[tuple[str, str]]:
    """Return the class and the folder of each module. Another package's class keeps its path."""
    listed = []
    for module in files.json("modules.json", list, required=False):
        if not isinstance(module, dict):
            raise ValueError(f"its modules.json lists {module!r}")
        kind, folder = str(module.get("type")), str(module.get("path") or "").strip("./")
        if kind.startswith("sentence_transformers."):
            kind = kind.rpartition(".")[2]
        listed.append((kind, f"{folder}/" if folder else ""))
    return listed


def _pooling_mode(config: dict[str, Any]) -> str:
    modes = config.get("pooling_mode") or [
        _POOLINGS.get(key, key) for key in config if key.startswith("pooling_mode_") and config[key]
    ]
    modes = modes if isinstance(modes, list) else [modes]
    if len(modes) != 1 or modes[0] not in _POOLINGS.values():
        raise ValueError(f"it is pooled by {modes}, but only mean, cls or max can be applied")
    return str(modes[0])


def _default_prompt(files: ModelFiles) -> str:
    name = "config_sentence_transformers.json"
    config = files.json(name, required=False)
    if config.get("truncate_dim"):
        raise ValueError(f"its {name} has truncate_dim={config['truncate_dim']!r}")
    if (prompt := config.get("default_prompt_name")) is None:
        return ""
    if prompt not in (config.get("prompts") or {}):
        raise ValueError(f"its {name} lacks the prompt {prompt!r}")
    return str(config["prompts"][prompt])
