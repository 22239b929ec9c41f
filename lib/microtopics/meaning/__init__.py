"""Sentence embeddings: choosing an encoder, preparing it, and running it. No Spark."""
