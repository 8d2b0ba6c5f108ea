"""All that depends on whether Keras runs on TensorFlow or on JAX.

Each function has a portable form in `keras.ops`, and most have a faster one for
TensorFlow. Import this package before Keras, so that it can start it quietly.
"""

from sklattn._backend import startup  # noqa: F401
