"""scikit-learn estimators around Keras attention RNNs, for raw text.

Each name is imported when it is first used, and TensorFlow only by the first fit.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sklattn import _process as _process  # it must be watching before any fork

if TYPE_CHECKING:
    from sklattn._estimators.autoencoder import AttentionAutoencoder as AttentionAutoencoder
    from sklattn._estimators.classifier import AttentionClassifier as AttentionClassifier
    from sklattn._estimators.distilling import distill as distill
    from sklattn._estimators.generator import AttentionGenerator as AttentionGenerator
    from sklattn._estimators.regressor import AttentionRegressor as AttentionRegressor
    from sklattn._estimators.saving import load as load
    from sklattn._estimators.saving import save as save
    from sklattn._estimators.selective import SelectiveClassifier as SelectiveClassifier
    from sklattn._onnx.export import to_onnx as to_onnx
    from sklattn._text.tokenizer import TextTokenizer as TextTokenizer

__version__ = "0.5.0"

_DEFINED_IN = {
    "AttentionAutoencoder": "_estimators.autoencoder",
    "AttentionClassifier": "_estimators.classifier",
    "AttentionGenerator": "_estimators.generator",
    "AttentionRegressor": "_estimators.regressor",
    "SelectiveClassifier": "_estimators.selective",
    "TextTokenizer": "_text.tokenizer",
    "distill": "_estimators.distilling",
    "load": "_estimators.saving",
    "save": "_estimators.saving",
    "to_onnx": "_onnx.export",
}
__all__ = list(_DEFINED_IN)
_MODULES = ("baselines", "cluster", "datasets", "inspection", "layers", "metrics", "plot")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"sklattn.{name}")
    if name not in _DEFINED_IN:
        raise AttributeError(f"module 'sklattn' has no attribute {name!r}")
    return getattr(import_module(f"sklattn.{_DEFINED_IN[name]}"), name)


def __dir__() -> list[str]:
    """Leave the modules out. A notebook reads all that is listed, which would start Keras."""
    return sorted({*globals(), *__all__})
