"""scikit-learn's own checks. SKLATTN_DEFAULT_SIZES=1 runs them on the default instances."""

import inspect
import os
import re

import pytest
from sklearn.utils import estimator_checks, get_tags

import sklattn
from tests.helpers import KINDS, tiny

SMALL = {
    "classifier": {"epochs": 6, "embed_size": 16, "dropout": 0.1, "batch_size": 32},
    "regressor": {
        "epochs": 25,
        "embed_size": 16,
        "hidden_size": 16,
        "dropout": 0.1,
        "batch_size": 32,
    },
    "autoencoder": {"epochs": 1},
    "generator": {"epochs": 1},
}
ESTIMATORS = [
    KINDS[kind]() if os.getenv("SKLATTN_DEFAULT_SIZES") else tiny(kind, **SMALL[kind])
    for kind in KINDS
]
BODIES = [
    tiny("classifier", body="cnn", n_heads=2, **SMALL["classifier"]),
    tiny("classifier", body="transformer", **SMALL["classifier"]),
]


# Some checks draw y at random or have few rows, and the model is right to say so.
@pytest.mark.filterwarnings("ignore:The model is no better than guessing|With under 31 rows")
@estimator_checks.parametrize_with_checks(ESTIMATORS + BODIES)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=list(KINDS))
def test_the_suite_is_not_skipped_or_softened(estimator):
    assert len(list(estimator_checks.estimator_checks_generator(estimator))) >= 40
    tags = get_tags(estimator)
    assert not tags.non_deterministic
    assert not getattr(tags.classifier_tags or tags.regressor_tags, "poor_score", False)


@pytest.mark.parametrize("name", [*(k.__name__ for k in KINDS.values()), "TextTokenizer"])
def test_docstring_lists_the_signature(name):
    cls = getattr(sklattn, name)
    section = cls.__doc__.split("Parameters\n", 1)[1].split("Attributes\n")[0]
    documented = dict(re.findall(r"^ *(\w+) : .*default=(.*)$", section, re.MULTILINE))
    signature = inspect.signature(cls).parameters
    assert documented == {key: repr(p.default).replace("'", '"') for key, p in signature.items()}
    assert set(signature) == set(cls._parameter_constraints)
    assert all(p.kind is p.KEYWORD_ONLY for p in signature.values())
