"""The store: Delta tables, runs and the files beside them."""
