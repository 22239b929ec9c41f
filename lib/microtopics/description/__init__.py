"""Queries that describe topics, for their tables and for the report."""
