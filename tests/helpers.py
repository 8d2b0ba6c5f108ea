import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from sklattn import (
    AttentionAutoencoder,
    AttentionClassifier,
    AttentionGenerator,
    AttentionRegressor,
)

ROOT = Path(__file__).parent.parent
KINDS = {
    "classifier": AttentionClassifier,
    "regressor": AttentionRegressor,
    "autoencoder": AttentionAutoencoder,
    "generator": AttentionGenerator,
}
FILLER = "the a of with under river table green slow paper seven window cloud under stone".split()
KEYWORDS = ["violin", "harbour"]


def planted(n=48, seed=0):
    """Return texts of filler with one keyword somewhere, and which keyword that is."""
    random = np.random.default_rng(seed)
    which = np.arange(n) % 2
    rows = [[*random.choice(FILLER, random.integers(3, 9)), KEYWORDS[k]] for k in which]
    return [" ".join(random.permutation(row)) for row in rows], which


TEXTS, WHICH = planted()


def two_tags(which=WHICH, names=("music", "sea")):
    """The last row has neither, or they would be classes."""
    table = pd.DataFrame(dict(zip(names, (1 - which, which), strict=True)))
    return table.mul(table.index < len(table) - 1, axis=0)


def targets(kind, which=WHICH):
    return {
        "classifier": np.array(["music", "sea"])[which],
        "regressor": 100.0 + 10 * which,
        "autoencoder": None,
        "generator": np.array([f"On {KEYWORDS[k]}" for k in which], dtype=object),
    }[kind]


def tiny(kind, **parameters):
    sizes = {"embed_size": 8, "hidden_size": 8, "vocab_size": 64, "max_length": 16}
    sizes |= {"autoencoder": {"n_components": 4}, "generator": {"max_output_length": 6}}.get(
        kind, {}
    )
    training = {"epochs": 2, "learning_rate": 0.02, "random_state": 0}
    return KINDS[kind](**sizes | training | parameters)


@cache
def fit_tiny(kind, **parameters):
    return tiny(kind, **parameters).fit(TEXTS, targets(kind))


def assert_same_output(a, b, X, other_X=None, atol=0):
    other_X = X if other_X is None else other_X
    np.testing.assert_allclose(a.transform(X), b.transform(other_X), atol=atol, rtol=0)
    first, second = a.predict(X), b.predict(other_X)
    if first.dtype.kind == "f":
        np.testing.assert_allclose(first, second, atol=10 * atol, rtol=0)
    else:
        assert first.tolist() == second.tolist()


def run_python(*arguments, check=True, cwd=ROOT, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
        check=False,
    )
    assert not check or done.returncode == 0, done.stderr[-3000:]
    return done


def library(n=160):
    """Return books on four subjects, each with a name that no other row holds."""
    subjects = {
        "Music": "violin cello opera choir sonata",
        "Sailing": "harbour mast keel anchor tide",
        "Cooking": "pasta soup bread salad curry",
        "Astronomy": "comet planet orbit nebula moon",
    }
    random, own = np.random.default_rng(0), list(subjects) * (n // 4)
    words = [random.choice(subjects[subject].split(), 2, replace=False) for subject in own]
    columns = {"Title": [f"{a} {b} by name{i}" for i, (a, b) in enumerate(words)], "Subjects": own}
    columns |= {
        "Publisher": random.choice(["Ace", "ACE, ", "Orbit", ""], n),
        "Year": range(1800, 1800 + n),
    }
    return pd.DataFrame(columns, index=range(n, 0, -1))
