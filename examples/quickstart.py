"""Classify, cluster and write titles for real docstrings, each beside its baseline."""

from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sklattn import AttentionAutoencoder, AttentionClassifier, AttentionGenerator
from sklattn.baselines import LeadK, lsa, tfidf_classifier
from sklattn.datasets import load_docstrings

docs = load_docstrings(["sklearn", "scipy", "pandas"])
docs["text"] = docs["text"].str.split().str[:20].str.join(" ")  # short texts, for a quick run
train, test = train_test_split(docs, train_size=1000, test_size=200, random_state=0)
print(f"{len(train)} docstrings of {docs['label'].nunique()} packages to train on\n")

print("Which package is it from? (accuracy)")
classifier = AttentionClassifier(random_state=0)
for name, model in [("sklattn", classifier), ("TF-IDF", tfidf_classifier())]:
    model.fit(train["text"], train["label"])
    print(f"  {name:8} {model.score(test['text'], test['label']):.3f}")
read = classifier.explain(test["text"][:1]).nlargest(3, "weight")
print(f"  For a docstring of {test['label'].iloc[0]}, it read most: {read['token'].tolist()}\n")

print("Do clusters find the packages without labels? (NMI)")
for name, embedder in [("sklattn", AttentionAutoencoder(random_state=0)), ("LSA", lsa())]:
    clusters = make_pipeline(embedder, KMeans(3, n_init=3, random_state=0)).fit_predict(
        train["text"]
    )
    print(f"  {name:8} {normalized_mutual_info_score(train['label'], clusters):.3f}")

print("\nWhat is its summary line? (ROUGE-L)")
generator = AttentionGenerator(random_state=0)
for name, model in [("sklattn", generator), ("lead-10", LeadK(10))]:
    model.fit(train["text"], train["title"])
    print(f"  {name:8} {model.score(test['text'], test['title']):.3f}")
for true, written in zip(test["title"], generator.predict(test["text"][:3]), strict=False):
    print(f"  true:  {true}\n  model: {written}")
