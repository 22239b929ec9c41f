"""Reply threads: the forest, its cleaning and thread-level topics (TAT)."""
