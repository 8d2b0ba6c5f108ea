"""The models that can score a text beside the network."""

from __future__ import annotations

from sklattn._model.linear import Linear
from sklattn._model.scorer import Scorer

SCORERS: list[type[Scorer]] = [Linear]
