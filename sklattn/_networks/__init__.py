"""Keras models, built from a `Spec`. Nothing here knows of scikit-learn."""

from sklattn import _backend  # noqa: F401  (starts Keras, so it comes first)
from sklattn._networks.autoencoder import BagOfWordsNetwork, TopicNetwork
from sklattn._networks.base import Network
from sklattn._networks.encoder import SupervisedNetwork
from sklattn._networks.seq2seq import QueryNetwork, SummaryNetwork
from sklattn._spec import Spec


def build_network(spec: Spec, seed: int = 0) -> Network:
    """Return a built network whose random choices all follow from `seed`."""
    if spec.task == "titles":
        queries = spec.attention in ("additive", "pointer")
        return (QueryNetwork if queries else SummaryNetwork)(spec, seed)
    networks = {"topics": TopicNetwork, "bag_of_words": BagOfWordsNetwork}
    return networks.get(spec.task, SupervisedNetwork)(spec, seed)
