"""A change in, findings out. One module per family."""
