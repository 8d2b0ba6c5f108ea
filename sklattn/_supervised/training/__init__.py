"""How a classifier or a regressor is fitted and updated."""
