"""The autoencoder, the number of clusters, their names and their hierarchy, and retrieval."""
