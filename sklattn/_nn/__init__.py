"""The forward passes, each written once for Keras and for NumPy.

A pass makes its layers with `Builder` and computes with ``self.ops``. `_keras.models`
and `_nn.numpy` each supply both.
"""

from sklattn._nn.architecture import Architecture
from sklattn._nn.autoencoder import BagOfWords, Topics
from sklattn._nn.pooling import Supervised
from sklattn._nn.seq2seq import QueryTitles, SummaryTitles
from sklattn._nn.spec import Spec


def choose_architecture(spec: Spec) -> type[Architecture]:
    if spec.head.task == "titles":
        return QueryTitles if spec.body.attention in ("additive", "pointer") else SummaryTitles
    others: dict[str, type[Architecture]] = {"topics": Topics, "bag_of_words": BagOfWords}
    return others.get(spec.head.task, Supervised)
