"""All that imports Keras: the networks as Keras models, and their training.

What depends on the back end has a portable form in `keras.ops`, and mostly a faster one for
TensorFlow. Importing this package starts Keras quietly, so it must come before Keras.
"""

from sklattn._keras import startup  # noqa: F401
