"""Measures of clusterings and topics. No Spark."""
