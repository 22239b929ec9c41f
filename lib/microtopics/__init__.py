"""Topic discovery for microblog posts on Apache Spark and Delta Lake."""
