"""Questions to a finished store: search and breakdowns."""
