"""From a data set, a task and settings to a fitted model."""
