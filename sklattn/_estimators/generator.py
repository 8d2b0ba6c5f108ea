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
from sklattn._generation.arguments import read_constraints, read_detail
from sklattn._generation.generator import Generator
from sklattn._generation.search.decoding import Decoding, Request, Sampling
from sklattn._generation.task import Titling, read_titles
from sklattn._generation.training.fit import fit as fit_generator
from sklattn._generation.training.objective import TitlingObjective
from sklattn._generation.training.settings import GeneratorSettings
from sklattn._limits import MAX_BEAM, MAX_OUTPUT_LENGTH
from sklattn._nn.spec import fields_of
from sklattn._text.documents import Documents
from sklattn._text.inputs import read_documents, read_input
from sklattn.metrics import rouge_l

_ATTENTIONS = StrOptions({"pointer", "additive", "featurewise"})


@estimator
class AttentionGenerator(BaseAttention):
    """Write a title for each text, with an encoder, a decoder and a pointer that copies.

    y is one string per row. If X is token ids, y may be ids too, and so is the prediction.

    Parameters
    ----------
    {encoder}
    max_output_length : int, default=24
        The most words and punctuation marks in a title that it writes. It can be lowered after
        ``fit``. Longer training titles are learned whole.
    {max_length}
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
    consensus : bool, default=True
        Of the titles that the search finds, choose the one that is most like the model's own
        samples, rather than the likeliest.
    length_penalty : float, default=0.8
        A title's log-probability is divided by its length to this power, so higher favours
        longer titles.
    no_repeat_ngram_size : int, default=2
        No run of this many words occurs twice in a title, except in a stretch that is copied
        from the source. 0 allows any.
    hidden_size : int, default=64
        Units of the encoder, per direction. The decoder of "pointer" and "additive" has twice
        as many.
    verbose : int, default=0
        1 prints the plan and shows a progress bar; 2 adds a few validation titles after each epoch.
    {others}

    Attributes
    ----------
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
    max_output_length: Annotated[int, Interval(Integral, 1, MAX_OUTPUT_LENGTH, closed="both")] = 24
    min_output_length: Annotated[int, Interval(Integral, 0, None, closed="left")] = 1
    beam_size: Annotated[int, Interval(Integral, 1, MAX_BEAM, closed="both")] = 4
    consensus: Annotated[bool, "boolean"] = True
    length_penalty: Annotated[float, Interval(Real, -10, 10, closed="both")] = 0.8
    no_repeat_ngram_size: Annotated[int, Interval(Integral, 0, None, closed="left")] = 2
    embed_size, vocab_size, dropout, validation_fraction = 96, 8000, 0.2, 0.05

    def fit(
        self, X: Any, y: Any, X_unlabeled: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train on the texts X and their titles y.

        `X_unlabeled` holds more texts like those of X, which have no titles. The model first learns
        to restore stretches of them, which takes several times as long.

        `X_val` and `y_val` are validation rows of your own. They are never learned, and no others
        are then held out.

        A call that raises leaves the estimator as it was. After Ctrl-C in training, the
        ``KeyboardInterrupt`` has an attribute ``estimator``, with the best weights so far.
        """
        return self._fit(X, y, "fit", None, X_unlabeled, (X_val, y_val, None))

    def predict(self, X: Any) -> np.ndarray:
        """Return the best title of each row, as an array of strings."""
        return self._generator(X).best(self._decoding())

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
            of ``length_penalty``. The confidence, from 0 to 1, is the title's mean ROUGE-L with
            the model's samples, and compares titles of different rows.
        """
        check_scalar(n_best, "n_best", Integral, min_val=1, max_val=MAX_BEAM)
        if np.isnan(check_scalar(diversity, "diversity", Real, min_val=0, max_val=1)):
            raise ValueError("diversity is NaN, but must be from 0 to 1.")
        generator, decoding, starts = self._generator(X), self._decoding(), None
        n_rows = len(generator.sources)
        if prefix is not None:
            given = [prefix] * n_rows if isinstance(prefix, str) else prefix
            starts = read_documents(given, kind="text", name="prefix").tokenized_like(
                generator.sources
            )
            check_consistent_length(generator.sources.cells, starts.cells)
        constraints = read_constraints(include, exclude, generator.sources)
        request = Request(
            decoding, n_best, starts, constraints, diversity, self._detail(detail, n_rows)
        )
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
        best = list(map(" ".join, generator.best_words(self._decoding())))
        return rouge_l(read_titles(y, generator.sources).joined(), best)

    def perplexity(self, X: Any, y: Any) -> float:
        """Return the perplexity of the titles y, per word and end of title.

        A word that the model can neither write nor copy counts as one of 10,000 unknown words.
        """
        generator = self._generator(X)
        return generator.perplexity(read_titles(y, generator.sources))

    def explain(self, X: Any, y: Any = None) -> pd.DataFrame:
        """Return the attention on each word of X, for each word of its title.

        The titles are y, or else the predicted ones. The columns are ``row``, ``step``,
        ``output_token``, ``token``, ``start``, ``end``, ``weight``, which sums to 1 per
        step, and ``copied``, the share of the output word's probability due to copying.
        An empty title has no rows.
        """
        self._model.require_attention()
        generator = self._generator(X)
        titles = generator.best(self._decoding()) if y is None else y
        return generator.alignment(read_titles(titles, generator.sources, required=False))

    def _generator(self, X: Any) -> Generator:
        return Generator(self._model, read_input(self, X, reset=False))

    def _detail(self, detail: Any, n_rows: int) -> np.ndarray | None:
        if detail is None:
            return None
        if not self._model.spec.body.points:
            raise ValueError(
                "detail asks for more or fewer of the source's own terms, which only "
                'attention="pointer" can copy. Fit with that.'
            )
        if not self._model.spec.head.controlled:
            raise ValueError(
                "This model was saved by a release without detail, and has not learned it. "
                "It needs a new fit, with warm_start=False."
            )
        return read_detail(detail, n_rows)

    def _decoding(self) -> Decoding:
        self._validate_params()  # these parameters may have changed since fit
        if self.max_output_length > (fitted := self._model.spec.head.max_output_length):
            warnings.warn(
                f"The model was fitted with max_output_length={fitted}, and writes no longer "
                f"titles. Fit it again to get up to {self.max_output_length} words.",
                stacklevel=3,
            )
        return Decoding(**fields_of(Decoding, vars(self)))

    def _read_task(self, y: Any, data: Dataset, earlier: Any) -> tuple[Titling, Documents]:
        return Titling.read(y, data.documents, earlier)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
