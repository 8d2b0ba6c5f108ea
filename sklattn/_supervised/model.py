"""A fitted classifier or regressor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklattn._model.fitted import Fitted
from sklattn._nn.inputs import Encoded
from sklattn._supervised.linear import Linear
from sklattn._supervised.prototypes import PrototypeStore
from sklattn._text.corpus import Corpus


@dataclass(frozen=True)
class Supervised(Fitted[Any]):
    """A network whose outputs are mixed with a linear part's, and a summary of its rows."""

    linear: Linear | None = None
    store: PrototypeStore | None = None

    @property
    def network_share(self) -> float:
        """The part of the outputs that comes from the network."""
        return 1 - self.linear.share if self.linear else 1.0

    def network_outputs(self, text: Encoded) -> np.ndarray:
        return self.engine(text).collect("call", text.inputs, text.corpus.lengths)

    def outputs(self, text: Encoded) -> np.ndarray:
        """Return the uncalibrated logits or standardised numbers."""
        return self._mixed(self.network_outputs(text), text.corpus)

    def outputs_from(self, vectors: np.ndarray, corpus: Corpus) -> np.ndarray:
        """Return the same for rows whose `vectors` are known."""
        weights = self.runner.weights()
        network = vectors.astype(np.float64) @ weights["head/kernel"] + weights["head/bias"]
        return self._mixed(network, corpus)

    def _mixed(self, network: np.ndarray, corpus: Corpus) -> np.ndarray:
        outputs = np.multiply(network, self.network_share, dtype=np.float64)
        if self.linear:
            outputs += self.linear.share * self.linear.scores(corpus)
        return outputs
