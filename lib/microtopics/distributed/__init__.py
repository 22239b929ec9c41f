"""Training and labelling on Spark."""
