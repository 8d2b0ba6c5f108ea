"""
Promise a precision
===================

The higher the promised precision, the fewer rows are accepted. For nine in ten samples of checked
rows, the true precision lies above the dashed line. The points estimate it from new rows.
"""

import matplotlib.pyplot as plt
from sklearn.frozen import FrozenEstimator

from sklattn import AttentionClassifier, SelectiveClassifier
from sklattn.datasets import load_docstrings

docs = load_docstrings(["sklearn", "scipy", "pandas"]).sample(frac=1, random_state=1)
train, checked, new = docs[:800], docs[800:1600], docs[1600:]
model = AttentionClassifier(random_state=0).fit(train["title"], train["label"])

figure, ax = plt.subplots(layout="constrained")
for promised in (0.8, 0.85, 0.9, 0.92):
    selective = SelectiveClassifier(FrozenEstimator(model), precision=promised)
    accepted = (
        selective.fit(checked["title"], checked["label"]).route(new["title"]).query("accepted")
    )
    reached = (accepted["label"] == new["label"][accepted.index]).mean()
    ax.plot(promised, reached, "o", color="tab:blue")
    ax.annotate(f"  accepts {len(accepted) / len(new):.0%}", (promised, reached))
ax.axline((0.9, 0.9), slope=1, color="grey", linestyle="--")
ax.set(xlabel="promised precision", ylabel="precision on new rows", xlim=(0.78, 1), ylim=(0.78, 1))
