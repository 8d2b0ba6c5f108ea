"""
Learn from unlabelled texts
===========================

With few labels, a pile of unlabelled texts teaches the model which words go together. ``suggest``
then picks the rows of the pile that are worth labelling next.
"""

import pandas as pd

from sklattn import AttentionClassifier
from sklattn.datasets import load_docstrings
from sklattn.inspection import suggest

docs = load_docstrings(["sklearn", "scipy", "pandas"]).sample(1000, random_state=0)
docs["text"] = docs["text"].str[:100]
pile, test = docs[:600], docs[600:]
few = pile.groupby("label").head(5)

model, scores = AttentionClassifier(random_state=0), {}
for name, unlabelled in [("15 labels", None), ("and 600 unlabelled texts", pile["text"])]:
    model.fit(few["text"], few["label"], X_unlabeled=unlabelled)
    scores[name] = model.score(test["text"], test["label"])

more = pd.concat([few, pile.iloc[suggest(model, pile["text"], n=30)]])
model.fit(more["text"], more["label"], X_unlabeled=pile["text"])
scores["and 30 suggested labels"] = model.score(test["text"], test["label"])

ax = pd.Series(scores)[::-1].plot.barh(xlabel="accuracy", figsize=(6.4, 2.6))
ax.bar_label(ax.containers[0], fmt="%.2f", padding=-28, color="white")
ax.figure.tight_layout()
