"""Exports and tables to the posts schema."""
