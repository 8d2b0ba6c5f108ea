"""An attention layer in a Keras model of your own, on numbers, tuned through SciKeras.

SciKeras's classifier does not work with scikit-learn 1.6, so this needs 1.7 or later.
"""

import keras
import numpy as np
from scikeras.wrappers import KerasClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.utils import ClassifierTags, Tags

from sklattn.layers import WeightedAverageAttention

STEPS = 20


class Classifier(KerasClassifier):
    """SciKeras's classifier, which does not tell scikit-learn that it is one.

    Without these tags, folds are not stratified and ``roc_auc`` fails.
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags


def build(units: int) -> keras.Model:
    """Return a network that attends to the steps of a sequence."""
    inputs = keras.Input((STEPS, 2))
    steps = keras.layers.Conv1D(units, 3, padding="same", activation="relu")(inputs)
    pooled = WeightedAverageAttention()(steps)
    return keras.Model(inputs, keras.layers.Dense(1, activation="sigmoid")(pooled))


# The label is the sign of the first channel at the one step that the second channel marks.
random = np.random.default_rng(0)
marks = np.eye(STEPS)[random.integers(STEPS, size=600)]
signal = random.normal(size=marks.shape)
X, y = np.stack([signal, marks], axis=-1), ((signal * marks).sum(axis=1) > 0).astype(int)

keras.utils.set_random_seed(0)
model = Classifier(
    build,
    loss="binary_crossentropy",
    optimizer="adam",
    optimizer__learning_rate=0.03,
    epochs=10,
    verbose=0,
)
search = GridSearchCV(model, {"model__units": [4, 16]}, scoring="roc_auc", cv=2, refit=False)
search.fit(X, y)
print(search.best_params_, f"AUC {search.best_score_:.3f}")
