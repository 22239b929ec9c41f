"""A run on the graph of tables: plan it, execute it, summarise it."""
