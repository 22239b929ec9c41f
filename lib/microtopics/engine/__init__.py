"""What differs between Apache Spark and the embedded engine."""
