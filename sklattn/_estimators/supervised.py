"""What the classifier and the regressor share."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from sklattn._estimators.base import BaseAttention
from sklattn._supervised import contributions, cross_fitting
from sklattn._supervised.model import Supervised
from sklattn._supervised.training.fit import fit as fit_supervised
from sklattn._supervised.training.settings import SupervisedParameters, SupervisedSettings
from sklattn._text.inputs import column_index, listed_columns, read_input


class SupervisedAttention(SupervisedParameters, BaseAttention):
    """Adds row weights, side columns, the linear part and signed explanations."""

    _settings_type, _fit_model = SupervisedSettings, fit_supervised
    _model: Supervised
    #: The positions of the side columns in X.
    _side_places: Any = ()

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_unlabeled: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train on X, which is text, a table of text and side columns, token ids or real numbers.

        A `sample_weight` of 3 is the same as the row three times, and 0 as leaving it out.

        `X_unlabeled` holds more rows like those of X. The model learns its words from them too,
        and trains on pseudo-labels for them, unless the labelled rows show those to be useless.

        `X_val` and `y_val` are validation rows of your own. They are never learned, and no others
        are then held out.

        A call that raises leaves the estimator as it was. After Ctrl-C in training, the
        ``KeyboardInterrupt`` has an attribute ``estimator``, with the best weights so far.
        """
        return self._fit(X, y, "fit", sample_weight, X_unlabeled, (X_val, y_val, sample_weight_val))

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        X_unlabeled: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> np.ndarray:
        """Fit as ``fit`` does, and return vectors that have not seen their own rows' labels.

        A later step of a pipeline would trust the vectors of ``fit(X, y).transform(X)`` too much.
        So from 31 rows on these are cross-fitted, as in ``TargetEncoder``: each comes from a
        network that trained without its row, and keeps only as many directions as the rows can
        support. That takes three to four times as long as ``fit``.
        """
        given = X_val, y_val, sample_weight_val
        result = self._run_fit(X, y, "fit", sample_weight, X_unlabeled, given, {"cross_fits": True})
        return cross_fitting.vectors(self._model, result.folds, self._read(X))

    def update(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from further rows, such as corrections or those of a new class, and keep the rest.

        It changes the output layer and the linear part as little as puts these rows right. It
        takes about a second, needs neither the earlier rows nor TensorFlow, and runs no epoch.
        """
        check_is_fitted(self)
        return self._fit(X, y, "update", sample_weight)

    def explain(self, X: Any, target: Any = None) -> pd.DataFrame:
        """Return the attention that each word of X gets, and what it adds to a `target`.

        Without a `target`, the columns are those of `AttentionAutoencoder.explain`.

        `target` is a class, ``"predicted"``, or the name or index of a column of y. It
        adds a signed ``contribution``, and a line for each side column. A row's contributions
        plus the target's ``intercept_`` are its calibrated logit, or its prediction.
        """
        if target is None:
            return super().explain(X)
        model = self._model
        contributions.require_exact_split(model)
        index, documents = model.task.index(target), read_input(self, X, reset=False)
        text = model.read(documents)
        if index is None:
            targets = model.task.first_choice(model.task.probabilities(model.outputs(text)))
        else:
            targets = np.full(len(documents), index)
        return contributions.contributions(model, documents, text, targets)

    @property
    def intercept_(self) -> np.ndarray:
        """For each class or output, what the contributions of ``explain`` leave out."""
        return contributions.constants(self._model)

    @property
    def target_names_(self) -> list[str] | None:
        """The name of each column of the predictions, if y was a table with several columns."""
        return self._model.task.names

    @property
    def linear_share_(self) -> float:
        """The linear part's share of the outputs."""
        return self._model.linear.share if self._model.linear else 0.0

    def _check_continuation(self) -> None:
        names = list(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        asked = {column_index(column, names) for column in listed_columns(self.side_columns)}
        # A column of numbers is a side column unasked, but not a column of categories.
        side = self._model.side
        fitted = dict(zip(self._side_places, side.categories if side else (), strict=True))
        if not {index for index in fitted if fitted[index]} <= asked <= set(fitted):
            raise ValueError(
                "The model was fitted with other side_columns, so its training cannot continue. "
                "Change that back, or fit with warm_start=False."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags
