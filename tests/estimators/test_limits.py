"""Work that is too large is refused at once, and work near a limit runs in bounded memory."""

import tracemalloc

import numpy as np
import pytest

from sklattn import AttentionAutoencoder, AttentionClassifier, AttentionGenerator
from sklattn._limits import MAX_FEATUREWISE_LENGTH
from tests.helpers import TEXTS, WHICH, fit_tiny, targets, tiny


@pytest.fixture
def peak():
    """Return a function that gives NumPy's and Python's highest memory so far, in MB."""
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()


def words(n_rows, length):
    return [" ".join(f"w{i % 999}" for i in range(row, row + length)) for row in range(n_rows)]


@pytest.mark.parametrize(
    ("model", "X", "y", "cure"),
    [
        (
            AttentionGenerator(max_length=20_000, max_output_length=1000),
            words(2, 20_000),
            words(2, 1000),
            "max_output_length",
        ),
        (
            AttentionGenerator(attention="additive", vocab_size=10**6, warm_start=True),
            TEXTS,
            TEXTS,
            "vocab_size",
        ),
        (AttentionAutoencoder(objective="bag_of_words", max_length=20_000), TEXTS, None, "max_len"),
        (
            AttentionClassifier(attention="featurewise", max_length=MAX_FEATUREWISE_LENGTH + 1),
            TEXTS,
            WHICH,
            "max_length",
        ),
        (AttentionClassifier(vocab_size=10**7, warm_start=True), TEXTS, WHICH, "vocab_size"),
    ],
    ids=range(5),
)
def test_too_much_is_refused_before_it_is_allocated(model, X, y, cure, peak):
    with pytest.raises(ValueError, match=f"limit.*Lower.*{cure}"):
        model.fit(X, y)
    assert peak() < 50


def test_the_most_beams_and_samples_work_on_a_short_source():
    model = tiny("generator", beam_size=10_000).fit(TEXTS, targets("generator"))
    assert len(model.generate(TEXTS[:1], 10_000)) > 5000
    # It takes this heat to undo the cost of joins.
    assert len(model.generate(TEXTS[:1], 10_000, temperature=16.0, random_state=0)) > 1000


def test_the_most_beams_are_refused_on_a_long_source():
    model = tiny("generator", max_length=20_000).fit(TEXTS, targets("generator"))
    with pytest.raises(ValueError, match=r"limit.*Lower beam_size"):
        model.generate(words(1, 20_000), 10_000)


@pytest.mark.filterwarnings("ignore:.*unknown")
def test_prediction_takes_smaller_batches_of_long_rows(monkeypatch):
    model, X = fit_tiny("classifier", max_length=400), words(80, 400)
    usual = model.predict_proba(X)
    monkeypatch.setattr("sklattn._nn.engine.Engine.max_values", 60_000)
    text = model._read(X)
    batches = model._fitted.engine(text).run("call", text.inputs, text.corpus.lengths)
    assert {len(rows) for rows, _ in batches} == {1}
    np.testing.assert_allclose(model.predict_proba(X), usual, atol=1e-5)
