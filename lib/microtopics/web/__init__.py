"""Linked pages: fetching, archives and main text. No Spark."""
