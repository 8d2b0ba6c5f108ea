"""
Plug in a layer of your own
===========================

Any Keras layer over the steps of a text can be the network's body. Here a gated convolution
competes with the built-in bodies. ``plot.effects`` shows what each value of a parameter is worth.
"""

import keras
from sklearn.model_selection import GridSearchCV

from sklattn import AttentionClassifier, plot
from sklattn.datasets import load_docstrings


@keras.saving.register_keras_serializable()
class GatedConvolution(keras.layers.Layer):
    def __init__(self, **options):
        super().__init__(**options)
        self.convolution = keras.layers.Conv1D(128, 3, padding="same")

    def build(self, shape):
        self.convolution.build(shape)

    def call(self, steps):
        values, gates = keras.ops.split(self.convolution(steps), 2, axis=-1)
        return values * keras.ops.sigmoid(gates)


docs = load_docstrings(["sklearn", "scipy", "pandas"]).sample(400, random_state=0)
grid = {"body": ["rnn", "cnn", GatedConvolution()], "attention": [True, False]}
search = GridSearchCV(AttentionClassifier(linear=False, random_state=0), grid, cv=3, refit=False)
search.fit(docs["title"], docs["label"])

ax = plot.effects(search)
