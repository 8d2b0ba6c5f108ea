"""
Map a collection
================

The autoencoder and KMeans find groups without labels, and each group is named from its own texts.
"""

from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from sklattn import AttentionAutoencoder, cluster, plot
from sklattn.datasets import load_docstrings

X = load_docstrings(["sklearn"]).sample(800, random_state=0)["title"]
clustering = make_pipeline(AttentionAutoencoder(random_state=0), KMeans(6, random_state=0)).fit(X)

print(cluster.summary(clustering, X)[["size", "name"]])
ax = plot.cluster_map(clustering, X)

# %%
# A word cloud shows the words that set each cluster apart.

axes = plot.word_clouds(clustering, X)
