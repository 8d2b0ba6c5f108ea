"""
Learn from unlabelled texts
===========================

With few labels, unlabelled texts teach the model which words go together.
"""

import pandas as pd

from sklattn import AttentionClassifier
from sklattn.datasets import load_docstrings

docs = load_docstrings(["sklearn", "scipy", "pandas"]).sample(1000, random_state=0)
docs["text"] = docs["text"].str[:100]
unlabelled, test = docs[:600], docs[600:]
few = unlabelled.groupby("label").head(5)

model, scores = AttentionClassifier(random_state=0), {}
for name, more in [("15 labels", None), ("and 600 unlabelled texts", unlabelled["text"])]:
    model.fit(few["text"], few["label"], X_unlabeled=more)
    scores[name] = model.score(test["text"], test["label"])

ax = pd.Series(scores)[::-1].plot.barh(xlabel="accuracy", figsize=(6.4, 2.6))
ax.bar_label(ax.containers[0], fmt="%.2f", padding=-28, color="white")
ax.figure.tight_layout()
