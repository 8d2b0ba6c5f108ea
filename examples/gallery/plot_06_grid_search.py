"""
Compare settings with TF-IDF
============================

The baselines take raw text too, so they go in the same grid. On so few rows, the three are close.
"""

import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklattn import AttentionClassifier
from sklattn.baselines import tfidf_classifier
from sklattn.datasets import load_docstrings

docs = load_docstrings(["sklearn", "scipy", "pandas"]).sample(400, random_state=0)
search = GridSearchCV(
    Pipeline([("model", AttentionClassifier(random_state=0))]),
    [{"model__linear": ["auto", False]}, {"model": [tfidf_classifier()]}],
    cv=2,
    refit=False,
).fit(docs["title"], docs["label"])

names = ["default", "network alone", "TF-IDF"]
ax = pd.Series(search.cv_results_["mean_test_score"], names).plot.barh(figsize=(6.4, 2.6))
ax.bar_label(ax.containers[0], fmt="%.2f", padding=-28, color="white")
ax.set(xlabel="cross-validated accuracy")
ax.figure.tight_layout()
