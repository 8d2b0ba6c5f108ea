"""What the four estimators share."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_consistent_length

from sklattn._data.dataset import Dataset
from sklattn._data.sample_weight import read_weights
from sklattn._estimators.validation import with_validation
from sklattn._io import state as saved_state
from sklattn._model.coverage import pretrained_share
from sklattn._model.fitted import Fitted
from sklattn._model.task import Task
from sklattn._nn.inputs import Encoded
from sklattn._text.documents import Documents, Tokenization
from sklattn._text.inputs import declare_input_tags, read_input, read_more
from sklattn._text.tokenizer import TextTokenizer
from sklattn._training.fit import FitResult
from sklattn._training.objective import Objective
from sklattn._training.parameters import Parameters
from sklattn._training.plan import Mode
from sklattn._training.prepare import Start
from sklattn._training.settings import Settings


class BaseAttention(Parameters, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Holds the parameters and a `Fitted`. A subclass says what its task is."""

    _task_type: ClassVar[type[Task]]
    #: The job's parameters, its objective, and its function that fits a model.
    _settings_type: ClassVar[type[Settings]]
    _objective_type: ClassVar[type[Objective]]
    _fit_model: ClassVar[Callable[..., FitResult]]
    history_: pd.DataFrame
    target_column_: str | None
    _fitted: Fitted

    def _read_task(self, y: Any, data: Dataset, earlier: Any) -> tuple[Task, Any]:
        """Return the task, which continues an `earlier` one if there is one, and its targets."""
        raise NotImplementedError

    def _check_continuation(self) -> None:
        """Refuse to go on training if the parameters would now read X in another way."""

    def _analyzed(self, documents: Documents, y: Any = None) -> Documents:
        """Return the rows of a first fit, with the analyzer that reads them."""
        return documents.analyzed(self.analyzer)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Train for one epoch on one chunk of rows.

        The optimizer keeps its state between calls, and new words join the
        vocabulary until it holds ``vocab_size``.
        """
        return self._fit(X, y, "partial_fit")

    def _fit(self, *arguments: Any, **options: Any) -> Self:
        self._run_fit(*arguments, **options)
        return self

    def _run_fit(
        self,
        X: Any,
        y: Any,
        call: Mode,
        sample_weight: Any = None,
        X_unlabeled: Any = None,
        validation: tuple[Any, Any, Any] = (None, None, None),
        job_options: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> FitResult:
        """`validation` holds X_val, y_val and their weights.

        The `job_options` go to the job's function that fits, and the others to `_read_task`.
        """
        self._validate_params()
        continues = self.__sklearn_is_fitted__() and (call != "fit" or self.warm_start)
        if continues and call == "fit":
            call = "warm_start"
        earlier = self._fitted if continues else None
        draft = object.__new__(type(self))  # takes the changes until the fit has succeeded
        draft.__dict__ = self.__dict__.copy()
        documents, more = read_input(draft, X, reset=not continues), None
        if continues:
            self._check_continuation()
        else:
            documents = draft._analyzed(documents, y)
        if X_unlabeled is not None:
            more = read_more(draft, X_unlabeled, documents, "X_unlabeled")
        if y is None and self.__sklearn_tags__().target_tags.required:
            problem = "requires y to be passed, but the target y is None."
            raise ValueError(f"{type(self).__name__} {problem}")
        data = Dataset(documents, weights=read_weights(sample_weight, len(documents)))
        task, targets = self._read_task(y, data, earlier.task if earlier else None, **options)
        if earlier and call == "warm_start":
            task.require_same_outputs(earlier.task, targets, data.weights)
        check_consistent_length(documents.cells, targets)
        if not continues and self.__sklearn_tags__().target_tags.required:
            name = getattr(y, "name", None)
            draft.target_column_ = name if isinstance(name, str) else None
        data = replace(data, targets=targets, places=np.arange(len(documents)))
        data = with_validation(draft, data, task, (X, y, sample_weight), validation)
        result = draft._train(data, task, call, earlier, more, **job_options or {})
        self.__dict__ = draft.__dict__
        return result

    def _train(
        self,
        data: Dataset,
        task: Task,
        call: Mode = "fit",
        earlier: Fitted | None = None,
        unlabelled: Documents | None = None,
        **job_options: Any,
    ) -> FitResult:
        """Fit on rows that this estimator has read. No user holds it yet."""
        history = self.history_.to_dict("records") if earlier and call != "warm_start" else []
        objective, fit = self._objective_type(data, task, self._settings()), type(self)._fit_model
        result = fit(objective, Start(call, earlier, len(history), unlabelled), **job_options)
        self._fitted, self.embedding_coverage_ = result.model, pretrained_share(result.text)
        history += result.history
        self.history_ = pd.DataFrame(history or {"loss": [], "val_loss": [], "phase": []})
        order = sorted(self.history_, key=lambda name: (name == "phase", "loss" not in name, name))
        self.history_ = self.history_[order]
        self.n_iter_, self.callbacks_ = len(history), list(result.callbacks)
        for name in ("teacher_agreement_", "record_"):  # these are about other weights
            self.__dict__.pop(name, None)
        if result.interrupt:
            result.interrupt.__dict__["estimator"] = self
            raise result.interrupt
        return result

    def transform(self, X: Any) -> np.ndarray:
        """Return one float32 vector per row of X."""
        return self._model.vectors(self._read(X))

    def explain(self, X: Any) -> pd.DataFrame:
        """Return the attention that each word of X gets.

        The columns are ``row`` (the position in X), ``token``, ``start``, ``end``
        and ``weight``, and ``column`` if X has several. ``start:end`` slices the
        original string, and a row's weights sum to 1. An empty text has one empty token.
        """
        return self._model.attention(read_input(self, X, reset=False))

    def model_inputs(self, X: Any) -> dict[str, np.ndarray]:
        """Return what ``model_`` takes for the rows of X, padded to the longest."""
        text = self._read(X)
        return text.inputs(np.arange(len(text.corpus)), int(text.corpus.lengths.max()))

    @property
    def model_(self) -> Any:
        """The fitted Keras model. Weights that are set through it are used from then on."""
        return self._model.runner.expose_keras_model()

    @property
    def tokenizer_(self) -> TextTokenizer:
        """The vocabulary."""
        return self._model.tokenizer

    @property
    def _model(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call 'fit' first.")
        return self._fitted

    @property
    def _tokenization(self) -> Tokenization:
        return self._model.tokenizer._tokenization

    def _read(self, X: Any) -> Encoded:
        """Check and encode X for a fitted estimator."""
        return self._model.read(read_input(self, X, reset=False))

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        """Return the defaults of our own estimator, of which a subclass may take only some."""
        ours = [kind for kind in cls.__mro__ if "_task_type" in vars(kind)][-1]
        return {name: p.default for name, p in inspect.signature(ours).parameters.items()}

    def _settings(self) -> Settings:
        return self._settings_type(**{name: getattr(self, name) for name in self._defaults()})

    @property
    def _n_features_out(self) -> int:
        return self._model.spec.vector_width

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = declare_input_tags(super().__sklearn_tags__())
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __dir__(self) -> list[str]:
        """Leave ``model_`` out. A notebook reads all that is listed, which would start Keras."""
        return [name for name in object.__dir__(self) if name != "model_" and hasattr(self, name)]

    def __sklearn_clone__(self) -> Self:
        """No fit changes the user's Keras objects, and not all can be copied, so these stay."""
        twin, shared = object.__new__(type(self)), self._keras_objects()
        twin.__dict__ = self.__dict__ | dict.fromkeys(shared)
        twin = BaseEstimator.__sklearn_clone__(twin)
        twin.__dict__ |= shared
        return twin

    def _keras_objects(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k in ("body", "callbacks", "loss")}

    def __copy__(self) -> Self:
        """Unlike a saved model, a copy keeps the callbacks, the optimizer and the embeddings."""
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        if self.__sklearn_is_fitted__():  # partial_fit changes a runner in place
            twin._fitted = replace(self._fitted, runner=copy.copy(self._fitted.runner))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        for own in (*self._keras_objects().values(), getattr(self, "callbacks_", None)):
            memo[id(own)] = own
        twin.__dict__ = copy.deepcopy(self.__dict__, memo)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        attributes = dict(self.__dict__)
        if routing := attributes.pop("_metadata_request", None):  # from set_fit_request and its kin
            attributes["metadata_requests"] = routing._serialize()
        return saved_state.pack(attributes)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A parameter that is newer than the saved model gets its default.
        self.__dict__ = self._defaults() | saved_state.unpack(state)
        if requests := self.__dict__.pop("metadata_requests", None):
            self._metadata_request = self._get_metadata_request()
            for method, aliases in requests.items():
                getattr(self._metadata_request, method).requests.update(aliases)
