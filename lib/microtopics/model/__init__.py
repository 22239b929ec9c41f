"""The topic model's mathematics, on arrays. No Spark."""
