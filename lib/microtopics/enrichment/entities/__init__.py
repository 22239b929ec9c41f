"""Named entities: Spark NLP on a sample or on everything, and a matcher for the rest."""
