"""What the four estimators share: fitting, transforming, explaining and saving."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, check_random_state

from sklattn._engine.batches import Batches, split_rows
from sklattn._engine.inference import Runner
from sklattn._estimators import saving, specs
from sklattn._estimators.parameters import by_size, min_count
from sklattn._spec import Spec
from sklattn._text import coverage
from sklattn._text.cooccurrence import word_vectors
from sklattn._text.corpus import Corpus
from sklattn._text.documents import Documents, declare_input_tags, read_input
from sklattn._text.features import Encoded
from sklattn._text.tokenizer import TextTokenizer
from sklattn._text.vectors import VectorIndex, Vectors, load_vectors

if TYPE_CHECKING:
    from sklattn._engine.trainer import Plan

#: Fewer held-out rows than this are too few to choose an epoch or a threshold on.
ENOUGH_VALIDATION_ROWS = 100


@dataclass(frozen=True)
class Examples:
    """Training rows: `make` turns rows and a width into ``(inputs, targets, row weights)``."""

    make: Callable[[np.ndarray, int], Any]
    strata: np.ndarray | None = None
    #: Called with the validation rows once the best weights are in place.
    calibrate: Callable[[np.ndarray], None] | None = None
    #: Called with a runner and the validation rows after each epoch, at ``verbose=2``.
    report: Callable[[Runner, np.ndarray], str] | None = None


class BaseAttention(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A subclass says what its targets, its architecture and its examples are."""

    _BEST_ATTENTION: ClassVar[str] = "weighted_average"
    #: What "auto" means, by number of rows.
    _EPOCHS: ClassVar[dict[int, int]] = {200: 25, 2_000: 14, 12_000: 10, 200_000: 2}
    _BATCH_SIZES: ClassVar[dict[int, int]] = {200: 16, 8_000: 64, 200_000: 128}
    #: Up to this many words, held-out rows are won back by training again on all rows.
    _RETRAIN_WORDS: ClassVar[int] = 0

    history_: pd.DataFrame
    _runner: Runner
    _vector_index: VectorIndex | None

    if TYPE_CHECKING:  # the parameters are set by each subclass's __init__

        def __getattr__(self, name: str) -> Any: ...

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        for name in type(self)._get_param_names():
            if name in arguments:
                setattr(self, name, arguments[name])

    def _read_targets(self, y: Any, documents: Documents, reset: bool) -> Any:
        """Check and encode y; with `reset`, record what prediction needs to undo that."""
        raise NotImplementedError

    def _architecture(self, targets: Any, n_words: int) -> dict[str, Any]:
        """Return the fields of the spec that are particular to the subclass."""
        raise NotImplementedError

    def _examples(self, text: Encoded, targets: Any, seed: int, reset: bool) -> Examples:
        raise NotImplementedError

    def _learn_words(self, corpus: Corpus, targets: Any, size: int | None) -> None:
        self.tokenizer_._learn(corpus.words, corpus.document_frequency(), size)

    def fit(self, X: Any, y: Any) -> Self:
        """Train on X, which is text, a table of text columns or token ids.

        A call that raises leaves the estimator as it was.
        """
        return self._fit(X, y, incremental=False)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Train for one epoch on one chunk of rows.

        The optimizer keeps its state between calls, and new words join the
        vocabulary until it holds ``vocab_size``.
        """
        return self._fit(X, y, incremental=True)

    def _fit(self, X: Any, y: Any, incremental: bool, **options: Any) -> Self:
        self._validate_params()
        reset = not (self.__sklearn_is_fitted__() and (incremental or self.warm_start))
        draft = object.__new__(type(self))  # takes the changes until the fit has succeeded
        draft.__dict__ = self.__dict__.copy()
        documents = read_input(draft, X, reset=reset)
        if y is None and self.__sklearn_tags__().target_tags.required:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        targets = draft._read_targets(y, documents, reset, **options)
        draft._train(documents, targets, reset, incremental)
        self.__dict__ = draft.__dict__
        return self

    def _train(self, documents: Documents, targets: Any, reset: bool, incremental: bool) -> None:
        corpus = self._tokenize(
            documents, self.max_length if reset else self._runner.spec.max_length
        )
        if reset and corpus.empty.all() and documents.kind == "text":
            raise ValueError("Every text in X is empty or missing, so there is nothing to learn.")
        batch_size = by_size(self.batch_size, len(corpus), self._BATCH_SIZES)
        seed = self._seed()
        self._prepare_network(corpus, targets, reset, incremental, batch_size, seed)
        text = self._encode(corpus)
        coverage.warn_if_unread(text, self.vocab_size)
        self.embedding_coverage_ = coverage.pretrained_share(text)
        # The reference models, which have no buckets, start from random values.
        if reset and text.spec.n_buckets and text.vectors is None:
            self.model_.embedding.add_to_words(word_vectors(text, self.embed_size, seed))
        examples = self._examples(text, targets, seed, reset)
        earlier = self.history_.to_dict("records") if incremental and not reset else []
        history = earlier + self._run_epochs(text, examples, batch_size, seed, incremental)
        self.history_ = pd.DataFrame(history or {"loss": [], "val_loss": []})
        self.n_iter_ = len(history)

    def _run_epochs(
        self, text: Encoded, examples: Examples, batch_size: int, seed: int, incremental: bool
    ) -> list[dict[str, float]]:
        """Hold rows out, train, win those rows back, and return the history."""
        corpus = text.corpus
        rows, held = np.arange(len(corpus)), np.arange(0)
        if self.early_stopping and not incremental:
            strata = np.zeros_like(rows) if examples.strata is None else examples.strata
            random = np.random.default_rng(seed)
            rows, held = split_rows(
                corpus.duplicate_groups(), strata, self.validation_fraction, random
            )
        batches = Batches(
            rows, corpus.lengths, text.spec.max_length, examples.make, batch_size, seed
        )
        validation = replace(batches, rows=held, batch_size=2 * batch_size) if len(held) else None
        plan = self._plan(batches, incremental)
        batches = replace(batches, window=specs.training_window(text.spec))
        if examples.report and self.verbose > 1:
            report, spec, shown = examples.report, self._runner.spec, held if len(held) else rows
            plan = replace(plan, report=lambda network: report(Runner(spec, network), shown))

        from sklattn._engine.trainer import retrain, take_back, train

        # A second training would escape the user's callbacks, so those rule it out.
        wins_back = self.early_stopping == "auto" and len(held) > 0 and not self.callbacks
        again = wins_back and len(corpus.codes) <= self._RETRAIN_WORDS
        enough = len(held) >= ENOUGH_VALIDATION_ROWS
        if again and not enough:  # so few rows would often choose a barely trained network
            plan = replace(plan, patience=None)
        first_weights = self.model_.get_weights() if again else []
        history, complete = train(self.model_, batches, validation, plan)
        if examples.calibrate and validation:
            examples.calibrate(held)
        if complete and again:
            if enough:
                best = int(np.argmin([epoch["val_loss"] for epoch in history]))
                # A run whose rate falls to 0 needs twice the epochs to get as far.
                plan = replace(plan, epochs=min(plan.epochs, 2 * (best + 1)))
            retrain(self.model_, first_weights, replace(batches, rows=np.arange(len(corpus))), plan)
        elif complete and wins_back and enough:
            take_back(self.model_, batches, held, plan)
        return history

    def _seed(self) -> int:
        if self.random_state is None and self.checkpoint_dir is not None:
            return 0  # a resumed fit must repeat the random choices of the first
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _prepare_network(
        self,
        corpus: Corpus,
        targets: Any,
        reset: bool,
        incremental: bool,
        batch_size: int,
        seed: int,
    ) -> None:
        """Learn or extend the vocabulary, and set up the network that will be trained."""
        if reset:
            tokenizer = TextTokenizer(vocab_size=self.vocab_size, max_length=self.max_length)
            self.tokenizer_ = tokenizer._start(self._input_kind, self.n_features_in_)
        else:
            self.tokenizer_ = copy.deepcopy(self.tokenizer_)
        self.tokenizer_.min_count = min_count(len(corpus))
        self._learn_words(corpus, targets, None if reset else self._runner.spec.n_words)
        if reset:
            vectors = None if self.embeddings is None else load_vectors(self.embeddings)
            self._vector_index = vectors.index if vectors else None
            spec = self._new_spec(
                corpus, targets, vectors, will_grow=incremental or self.warm_start
            )
        else:
            task = self._architecture(targets, self._runner.spec.n_words)["task"]
            spec = specs.continued(self._runner.spec, self._chosen_fields() | {"task": task})
        spec.check_size(min(batch_size, len(corpus)) * int(corpus.lengths.max()))

        from sklattn import _backend, _networks

        if spec.recurrent_dropout and _backend.has_gpu():
            warnings.warn(
                "recurrent_dropout above 0 turns the GPU's cuDNN kernels off, which makes "
                "training several times slower. Use dropout instead.",
                stacklevel=2,
            )
        if incremental and not reset and spec == self._runner.spec:
            return
        network = _networks.build_network(spec, seed)
        if not reset:
            network.set_weights(self.model_.get_weights())
        elif vectors:
            network.embedding.vectors.assign(vectors.table)
        self._runner = Runner(spec, network)

    def _chosen_fields(self) -> dict[str, Any]:
        """Return the fields of the spec that are parameters."""
        return specs.chosen_fields(self.get_params(deep=False), self._BEST_ATTENTION)

    def _new_spec(
        self, corpus: Corpus, targets: Any, vectors: Vectors | None, will_grow: bool
    ) -> Spec:
        fields = self._chosen_fields() | specs.embedding_fields(
            corpus, self.tokenizer_, vectors, will_grow
        )
        fields |= self._architecture(targets, fields["n_words"])
        if self._input_kind == "ids":
            # An id's digits mean nothing, but in a matrix of categories its column does.
            # Its few rows cannot stand in for each other as a word's many do, so none is dropped.
            fields["feature_dropout"] = 0.0
            fields["subwords"] = "place" if fields["subwords"] == "ngrams" else None
        return Spec(**fields)

    def _plan(self, batches: Batches, incremental: bool) -> Plan:
        from sklattn._engine.trainer import Plan

        epochs = 1 if incremental else by_size(self.epochs, len(batches.rows), self._EPOCHS)
        plan = Plan(
            epochs=epochs,
            optimizer=self.optimizer,
            learning_rate=float(self.learning_rate),
            patience=max(2, epochs // 2) if self.patience == "auto" else self.patience,
            callbacks=self.callbacks or (),
            incremental=incremental,
            verbose=self.verbose,
        )
        if self.checkpoint_dir is None or incremental:
            return plan
        # The name covers all that the result depends on, so no other fit picks the file up.
        ignored = ("verbose", "callbacks", "checkpoint_dir", "embeddings", "random_state")
        state = saving.pack({k: v for k, v in self.get_params().items() if k not in ignored})
        every_row = replace(batches, rows=np.arange(len(batches.lengths)))
        data = [joblib.hash(batch) for batch in every_row.epoch(0)]
        name = joblib.hash([state, self._runner.save(), batches.rows, batches.seed, data])
        Path(self.checkpoint_dir).mkdir(parents=True, exist_ok=True)
        return replace(plan, checkpoint=Path(self.checkpoint_dir, f"{name}.npz"))

    def _tokenize(self, documents: Documents, max_length: int) -> Corpus:
        return Corpus.build(documents.words(max_length + 1), max_length)

    def _encode(self, corpus: Corpus) -> Encoded:
        return Encoded(corpus, self.tokenizer_, self._runner.spec, self._vector_index)

    def _read(self, X: Any) -> tuple[Documents, Encoded]:
        """Check and encode X for a fitted estimator."""
        check_is_fitted(self)
        documents = read_input(self, X, reset=False)
        text = self._encode(self._tokenize(documents, self._runner.spec.max_length))
        coverage.warn_if_unread(text, self.vocab_size)
        return documents, text

    def _run(self, method: str, text: Encoded, rows: np.ndarray | None = None) -> np.ndarray:
        """Return a method of the network for all rows of `text`, or for some."""
        chosen = np.arange(len(text.corpus)) if rows is None else rows
        return self._runner.collect(
            method,
            lambda batch, width: text.inputs(chosen[batch], width),
            text.corpus.lengths[chosen],
        )

    def transform(self, X: Any) -> np.ndarray:
        """Return one float32 vector per row of X."""
        return self._run("vector", self._read(X)[1])

    def explain(self, X: Any) -> pd.DataFrame:
        """Return the attention that each word of X gets.

        The columns are ``row`` (the position in X), ``token``, ``start``, ``end``
        and ``weight``, and ``column`` if X has several. ``start:end`` slices the
        original string, and a row's weights sum to 1. An empty text has one empty token.
        """
        documents, text = self._read_to_explain(X)
        weights = np.empty(len(text.corpus.codes))
        for rows, result in self._runner.run("attend", text.inputs, text.corpus.lengths):
            steps = np.arange(result.shape[1])
            real = steps < text.corpus.lengths[rows, None]
            weights[(text.corpus.offsets[rows, None] + steps)[real]] = result[real]
        return documents.tokens(text.spec.max_length).assign(weight=weights)

    def _read_to_explain(self, X: Any) -> tuple[Documents, Encoded]:
        check_is_fitted(self)
        if not self._runner.spec.attention:
            raise ValueError(
                "This model was fitted with attention=False, so it gives no weights to words. "
                "Fit it with attention=True to use explain."
            )
        return self._read(X)

    @property
    def model_(self) -> Any:
        """The fitted Keras model."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} has no model_ until it is fitted.")
        return self._runner.network

    @property
    def _n_features_out(self) -> int:
        return self._runner.spec.vector_width

    def __sklearn_is_fitted__(self) -> bool:
        return "_runner" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = declare_input_tags(super().__sklearn_tags__())
        tags.transformer_tags.preserves_dtype = []
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return saving.pack(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A parameter that is newer than the saved model gets its default.
        self.__dict__ = type(self)().get_params(deep=False) | saving.unpack(state)
