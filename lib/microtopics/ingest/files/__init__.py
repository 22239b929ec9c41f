"""File formats, without Spark."""
