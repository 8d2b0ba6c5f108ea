"""Tasks that a bag of words cannot do, for the default model, its network alone and TF-IDF.

Each has 1,000 test rows. No default was chosen on the last five.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from _common import arguments, read, report, seconds

from sklattn import AttentionClassifier, AttentionRegressor
from sklattn.baselines import tfidf_classifier, tfidf_regressor

PARTS = "plot cast music script ending pace camera editing story dialogue".split()
OPINIONS = ["bad dull awful poor weak".split(), "good great fine superb strong".split()]
NAMES = "cat dog fox owl hen cow pig rat".split()

Random = np.random.Generator
Row = tuple[str, Any]


@cache
def messages(data: Path, intent: int) -> np.ndarray:
    table = read(data, "classify/banking77")
    return table["text"][table["label"] == table["label"].unique()[intent]].to_numpy()


@cache
def questions(data: Path) -> np.ndarray:
    return read(data, "classify/trec6")[["text", "label"]].to_numpy()


def negation(random: Random, data: Path) -> Row:
    """A "not" turns an opinion that comes nine words later."""
    is_negated, is_good = random.integers(2, size=2)
    a, b = random.choice(PARTS, 2, replace=False)
    text = f"i do {'not ' * is_negated}think that the {a} or the {b} was "
    return text + random.choice(OPINIONS[is_good]), is_good ^ is_negated


def bare_negation(random: Random, data: Path) -> Row:
    """The same in four sentences, which come again and again."""
    is_negated, is_good = random.integers(2, size=2)
    text = f"i do {'not ' * is_negated}think that the plot or the cast was "
    return text + OPINIONS[is_good][0], is_good ^ is_negated


def first_message(random: Random, data: Path) -> Row:
    """Which of two messages of different intents comes first?"""
    pair, first = [random.choice(messages(data, intent)) for intent in (0, 20)], random.integers(2)
    return f"{pair[first]} {pair[1 - first]}", first


def two_negations(random: Random, data: Path) -> Row:
    """Each of two words may turn the opinion."""
    text, label = negation(random, data)
    is_denied = random.integers(2)
    return f"it is {['true', 'false'][is_denied]} to say here that {text}", label ^ is_denied


def negated_rating(random: Random, data: Path) -> Row:
    """A number, whose sign a distant "not" turns."""
    is_negated, level = random.integers(2), random.integers(5)
    words = " ".join(random.choice(PARTS, random.integers(4, 9)))
    opinion = ["awful", "poor", "fair", "good", "superb"][level]
    return f"i would {'not ' * is_negated}call {words} {opinion}", (level - 2) * (
        1.0 - 2 * is_negated
    )


def asked_part(random: Random, data: Path) -> Row:
    """Two opinions are given, and the last word says which one counts."""
    own, asked = random.integers(2, size=2), random.integers(2)
    a, b = (random.choice(OPINIONS[is_good]) for is_good in own)
    text = f"at first it was {a} and later on it was {b} , and what i mind is the "
    return text + ["start", "end"][asked], own[asked]


def first_name(random: Random, data: Path) -> Row:
    """Which of three animals is named first, among other words?"""
    words = random.permutation([*random.choice(NAMES, 3, replace=False), *random.choice(PARTS, 9)])
    return " ".join(words), next(word for word in words if word in NAMES)


def same_intent(random: Random, data: Path) -> Row:
    """Have two messages the same one of two intents?"""
    intents = random.choice([5, 40], 2)
    return " ".join(random.choice(messages(data, i)) for i in intents), int(np.ptp(intents) == 0)


def who_chased(random: Random, data: Path) -> Row:
    """The passive turns who does what, and the label is whether the hunter is a pet."""
    pair, is_passive = [random.choice(NAMES[:2]), random.choice(NAMES[2:])], random.integers(2)
    a, b = pair[:: random.choice([1, -1])]
    verb = "was chased all day long by" if is_passive else "has chased all day long after"
    return f"the {a} over there {verb} that old {b}", int((b if is_passive else a) in NAMES[:2])


def same_opinion(random: Random, data: Path) -> Row:
    """Do two people agree?"""
    own, (a, b) = random.integers(2, size=2), random.choice(PARTS, 2)
    mine, hers = (random.choice(OPINIONS[is_good]) for is_good in own)
    return f"i found the {a} {mine} , while my friend said the {b} was {hers}", int(
        own[0] == own[1]
    )


def last_question(random: Random, data: Path) -> Row:
    """Of two real questions, what kind is the second?"""
    rows = questions(data)[random.integers(len(questions(data)), size=2)]
    return f"{rows[0, 0]} {rows[1, 0]}", rows[1, 1]


def denied_message(random: Random, data: Path) -> Row:
    """A word before a real message swaps two intents."""
    which, is_swapped = random.integers(2, size=2)
    text = random.choice(messages(data, [10, 50][which]))
    return f"{['keep', 'swap'][is_swapped]} this one for me please : {text}", which ^ is_swapped


def later_number(random: Random, data: Path) -> Row:
    """The second rating less the first."""
    levels, names = random.integers(5, size=2), ["awful", "poor", "fair", "good", "superb"]
    parts = [f"the {' '.join(random.choice(PARTS, 3))} was {names[own]} for sure" for own in levels]
    return " and ".join(parts), float(levels[1] - levels[0])


#: Each task's training rows, and what makes one.
TASKS: dict[str, tuple[int, Callable[[Random, Path], Row]]] = {
    "negation": (1000, negation),
    "bare-negation": (1000, bare_negation),
    "first-message": (200, first_message),
    "two-negations": (1000, two_negations),
    "negated-rating": (1000, negated_rating),
    "asked-part": (300, asked_part),
    "first-name": (500, first_name),
    "same-intent": (1000, same_intent),
    "who-chased": (500, who_chased),
    "same-opinion": (2000, same_opinion),
    "last-question": (2000, last_question),
    "denied-message": (600, denied_message),
    "later-number": (300, later_number),
}


def make(name: str, is_number: bool, seed: int) -> Any:
    if name == "tfidf":
        return tfidf_regressor() if is_number else tfidf_classifier()
    kind = AttentionRegressor if is_number else AttentionClassifier
    return kind(linear="auto" if name == "sklattn" else False, random_state=seed)


def results(args: Any) -> Iterator[dict[str, Any]]:
    for task, seed in ((task, seed) for task in args.tasks for seed in args.seeds):
        (n, draw), random = TASKS[task], np.random.default_rng(seed)
        X, y = zip(*(draw(random, args.data) for _ in range(n + 1000)), strict=True)
        for name in args.models:
            model = make(name, isinstance(y[0], float), seed)
            row = {"task": task, "model": name, "seconds": seconds(model.fit, X[:n], y[:n])}
            row["score"] = 100 * model.score(X[n:], y[n:])
            yield row | {
                "share": getattr(model, "linear_share_", None),
                "epochs": getattr(model, "n_iter_", None),
            }


if __name__ == "__main__":
    models = ["sklattn", "network", "tfidf"]
    report(
        results(arguments(__doc__, tasks=TASKS, models=models, seeds=[0, 1, 2])), ["task", "model"]
    )
