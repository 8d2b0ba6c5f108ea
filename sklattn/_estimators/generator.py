"""Text to a short text, such as a title."""

import warnings
from dataclasses import replace
from numbers import Integral, Real
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_consistent_length, check_random_state

from sklattn._data.dataset import Dataset
from sklattn._estimators.base import BaseAttention
from sklattn._estimators.parameters import estimator
from sklattn._generation.analyzers import choose_analyzers
from sklattn._generation.arguments import read_constraints, read_detail
from sklattn._generation.generator import Generator
from sklattn._generation.search.decoding import Request, Sampling
from sklattn._generation.task import Titling, read_titles
from sklattn._generation.training.objective import TitlingObjective
from sklattn._generation.training.settings import GeneratorSettings
from sklattn._limits import MAX_BEAM, MAX_OUTPUT_LENGTH
from sklattn._text.characters import join_characters
from sklattn._text.documents import Documents
from sklattn._text.inputs import read_documents, read_input
from sklattn._training.fit import fit as fit_generator
from sklattn._training.parameters import AUTO
from sklattn.metrics import rouge_l

_OUTPUT_LENGTH = Interval(Integral, 1, MAX_OUTPUT_LENGTH, closed="both")
_NOT_NEGATIVE = Interval(Integral, 0, None, closed="left")
_ATTENTIONS = StrOptions({"pointer", "additive", "featurewise"})


@estimator
class AttentionGenerator(BaseAttention):
    """Learn any short text from another, such as a title, a clean date or a pronunciation.

    It is an encoder and a decoder, with a pointer that copies. y is one string per row. If X is
    token ids, y may be ids too, and so is the prediction.

    Parameters
    ----------
    analyzer : {"auto", "word", "char"} or a pair, default="auto"
        Read and write words, or characters with their case, spaces and marks. A pair is for the
        source and the target. "auto" takes words for prose and for a small, closed vocabulary.
    {encoder}
    max_output_length : int or "auto", default="auto"
        The most tokens that it writes. "auto" follows the targets' lengths. It can be lowered
        after ``fit``. Longer targets are learned whole.
    {epochs}
    {random_state}

    Other Parameters
    ----------------
    attention : bool or str, default=True
        How the decoder looks at the source. "pointer" (True) attends anew for each word and can
        copy, which titles need. "additive" attends so too, but writes only words that it knows.
        "featurewise" reads one weighted summary, and False only the RNN's last output; those two
        are kept for comparison.
    min_output_length : int, default=1
        The fewest words and marks in a title. It can change after ``fit``, as can the next four.
    beam_size : int, default=4
        Titles kept at each step of the search; 1 is greedy.
    consensus : bool or "auto", default="auto"
        Of the titles that the search finds, choose the one that is most like the model's own
        samples, rather than the likeliest. For this and the next two, "auto" is off unless the
        targets are prose, or if it spoils the held-out rows.
    length_penalty : float or "auto", default="auto"
        A title's log-probability is divided by its length to this power, so higher favours
        longer titles. For prose it is 0.8.
    no_repeat_ngram_size : int or "auto", default="auto"
        No run of this many tokens occurs twice in a title. 0 allows any, and for prose it is 2.
    hidden_size : int, default=64
        Units of the encoder, per direction. The decoder of "pointer" and "additive" has twice
        as many.
    verbose : int, default=0
        1 prints the plan and shows a progress bar; 2 adds a few validation titles after each epoch.
    {others}

    Attributes
    ----------
    analyzer_ : tuple of two str
        How the source and the target are read.
    {attributes}
    {with_targets}

    Examples
    --------
    >>> from sklattn import AttentionGenerator
    >>> things = [f"valve{n}" for n in range(100)]
    >>> texts = [f"We describe a {thing} in detail." for thing in things]
    >>> model = AttentionGenerator(random_state=0).fit(texts, [f"New {t}" for t in things])
    >>> model.predict(["We describe a SGW in detail."]).tolist()
    ['New SGW']
    """

    _task_type, _settings_type, _fit_model = Titling, GeneratorSettings, fit_generator
    _objective_type = TitlingObjective
    attention: Annotated[bool | str, "boolean", _ATTENTIONS] = True
    analyzer: Annotated[Any, StrOptions({"auto", "word", "char"}), tuple, list] = "auto"
    max_output_length: Annotated[int | str, _OUTPUT_LENGTH, AUTO] = "auto"
    min_output_length: Annotated[int, _NOT_NEGATIVE] = 1
    beam_size: Annotated[int, Interval(Integral, 1, MAX_BEAM, closed="both")] = 4
    consensus: Annotated[bool | str, "boolean", AUTO] = "auto"
    length_penalty: Annotated[float | str, Interval(Real, -10, 10, closed="both"), AUTO] = "auto"
    no_repeat_ngram_size: Annotated[int | str, _NOT_NEGATIVE, AUTO] = "auto"
    embed_size, vocab_size, dropout, validation_fraction = 96, 16000, 0.2, 0.05

    def fit(
        self, X: Any, y: Any, X_unlabeled: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train on the texts X and their titles y.

        `X_unlabeled` holds more texts like those of X, which have no titles. The model learns its
        words, and their first vectors, from them too.

        `X_val`, `y_val`, errors and Ctrl-C are as in `AttentionClassifier.fit`.
        """
        return self._fit(X, y, "fit", None, X_unlabeled, (X_val, y_val, None))

    def predict(self, X: Any) -> np.ndarray:
        """Return the best title of each row, as an array of strings."""
        return self._generator(X).best()

    def generate(
        self,
        X: Any,
        n_best: int = 1,
        *,
        detail: Any = None,
        prefix: Any = None,
        include: Any = None,
        exclude: Any = None,
        diversity: float = 0.0,
        temperature: float | None = None,
        top_p: float | None = None,
        random_state: Any = None,
    ) -> pd.DataFrame:
        """Return distinct titles for each row, best first.

        Parameters
        ----------
        X : text, table of text columns or token ids
            The sources.
        n_best : int, default=1
            The most titles per row. Samples that repeat are listed once.
        detail : float or sequence of float, default=None
            From 0 for a short, general title to 1 for a full, specific one, for all rows or for
            each. None, or a missing value, leaves it to the model.
        prefix : str or sequence of str, default=None
            The words that the titles start with, for all rows or for each.
        include, exclude : str, list of str, list of lists or Series, default=None
            Words or phrases that every title must hold, or must not, in any letter case. A string
            or a list of strings is for all rows. A list of lists or a Series has an entry for each.
        diversity : float, default=0.0
            From 0 to 1: how much each further title must differ from those before it. Unless
            `detail` is given, those titles come from several levels of detail.
        temperature : float, default=None
            Sample instead of searching; above 1, unlikely words get more chance.
        top_p : float, default=None
            Sample instead of searching, from the likeliest words that add up to this share.
        random_state : int or RandomState, default=None
            Seeds the samples. By default, the estimator's own.

        Returns
        -------
        DataFrame
            ``row``, ``rank`` (from 1), ``title``, ``score`` and ``confidence``. The score is the
            log-probability under the search's rules, divided by the number of steps to the power
            of ``length_penalty``. The confidence, from 0 to 1, compares answers of different rows.
            It is the answer's probability, or for prose its mean ROUGE-L with the model's samples.
        """
        check_scalar(n_best, "n_best", Integral, min_val=1, max_val=MAX_BEAM)
        if np.isnan(check_scalar(diversity, "diversity", Real, min_val=0, max_val=1)):
            raise ValueError("diversity is NaN, but must be from 0 to 1.")
        generator, starts = self._generator(X), None
        sources, n_rows = generator.sources, len(generator.sources)
        if prefix is not None:
            given = [prefix] * n_rows if isinstance(prefix, str) else prefix
            starts = read_documents(given, kind="text", name="prefix")
            starts = starts.with_tokenization(generator.tokenization)
            check_consistent_length(sources.cells, starts.cells)
        split = generator.tokenization.rules.split
        constraints = read_constraints(include, exclude, sources, split)
        detail = self._detail(detail, n_rows)
        request = Request(generator.decoding, n_best, starts, constraints, diversity, detail)
        if temperature is None and top_p is None:
            return generator.ranked(request)
        heat, share = (1.0 if value is None else value for value in (temperature, top_p))
        check_scalar(heat, "temperature", Real, min_val=0, include_boundaries="neither")
        check_scalar(share, "top_p", Real, min_val=0, max_val=1, include_boundaries="right")
        random = check_random_state(self.random_state if random_state is None else random_state)
        seeds = random.randint(2**31 - 1, size=n_rows)
        return generator.ranked(replace(request, sampling=Sampling(seeds, heat, share)))

    def score(self, X: Any, y: Any) -> float:
        """Return the mean ROUGE-L F1 of the predicted titles, from 0 to 1."""
        generator = self._generator(X)
        join = join_characters if self.analyzer_[1] == "char" else " ".join
        return rouge_l(generator.titles(y).joined(), list(map(join, generator.best_words())))

    def perplexity(self, X: Any, y: Any) -> float:
        """Return the perplexity of the titles y, per word and end of title.

        A word that the model can neither write nor copy counts as one of 10,000 unknown words.
        """
        generator = self._generator(X)
        return generator.perplexity(generator.titles(y))

    def explain(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Return the attention on each word of X, for each word of its title.

        The titles are y, or else the predicted ones. The columns are ``row``, ``step``,
        ``output_token``, ``token``, ``start``, ``end``, ``weight``, which sums to 1 per
        step, and ``copied``, the share of the output word's probability due to copying.
        An empty title has no rows.
        """
        self._model.require_attention()
        generator = self._generator(X)
        titles = generator.best() if y is None else y
        return generator.alignment(generator.titles(titles, required=False))

    def model_inputs(self, X: Any, y: Any = None) -> dict[str, np.ndarray]:
        """Return the inputs for which ``model_`` scores each token of y, or of the predictions."""
        generator = self._generator(X)
        pairs = generator.with_titles(generator.titles(generator.best() if y is None else y, False))
        return pairs.inputs(np.arange(len(generator.corpus)), int(generator.corpus.lengths.max()))

    @property
    def analyzer_(self) -> tuple[str, str]:
        """How the source and the target are read."""
        return self._tokenization.analyzer, self._model.task.analyzer

    def _generator(self, X: Any) -> Generator:
        self._validate_params()  # those of the search may have changed since fit
        fitted = self._model.spec.head.max_output_length
        if not isinstance(self.max_output_length, str) and self.max_output_length > fitted:
            warnings.warn(
                f"The model was fitted with max_output_length={fitted}, and writes no longer "
                f"titles. Fit it again to get up to {self.max_output_length} words.",
                stacklevel=3,
            )
        return Generator(self._model, read_input(self, X, reset=False), vars(self))

    def _detail(self, detail: Any, n_rows: int) -> np.ndarray | None:
        if detail is None:
            return None
        if not self._model.spec.body.points or "char" in self.analyzer_:
            raise ValueError(
                "detail asks for more or fewer of the source's own words, which takes "
                'attention="pointer" and analyzer="word". Fit with those.'
            )
        if not self._model.spec.head.controlled:
            raise ValueError(
                "This model was saved by a release without detail, and has not learned it. "
                "It needs a new fit, with warm_start=False."
            )
        return read_detail(detail, n_rows)

    def _analyzers(self, sources: Documents, y: Any) -> tuple[str, str]:
        if self.analyzer != "auto":
            pair = (self.analyzer,) * 2 if isinstance(self.analyzer, str) else tuple(self.analyzer)
            if len(pair) != 2 or not set(pair) <= {"word", "char"}:
                raise ValueError(f'analyzer={self.analyzer!r} is no pair of "word" and "char".')
            return pair
        if y is None:
            return "word", "word"
        source, target = choose_analyzers(sources, read_titles(y, sources, "word", required=False))
        return source if self.encoder is None and self.embeddings is None else "word", target

    def _analyzed(self, documents: Documents, y: Any = None) -> Documents:
        return documents.analyzed(self._analyzers(documents, y)[0])

    def _read_task(self, y: Any, data: Dataset, earlier: Any) -> tuple[Titling, Documents]:
        return Titling.read(y, data.documents, earlier, self._analyzers(data.documents, y)[1])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
