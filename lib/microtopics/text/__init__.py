"""Strings to terms, hashtags and links. No Spark."""
