"""
Notice unfamiliar texts
=======================

A model of two packages gives every text to one of them. ``score_samples`` tells which texts are
unlike both, here those of a third package.
"""

import matplotlib.pyplot as plt

from sklattn import AttentionClassifier
from sklattn.datasets import load_docstrings

known = load_docstrings(["sklearn", "pandas"]).sample(1400, random_state=0)
others = load_docstrings(["scipy"]).sample(300, random_state=0)
model = AttentionClassifier(random_state=0).fit(known["title"][:1100], known["label"][:1100])

scores = [model.score_samples(known["title"][1100:]), model.score_samples(others["title"])]

figure, ax = plt.subplots(layout="constrained")
ax.hist(scores, bins=10, range=(0, 1), label=["known packages", "another package"])
ax.set(xlabel="score_samples", ylabel="texts")
legend = ax.legend()
