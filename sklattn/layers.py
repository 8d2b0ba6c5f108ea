"""Attention layers for any Keras model, on text or on numeric sequences.

Importing this module starts Keras and registers every class that a saved
``model_`` needs. Pass masks explicitly: Keras's RNN layers may not hand theirs on.
"""

from sklattn._keras import models, optimizer  # noqa: F401  (these register their classes)
from sklattn._keras.attention import FeaturewiseAttention, QueryAttention, WeightedAverageAttention

__all__ = ["FeaturewiseAttention", "QueryAttention", "WeightedAverageAttention"]
