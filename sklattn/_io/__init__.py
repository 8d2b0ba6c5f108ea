"""The saved forms of an estimator, and their migrations."""
