"""
Classify texts
==============

Which package is a docstring's summary from? The confusion matrix shows which packages sound alike.
"""

from sklearn.metrics import ConfusionMatrixDisplay

from sklattn import AttentionClassifier
from sklattn.baselines import tfidf_classifier
from sklattn.datasets import load_docstrings

docs = load_docstrings(["sklearn", "scipy", "pandas"]).sample(1400, random_state=0)
train, test = docs[:1000], docs[1000:]

for name, model in [
    ("TF-IDF", tfidf_classifier()),
    ("sklattn", AttentionClassifier(random_state=0)),
]:
    model.fit(train["title"], train["label"])
    print(f"{name}: {model.score(test['title'], test['label']):.3f}")

display = ConfusionMatrixDisplay.from_estimator(model, test["title"], test["label"], cmap="Blues")
