"""What surrounds a post: linked pages, hashtag chatter and named entities."""
