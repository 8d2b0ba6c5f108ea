"""Decoding, on scripted probabilities."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from sklattn._generation.search.beam_search import END, Rules, beam_search
from sklattn._generation.search.sampling import nucleus, sample

N_TOKENS = 4


def scripted(seed, row, prefix):
    return log_softmax(
        2 * np.random.default_rng([seed, row, len(prefix), *prefix]).normal(size=N_TOKENS)
    )


def step_function(seed):
    last = {}

    def step(rows, prefixes, parents):
        for row, beams, origins in zip(rows, prefixes, parents, strict=True):
            if row in last:  # the parents must lead to the prefixes, or cached states are wrong
                np.testing.assert_array_equal(last[row][origins], beams[:, :-1])
            last[row] = beams
        return np.exp([[scripted(seed, row, p) for p in last[row]] for row in rows], dtype="f")

    return step


def exhaustive(seed, row, rules):
    found, n = [], rules.no_repeat_ngram_size
    for length in range(rules.min_length, rules.max_length + 1):
        for tokens in product(range(1, N_TOKENS), repeat=length):
            ngrams = [tokens[i : i + n] for i in range(length - n + 1)] if n else []
            if len(set(ngrams)) == len(ngrams):
                path = [*tokens, END][: rules.max_length]
                total = sum(scripted(seed, row, path[:i])[t] for i, t in enumerate(path))
                found.append((total / len(path) ** rules.length_penalty, list(tokens)))
    return sorted(found, reverse=True)


@given(st.integers(0, 10**6), st.floats(0, 2))
def test_a_beam_of_one_is_greedy(seed, penalty):
    for row, [(_, tokens)] in enumerate(
        beam_search(step_function(seed), 3, 1, Rules(6, length_penalty=penalty))
    ):
        greedy = []
        while len(greedy) < 6 and (token := scripted(seed, row, greedy).argmax()) != END:
            greedy.append(token)
        assert tokens == greedy


@given(st.integers(0, 10**6), st.integers(0, 2), st.integers(0, 3), st.floats(0, 2))
def test_a_wide_beam_is_exhaustive(seed, min_length, ngram, penalty):
    rules = Rules(3, min_length, ngram, penalty)
    for row, found in enumerate(beam_search(step_function(seed), 2, 41, rules)):
        expected = exhaustive(seed, row, rules)
        assert found[0][1] == expected[0][1]
        assert [score for score, _ in found] == pytest.approx([s for s, _ in expected], abs=1e-4)


def test_forced_starts_may_differ_in_length():
    found = beam_search(step_function(0), 2, 2, Rules(5, forced=np.array([[3, 3, 1], [2, 0, 0]])))
    assert all(tokens[:3] == [3, 3, 1] for _, tokens in found[0])
    assert all(tokens[:1] == [2] for _, tokens in found[1])


@pytest.mark.parametrize(
    ("temperature", "top_p", "expected"),
    [
        (1, 1, [0.1, 0.5, 0.3, 0.1]),
        (1, 0.7, [0, 5 / 8, 3 / 8, 0]),
        (0.5, 1, np.array([1, 25, 9, 1]) / 36),
    ],
)
def test_samples_follow_the_tempered_distribution(temperature, top_p, expected):
    def step(rows, prefixes, parents):
        return np.tile([0.1, 0.5, 0.3, 0.1], (*parents.shape, 1))

    draws = np.random.default_rng(0).random((1, 4000, 1))
    [found] = sample(step, draws, Rules(1), nucleus(temperature, top_p))
    first = [tokens[0] if tokens else END for _, tokens in found]
    np.testing.assert_allclose(np.bincount(first, minlength=4) / 4000, expected, atol=0.025)
