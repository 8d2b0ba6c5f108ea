"""
See which words counted
=======================

The contributions of a text's words add up to the model's answer. Here some words pull towards
scikit-learn, and others towards pandas.
"""

import matplotlib.pyplot as plt

from sklattn import AttentionClassifier
from sklattn.datasets import load_docstrings

docs = load_docstrings(["sklearn", "pandas"]).sample(500, random_state=0)
model = AttentionClassifier(random_state=0).fit(docs["title"], docs["label"])

words = model.explain(["Fit the estimator on each column of a DataFrame"], target="sklearn")

figure, ax = plt.subplots(layout="constrained")
colours = ["tab:orange" if value > 0 else "tab:blue" for value in words["contribution"]]
ax.barh(words.index, words["contribution"], color=colours, tick_label=words["token"])
ax.set(xlabel="for pandas  ←  contribution  →  for sklearn")
ax.invert_yaxis()
