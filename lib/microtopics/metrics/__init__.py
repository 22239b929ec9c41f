"""Measures of clusterings and topics, without Spark. Only evaluation imports them, since scikit-learn loads slowly."""
