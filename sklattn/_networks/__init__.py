"""The forward passes as Keras models. Importing this registers every class of a saved one."""

from sklattn._backend import optimizer  # noqa: F401  (starts Keras, so it comes first)
from sklattn._networks.models import Network, build_network

__all__ = ["Network", "build_network"]
