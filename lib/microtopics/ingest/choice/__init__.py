"""Works out how a source is read, from the words in its columns' names and from its first records."""
