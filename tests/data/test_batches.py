import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sklattn._data.batches import Batches, bucketed_batches, sorted_batches
from sklattn._data.split import split_rows
from sklattn._data.windows import Windows
from sklattn._text.corpus import Corpus

LENGTHS = st.lists(st.integers(1, 300), min_size=1, max_size=200).map(np.array)


@given(LENGTHS, st.integers(1, 40), st.integers(0, 5))
def test_every_row_trains_once_an_epoch(lengths, size, epoch):
    plan = Batches(np.arange(len(lengths)), lengths, 300, None, size, 0).rows_of(epoch)
    assert sorted(np.concatenate(plan)) == list(range(len(lengths)))
    assert all(1 <= len(rows) <= size for rows in plan)


def test_batches_are_of_similar_length_and_change_each_epoch():
    lengths = np.random.default_rng(0).integers(1, 200, 2000)
    batches = Batches(np.arange(2000), lengths, 200, None, 32, 0)
    assert sum(len(rows) * lengths[rows].max() for rows in batches.rows_of(0)) < 1.3 * lengths.sum()
    assert not {frozenset(r) for r in batches.rows_of(0)} & {
        frozenset(r) for r in batches.rows_of(1)
    }


@given(st.lists(st.integers(1, 9000), min_size=1).map(np.array), st.integers(1, 40))
def test_long_rows_train_in_smaller_batches(lengths, size):
    batches = Batches(np.arange(len(lengths)), lengths, 9000, None, size, 0)
    plan = batches.rows_of(0)
    assert len(plan) == len(batches)
    assert sorted(np.concatenate(plan)) == list(range(len(lengths)))
    assert all(len(rows) == 1 or len(rows) * lengths[rows].max() <= size * 1000 for rows in plan)


@given(LENGTHS, st.integers(20, 300))
def test_a_window_shows_a_stretch_of_each_row(lengths, size):
    corpus = Corpus.build([str(step) for step in range(length)] for length in lengths)
    windows = Windows(size, corpus, np.arange(len(corpus.codes) + 1.0))

    def make(rows, width, starts):
        return corpus.padded(rows, width, starts), rows

    for codes, rows in Batches(np.arange(len(lengths)), lengths, 300, make, 16, 0, windows).epoch(
        0
    ):
        for own, length in zip(codes, lengths[rows], strict=True):
            assert own[own > 0].tolist() == [*range(own[0], own[0] + min(length, size))]


@given(LENGTHS, st.sampled_from([1, 4, 8]))
def test_every_row_is_predicted_once(lengths, rungs):
    def most_rows(width):
        return 64

    for batches in (
        [*bucketed_batches(lengths, 300, most_rows, rungs)],
        [*sorted_batches(lengths, most_rows)],
    ):
        assert sorted(np.concatenate([rows for rows, _ in batches])) == list(range(len(lengths)))
        assert all(lengths[rows].max() <= width <= 300 for rows, width in batches)
        assert all(len(rows) <= 64 for rows, _ in batches)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 4)), min_size=1), st.floats(0.01, 0.9))
def test_split_keeps_duplicates_together_and_trains_on_every_class(rows, fraction):
    groups, strata = np.array(rows).T
    train, held = split_rows(groups, strata, fraction, np.random.default_rng(0))
    assert sorted([*train, *held]) == list(range(len(rows)))
    assert not set(groups[train]) & set(groups[held])
    assert set(strata[train]) == set(strata)


def test_a_sorted_minority_is_on_both_sides():
    strata = np.repeat([0, 1], [90, 10])
    _, held = split_rows(np.arange(100), strata, 0.1, np.random.default_rng(0))
    assert np.bincount(strata[held]).tolist() == [9, 1]
