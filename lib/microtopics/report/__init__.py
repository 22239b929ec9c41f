"""The HTML report and printed topics, from plain records. No Spark."""
