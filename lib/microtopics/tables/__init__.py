"""The graph of a store's tables: one record for each, and one module for each family."""
