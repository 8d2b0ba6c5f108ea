"""A classifier that answers only where it can keep a promised precision."""

import copy
import warnings
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils._param_validation import HasMethods, Interval
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import (
    _check_method_params,
    _num_samples,
    check_is_fitted,
    check_random_state,
)

from sklattn._data.near_copies import near_copies_in
from sklattn._data.split import split_traffic
from sklattn._estimators.classifier import AttentionClassifier
from sklattn._nn.numpy.ops import softmax
from sklattn._pipelines import as_logits, class_logits, fitted_steps, steps_of
from sklattn._supervised import drift, novelty, selection
from sklattn._supervised.drift import Judged
from sklattn._supervised.tasks import calibration
from sklattn._supervised.tasks.labels import indices, known_codes, read_labels

_SHARE = Interval(Real, 0, 1, closed="neither")
#: The lead, as a logit, that the median row of a model without probabilities is given.
_TYPICAL_MARGIN = 3.0


def _estimator_has(name: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), name))


class SelectiveClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Route the rows that a classifier is sure of, at a promised precision.

    The promise holds for new rows that are drawn as the calibration rows were. So those must be
    a random sample of the real traffic, with its rows of unknown kinds. Copies of a text, and texts
    that a model of ours was trained on, are no evidence for it.

    Parameters
    ----------
    estimator : classifier
        Any with ``predict_proba`` or ``decision_function``, and one label for each row. A clone is
        fitted on most rows. Wrap a fitted one in ``FrozenEstimator`` to calibrate on all rows.
    precision : float, default=0.95
        The share of accepted rows that must be right.
    confidence : float, default=0.9
        The probability, over the draw of the calibration rows, that the promise holds.
    calibration_fraction : float, default=0.25
        The share of rows that is held out to calibrate, unless the estimator is frozen. They are
        drawn without regard to their labels, so the clone may never meet a very rare one.
    random_state : int or RandomState, default=None
        Seeds the draw of those rows.

    Attributes
    ----------
    estimator_ : classifier
        Its own copy of the model, which later changes to ``estimator`` do not reach.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    threshold_ : float
        A row is accepted if its chance of being right is at least this. That chance is the
        estimator's own probability, lowered if ``score_samples`` finds the row unfamiliar.
        Infinity accepts nothing.
    coverage_ : float
        The share of the calibration rows that it accepts.
    temperature_ : float
        The divisor of the estimator's logits that calibrates them.

    Examples
    --------
    >>> from sklattn import SelectiveClassifier
    >>> from sklattn.baselines import tfidf_classifier
    >>> texts = [f"{word} film, {n}" for n in range(200) for word in ("great", "dull")]
    >>> selective = SelectiveClassifier(tfidf_classifier()).fit(texts, ["good", "bad"] * 200)
    >>> selective.route(["film"])["accepted"].tolist()
    [False]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "estimator": [HasMethods(["fit", name]) for name in ("predict_proba", "decision_function")],
        **{name: [_SHARE] for name in ("precision", "confidence", "calibration_fraction")},
        "random_state": ["random_state"],
    }
    estimator_: Any
    #: The counts of the calibration rows, which a selective classifier of format 3 lacks.
    _traffic: np.ndarray | None = None
    _lows = (0.0, 0.0)
    #: The divisor of the logits by which rows are accepted. Before format 5, ``temperature_``.
    _order_temperature: float | None = None

    def __init__(
        self,
        estimator: Any,
        precision: float = 0.95,
        confidence: float = 0.9,
        *,
        calibration_fraction: float = 0.25,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.precision = precision
        self.confidence = confidence
        self.calibration_fraction = calibration_fraction
        self.random_state = random_state

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """Calibrate the probabilities, and choose the threshold that accepts the most rows.

        A label that the model does not have counts as an error wherever its row is accepted. If no
        threshold keeps the promise, nothing is accepted, and a warning says what would be enough.
        `params`, such as ``X_unlabeled``, go to the ``fit`` of an estimator that is not frozen.
        """
        self._validate_params()
        if y is None:
            raise ValueError("This classifier requires y to be passed, but the target y is None.")
        if "sample_weight" in params:
            raise TypeError(
                "SelectiveClassifier takes no sample_weight, as its promise counts rows. Fit the "
                "model with weights first, and wrap it in FrozenEstimator."
            )
        if (y := read_labels(y)).ndim != 1:
            raise ValueError(
                "SelectiveClassifier needs one label for each row. For several, set the "
                "classifier's threshold_, or fit one SelectiveClassifier for each label."
            )
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "fit", **params)["estimator"]["fit"]
        X, y = indexable(X, y)
        draft = copy.copy(self)  # takes the changes until the fit has succeeded
        if isinstance(self.estimator, FrozenEstimator):
            if params:
                raise TypeError(f"A frozen estimator is not fitted, so it takes no {list(params)}.")
            draft.estimator_ = copy.deepcopy(self.estimator.estimator)
            groups, is_trained = copies_and_trained(draft.estimator_, X)
        else:
            random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
            groups = near_copies_in(X)
            rows, held = split_traffic(groups, self.calibration_fraction, random)
            whole = {"X_unlabeled": params["X_unlabeled"]} if "X_unlabeled" in params else {}
            params = _check_method_params(X, params, rows) | whole
            draft.estimator_ = clone(self.estimator).fit(_safe_indexing(X, rows), y[rows], **params)
            held = held if len(held) else rows[:1]  # one row calibrates nothing, and accepts none
            X, y, is_trained = _safe_indexing(X, held), y[held], np.isin(groups[held], groups[rows])
            groups = groups[held]
        if problem := draft._calibrate(X, y, groups, is_trained):
            warnings.warn(f"No row will be accepted, as {problem}", stacklevel=2)
        self.__dict__ = draft.__dict__
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the routing, by which ``fit`` passes on what the estimator requests."""
        mapping = MethodMapping().add(caller="fit", callee="fit")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def route(self, X: Any) -> pd.DataFrame:
        """Return each row's ``label``, its calibrated ``probability``, and if it is ``accepted``.

        The table has the index of X, if that has one.
        """
        return self._table(X, self._judge(X))

    def drift(self, X: Any) -> str | None:
        """Say how the rows of X clearly differ from the calibration rows, or return None.

        It needs no labels. It tests whether fewer rows are accepted, whether the model is less sure
        of them or finds them less familiar, and whether it predicts another mix of classes. A
        promise may then no longer hold.
        """
        judged = self._judge(X)
        if self._traffic is None:
            raise ValueError("This model has no summary of its calibration rows. Fit it again.")
        return self._drift(self._count(judged))

    def _count(self, judged: Judged) -> np.ndarray:
        return drift.count(judged, [self.threshold_, *self._lows], len(self.classes_))

    def _drift(self, counts: np.ndarray) -> str | None:
        return None if self._traffic is None else drift.change(counts, self._traffic, self.classes_)

    def _table(self, X: Any, judged: Judged) -> pd.DataFrame:
        columns = {"label": self.classes_[judged.codes], "probability": judged.probabilities}
        index = X.index if isinstance(X, pd.Series | pd.DataFrame) else None
        columns["accepted"] = judged.chances >= self.threshold_
        return pd.DataFrame(columns, index, copy=False)

    def predict(self, X: Any) -> np.ndarray:
        """Return the estimator's label for every row, accepted or not."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the calibrated probabilities, of shape (n_rows, n_classes)."""
        check_is_fitted(self)
        return softmax(class_logits(self.estimator_, X) / self.temperature_)

    @_estimator_has("score_samples")
    def score_samples(self, X: Any) -> np.ndarray:
        """Return the estimator's ``score_samples``."""
        check_is_fitted(self)
        return self.estimator_.score_samples(X)

    @_estimator_has("explain")
    def explain(self, X: Any, target: Any = None) -> pd.DataFrame:
        """Return the estimator's ``explain``. Its logits are ours times ``temperature_``."""
        check_is_fitted(self)
        return self.estimator_.explain(X, target)

    @property
    def classes_(self) -> np.ndarray:
        """The labels."""
        return self.estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Their names, if they had any."""
        return self.estimator_.feature_names_in_

    def _calibrate(
        self, X: Any, y: np.ndarray, groups: np.ndarray, is_trained: np.ndarray
    ) -> str | None:
        """Set the temperature and the threshold. If that accepts no row, return why."""
        checked, like_new = self._checked_rows(X, y, groups, is_trained)
        self.threshold_ = checked.threshold(self.precision, self.confidence)
        self.coverage_ = float(np.mean(like_new.chances >= self.threshold_))
        self._lows = drift.lows_of(like_new)
        self._traffic = self._count(like_new)
        if self.coverage_:
            return None
        problem = f"precision={self.precision} cannot be promised at confidence={self.confidence}."
        return f"{problem} {checked.what_would_do(self.precision, self.confidence)}"

    def _checked_rows(
        self, X: Any, y: np.ndarray, groups: np.ndarray, is_trained: np.ndarray
    ) -> tuple[selection.CheckedRows, Judged]:
        """Calibrate the chances. Also return what becomes of the rows that are like new ones."""
        true, logits = known_codes(y, self.classes_), class_logits(self.estimator_, X)
        counts = selection.like_new_rows(groups, is_trained)
        counts |= not counts.any()  # nothing is accepted then, but probabilities are still given
        is_known = counts & (true >= 0)
        rows = logits[is_known], true[is_known], np.ones(is_known.sum())
        self.temperature_ = calibration.temperature(*rows, widest=5.0) if is_known.any() else 1.0
        # Scores have no scale of their own, and the labels may not give them one for the order.
        margin = np.median(np.diff(np.sort(logits)[:, -2:])) / _TYPICAL_MARGIN or 1.0
        has_scale = hasattr(self.estimator_, "predict_proba")
        self._order_temperature = 1.0 if has_scale else float(margin)
        self._unknown_share = selection.UNKNOWN_SHARE
        self._score_levels = None
        last = steps_of(self.estimator_)[-1]
        if hasattr(self.estimator_, "score_samples") and not isinstance(last, AttentionClassifier):
            self._score_levels = np.sort(self.estimator_.score_samples(X)[counts])
        judged = self._judge(X)
        are_known = bool(np.mean(judged.familiarity[counts] < 0.02) < 0.03)  # 0.02 is usual
        own = judged.chances, judged.codes == true, groups, is_trained, are_known
        return selection.CheckedRows(*own), judged.take(counts)

    def _judge(self, X: Any) -> Judged:
        codes, logits, scores = self._answers(X)
        divisors = self.temperature_, self._order_temperature or self.temperature_
        own, chances = (softmax(logits / t)[np.arange(len(codes)), codes] for t in divisors)
        if scores is None:
            return Judged(codes, own, chances, np.ones(len(own)))
        chances *= selection.chance_of_known(scores, self._unknown_share)
        return Judged(codes, own, chances, scores)

    def _answers(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return each row's class, its logits, and its familiarity if the estimator has that."""
        check_is_fitted(self)
        estimator = self.estimator_
        if type(estimator) is AttentionClassifier and self._reads_familiarity:  # in one pass
            model = estimator._model
            outputs, scores = novelty.outputs_and_familiarity(model, estimator._read(X))
            probabilities = model.task.probabilities(outputs)
            return model.task.first_choice(probabilities), as_logits(probabilities), scores
        codes, logits = indices(estimator.predict(X), self.classes_), class_logits(estimator, X)
        if not self._reads_familiarity:
            return codes, logits, None
        scores = estimator.score_samples(X)
        if (levels := self._score_levels) is not None:  # another's scale is unknown
            scores = levels.searchsorted(scores, "right") / (len(levels) + 1)
        return codes, logits, scores

    @property
    def _reads_familiarity(self) -> bool:
        last = steps_of(self.estimator_)[-1]
        if isinstance(last, AttentionClassifier):
            return last._model.store is not None
        return self._score_levels is not None

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = copy.deepcopy(get_tags(self.estimator).input_tags)
        return tags


def copies_and_trained(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's group of near copies, and whether `model` has learned one of that group."""
    groups = near_copies_in(X)
    return groups, np.isin(groups, groups[trained_rows(model, X)])


def trained_rows(model: Any, X: Any) -> np.ndarray:
    """Return which rows of X a model of ours in `model` has had answers for. Others cannot tell."""
    found = np.zeros(_num_samples(X), dtype=bool)
    for own in fitted_steps(model, X):
        if len(own.step._fitted.learned):
            found |= own.step._fitted.has_learned(own.step._read(own.X).corpus)
    return found


def new_rows(is_trained: np.ndarray) -> np.ndarray:
    """Return the rows that may count for a score."""
    if is_trained.all():
        raise ValueError(
            f"The model was trained on all {len(is_trained):,} of these texts, so they cannot "
            "test it. Give it rows that it has not seen."
        )
    return np.flatnonzero(~is_trained)
