"""Batches, training, inference and search. Only `trainer` and `callbacks` import Keras at once."""
