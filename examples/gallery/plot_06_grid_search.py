"""
Compare settings with TF-IDF
============================

The baselines take raw text too, so they go in the same grid. Each bar is the interval of a
candidate's gap to the best. On so few rows, it takes a large gap to be more than noise.
"""

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

from sklattn import AttentionClassifier, plot
from sklattn.baselines import tfidf_classifier
from sklattn.datasets import load_docstrings

docs = load_docstrings(["sklearn", "scipy", "pandas"]).sample(400, random_state=0)
search = GridSearchCV(
    Pipeline([("model", AttentionClassifier(random_state=0))]),
    [{"model__linear": ["auto", False]}, {"model": [tfidf_classifier()]}],
    cv=3,
    refit=False,
).fit(docs["title"], docs["label"])

plot.compare(search)
