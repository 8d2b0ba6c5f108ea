"""Running a network without Keras."""
