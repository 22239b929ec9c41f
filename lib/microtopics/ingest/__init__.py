"""Reads files, tables and DataFrames into posts, deletions and rejects, and reads saved web pages."""
