"""scikit-learn estimators around Keras attention RNNs, for raw text.

Importing this package does not import TensorFlow; the first fit does.
"""

from sklattn._estimators.autoencoder import AttentionAutoencoder
from sklattn._estimators.classifier import AttentionClassifier
from sklattn._estimators.distilling import distill
from sklattn._estimators.generator import AttentionGenerator
from sklattn._estimators.regressor import AttentionRegressor
from sklattn._estimators.saving import load, save
from sklattn._estimators.selective import SelectiveClassifier
from sklattn._onnx.export import to_onnx
from sklattn._text.tokenizer import TextTokenizer

__version__ = "0.3.0"

__all__ = [
    "AttentionAutoencoder",
    "AttentionClassifier",
    "AttentionGenerator",
    "AttentionRegressor",
    "SelectiveClassifier",
    "TextTokenizer",
    "distill",
    "load",
    "save",
    "to_onnx",
]
