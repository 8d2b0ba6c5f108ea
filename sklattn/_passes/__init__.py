"""The forward passes, each written once for Keras and for NumPy.

A pass makes its layers with `Parts` and computes with ``self.ops``. `_networks`
and `_runtime` each supply both.
"""

from sklattn._passes.autoencoder import BagOfWords, Topics
from sklattn._passes.base import Pass
from sklattn._passes.pooled import Supervised
from sklattn._passes.seq2seq import QueryTitles, SummaryTitles
from sklattn._spec import Spec


def choose_pass(spec: Spec) -> type[Pass]:
    """Return the forward pass that `spec` describes."""
    if spec.head.task == "titles":
        return QueryTitles if spec.body.attention in ("additive", "pointer") else SummaryTitles
    others: dict[str, type[Pass]] = {"topics": Topics, "bag_of_words": BagOfWords}
    return others.get(spec.head.task, Supervised)
